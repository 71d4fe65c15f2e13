variable "rules" {
  description = "Routes. `backend` is a workload's `backend` output, a `service` and its `port` (number or name), or a `resource`. A rule with no `host` is for every host, and one with no `path` is its host's default backend."
  type = list(object({
    host      = optional(string)
    path      = optional(string, "/")
    path_type = optional(string, "Prefix")
    backend = object({
      # BEGIN generated from _shared/backend_type.hcl
      service  = optional(string)
      port     = optional(string)
      resource = optional(object({ api_group = string, kind = string, name = string }))
      # END generated
    })
  }))
  default  = []
  nullable = false

  # BEGIN generated from _shared/route_checks.hcl ROUTES=var.rules
  validation {
    condition     = alltrue([for route in var.rules : startswith(route.path, "/")])
    error_message = "Start the path with a slash, as in \"/api\"."
  }
  validation {
    condition     = alltrue([for route in var.rules : contains(["Prefix", "Exact", "ImplementationSpecific"], route.path_type)])
    error_message = "Set path_type to Prefix, Exact or ImplementationSpecific."
  }
  validation {
    condition     = alltrue([for route in var.rules : can(regex("^(\\*\\.)?[a-z0-9]([-.a-z0-9]*[a-z0-9])?$", route.host)) if route.host != null])
    error_message = "Write host as a lower-case DNS name with no scheme or port, such as \"web.example.com\" or \"*.example.com\"."
  }
  # END generated
  # BEGIN generated from _shared/backend_check.hcl BACKENDS=var.rules[*].backend
  validation {
    condition     = alltrue([for b in var.rules[*].backend : try((b.service == null) == (b.port == null) && (b.service == null) != (b.resource == null), false)])
    error_message = "Give each backend either a service and its port, or a resource. A workload has a backend output only if it has a port."
  }
  # END generated
  validation {
    condition     = length(distinct([for rule in var.rules : jsonencode([rule.host, rule.path, rule.path_type])])) == length(var.rules)
    error_message = "Two rules have the same host, path and path_type. Remove one."
  }
}

variable "default_backend" {
  description = "Where requests go that match no rule."
  type = object({
    # BEGIN generated from _shared/backend_type.hcl
    service  = optional(string)
    port     = optional(string)
    resource = optional(object({ api_group = string, kind = string, name = string }))
    # END generated
  })
  default = null

  # BEGIN generated from _shared/backend_check.hcl BACKENDS=var.default_backend[*]
  validation {
    condition     = alltrue([for b in var.default_backend[*] : try((b.service == null) == (b.port == null) && (b.service == null) != (b.resource == null), false)])
    error_message = "Give each backend either a service and its port, or a resource. A workload has a backend output only if it has a port."
  }
  # END generated
  validation {
    condition     = var.default_backend != null || length(var.rules) > 0
    error_message = "Give the Ingress rules, a default_backend, or both."
  }
}

variable "tls" {
  description = "TLS Secrets by name, each with the `hosts` that it serves: by default, those of all the rules."
  type = list(object({
    secret = string
    hosts  = optional(list(string))
  }))
  default  = []
  nullable = false
}

variable "class" {
  description = "The IngressClass. Left out, it is the cluster's default."
  type        = string
  default     = null
}

# BEGIN generated from _shared/wait.hcl GOAL="a controller has given the Ingress an address" DEFAULT=false
variable "wait" {
  description = "Whether apply waits until a controller has given the Ingress an address."
  type        = bool
  default     = false
  nullable    = false
}

variable "timeout" {
  description = "How long apply waits."
  type        = string
  default     = "10m"
  nullable    = false

  validation {
    condition     = can(regex("^([0-9]+[hms])+$", var.timeout))
    error_message = "Give timeout a unit, as in \"90s\", \"10m\" or \"1h30m\"."
  }
}
# END generated
