volume      = string
sub_path    = optional(string)
read_only   = optional(bool, false)
propagation = optional(string)
