variable "strategy" {
  description = "How pods are replaced: `RollingUpdate`, within `max_surge` and `max_unavailable` (counts or percentages), or `$OTHER`."
  type = object({
    type = optional(string, "RollingUpdate")
    max_surge = optional(string, "$SURGE")
    max_unavailable = optional(string, "$UNAVAILABLE")
  })
  default  = {}
  nullable = false

  validation {
    condition     = contains(["RollingUpdate", "$OTHER"], var.strategy.type)
    error_message = "Set strategy.type to RollingUpdate or $OTHER."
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
