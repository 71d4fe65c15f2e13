variable "replicas" {
  description = "How many pods run. Left out, one starts and the count is left to an autoscaler, or to `kubectl scale`."
  type        = number
  default     = null

  # BEGIN generated from _shared/whole_number.hcl NAME=replicas LEAST=0
  validation {
    condition     = var.replicas == null ? true : var.replicas >= 0 && floor(var.replicas) == var.replicas
    error_message = "Set replicas to a whole number, 0 or more."
  }
  # END generated
}

# BEGIN generated from _shared/rolling_strategy.hcl OTHER=Recreate SURGE=25% UNAVAILABLE=25%
variable "strategy" {
  description = "How pods are replaced: `RollingUpdate`, within `max_surge` and `max_unavailable` (counts or percentages), or `Recreate`."
  type = object({
    type            = optional(string, "RollingUpdate")
    max_surge       = optional(string, "25%")
    max_unavailable = optional(string, "25%")
  })
  default  = {}
  nullable = false

  validation {
    condition     = contains(["RollingUpdate", "Recreate"], var.strategy.type)
    error_message = "Set strategy.type to RollingUpdate or Recreate."
  }
  validation {
    condition     = alltrue([for limit in [var.strategy.max_surge, var.strategy.max_unavailable] : can(regex("^[0-9]+%?$", limit))])
    error_message = "Write max_surge and max_unavailable as a count or a percentage, such as 1 or \"25%\"."
  }
  validation {
    condition     = anytrue([for limit in [var.strategy.max_surge, var.strategy.max_unavailable] : trimsuffix(limit, "%") != "0"])
    error_message = "Raise max_surge or max_unavailable above 0, or no pod could ever be replaced."
  }
}
# END generated

# BEGIN generated from _shared/min_ready_seconds.hcl
variable "min_ready_seconds" {
  description = "How long a new pod must stay ready before the rollout counts it."
  type        = number
  default     = 0
  nullable    = false

  validation {
    condition     = var.min_ready_seconds == null ? true : var.min_ready_seconds >= 0 && floor(var.min_ready_seconds) == var.min_ready_seconds
    error_message = "Set min_ready_seconds to a whole number, 0 or more."
  }
}
# END generated

variable "progress_deadline_seconds" {
  description = "How long a rollout may make no progress before it fails."
  type        = number
  default     = 600
  nullable    = false

  validation {
    condition     = var.progress_deadline_seconds > var.min_ready_seconds
    error_message = "Set progress_deadline_seconds above min_ready_seconds."
  }
}

variable "service" {
  description = "The Service, which is made whenever there is a port. `type` is `ClusterIP`, `Headless`, `NodePort`, `LoadBalancer` or `ExternalName`. `port`, `target_port` and `node_port` apply to the main port; the first two default to the input `port`."
  type = object({
    enabled       = optional(bool, true)
    type          = optional(string, "ClusterIP")
    port          = optional(number)
    target_port   = optional(number)
    node_port     = optional(number)
    source_ranges = optional(list(string))
    external_name = optional(string)
    annotations   = optional(map(string), {})
  })
  default  = {}
  nullable = false

  validation {
    condition     = contains(["ClusterIP", "Headless", "NodePort", "LoadBalancer", "ExternalName"], var.service.type)
    error_message = "Set service.type to ClusterIP, Headless, NodePort, LoadBalancer or ExternalName."
  }
  validation {
    condition     = (var.service.type == "ExternalName") == (var.service.external_name != null)
    error_message = "Set service.external_name and service.type = \"ExternalName\" together."
  }
  validation {
    condition     = var.service.node_port == null || contains(["NodePort", "LoadBalancer"], var.service.type)
    error_message = "Set service.type to NodePort or LoadBalancer, or remove service.node_port."
  }
  validation {
    condition     = var.service.source_ranges == null || var.service.type == "LoadBalancer"
    error_message = "Set service.type to LoadBalancer, or remove service.source_ranges."
  }
  validation {
    condition = var.port != null || alltrue([
      var.service.port == null,
      var.service.target_port == null,
      var.service.node_port == null,
      length(var.ports) > 0 || contains(["ClusterIP", "ExternalName"], var.service.type),
    ])
    error_message = "The Service has no port to expose. Set the input port to the one that the container listens on."
  }
}

variable "ingress" {
  description = "Makes an Ingress to the Service's main port. With no `host`, it answers for every host. `tls_secret` names a TLS Secret."
  type = object({
    host        = optional(string)
    path        = optional(string, "/")
    path_type   = optional(string, "Prefix")
    class       = optional(string)
    tls_secret  = optional(string)
    annotations = optional(map(string), {})
  })
  default = null

  validation {
    condition     = var.ingress == null || (var.port != null && var.service.enabled)
    error_message = "An Ingress needs a Service to send traffic to. Set port, and leave service.enabled true."
  }
  # BEGIN generated from _shared/route_checks.hcl ROUTES=var.ingress[*]
  validation {
    condition     = alltrue([for route in var.ingress[*] : startswith(route.path, "/")])
    error_message = "Start the path with a slash, as in \"/api\"."
  }
  validation {
    condition     = alltrue([for route in var.ingress[*] : contains(["Prefix", "Exact", "ImplementationSpecific"], route.path_type)])
    error_message = "Set path_type to Prefix, Exact or ImplementationSpecific."
  }
  validation {
    condition     = alltrue([for route in var.ingress[*] : can(regex("^(\\*\\.)?[a-z0-9]([-.a-z0-9]*[a-z0-9])?$", route.host)) if route.host != null])
    error_message = "Write host as a lower-case DNS name with no scheme or port, such as \"web.example.com\" or \"*.example.com\"."
  }
  # END generated
}

variable "autoscaling" {
  description = "Makes an autoscaler. `cpu` and `memory` are percentages of the requests; with neither, `cpu` is 80. The autoscaler module has other metrics, and policies."
  type = object({
    min    = optional(number, 1)
    max    = number
    cpu    = optional(number)
    memory = optional(number)
  })
  default = null

  validation {
    condition     = var.autoscaling == null || var.replicas == null
    error_message = "Remove replicas: with autoscaling, the autoscaler sets it. Use autoscaling.min for the least."
  }
  validation {
    condition     = alltrue([for a in var.autoscaling[*] : a.min >= 1 && a.max >= a.min])
    error_message = "Set autoscaling.min to 1 or more, and autoscaling.max to at least that."
  }
  validation {
    condition     = alltrue([for percent in concat(var.autoscaling[*].cpu, var.autoscaling[*].memory) : percent >= 1 && floor(percent) == percent if percent != null])
    error_message = "Write autoscaling.cpu and autoscaling.memory as whole percentages, such as 70."
  }
}

# BEGIN generated from _shared/wait.hcl GOAL="the pods are ready and a load balancer has its address" DEFAULT=true
variable "wait" {
  description = "Whether apply waits until the pods are ready and a load balancer has its address."
  type        = bool
  default     = true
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
