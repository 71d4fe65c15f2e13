config_map = optional(string)
secret     = optional(string)
prefix     = optional(string)
optional   = optional(bool, false)
