service = optional(string)
port = optional(string)
resource = optional(object({ api_group = string, kind = string, name = string }))
