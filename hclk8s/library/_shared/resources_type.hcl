requests = optional(map(string), {})
limits   = optional(map(string), {})
