port      = number
protocol  = optional(string, "TCP")
host_port = optional(number)
