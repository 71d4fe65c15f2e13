path    = optional(string)
command = optional(list(string))
port    = optional(number)
