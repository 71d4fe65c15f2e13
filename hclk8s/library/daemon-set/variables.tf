# BEGIN generated from _shared/rolling_strategy.hcl OTHER=OnDelete SURGE=0 UNAVAILABLE=1
variable "strategy" {
  description = "How pods are replaced: `RollingUpdate`, within `max_surge` and `max_unavailable` (counts or percentages), or `OnDelete`."
  type = object({
    type            = optional(string, "RollingUpdate")
    max_surge       = optional(string, "0")
    max_unavailable = optional(string, "1")
  })
  default  = {}
  nullable = false

  validation {
    condition     = contains(["RollingUpdate", "OnDelete"], var.strategy.type)
    error_message = "Set strategy.type to RollingUpdate or OnDelete."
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

# BEGIN generated from _shared/wait.hcl GOAL="the pods are ready" DEFAULT=true
variable "wait" {
  description = "Whether apply waits until the pods are ready."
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
