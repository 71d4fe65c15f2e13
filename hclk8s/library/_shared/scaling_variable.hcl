variable "$DIRECTION" {
  description = "How fast pods are $VERB. Each policy allows so many `pods`, or such a `percent`, in its period; `select` takes the `Max` or `Min` of them, or is `Disabled`. `window_seconds` is the stabilisation window. The defaults are Kubernetes' own."
  type = object({
    window_seconds = optional(number, $WINDOW)
    select = optional(string, "Max")
    policies = optional(list(object({
      pods = optional(number)
      percent = optional(number)
      period_seconds = optional(number, 15)
    })), $POLICIES)
  })
  default = {}
  nullable = false

  validation {
    condition = contains(["Max", "Min", "Disabled"], var.$DIRECTION.select)
    error_message = "Set $DIRECTION.select to Max, Min or Disabled."
  }
  validation {
    condition = var.$DIRECTION.window_seconds >= 0 && var.$DIRECTION.window_seconds <= 3600
    error_message = "Set $DIRECTION.window_seconds from 0 to 3600."
  }
  validation {
    condition = length(var.$DIRECTION.policies) > 0 && alltrue([
      for p in var.$DIRECTION.policies :
      (p.pods == null) != (p.percent == null) && coalesce(p.pods, p.percent, 0) >= 1 && p.period_seconds >= 1 && p.period_seconds <= 1800
    ])
    error_message = "List at least one of $DIRECTION.policies, each with either pods or percent, of 1 or more, and period_seconds from 1 to 1800."
  }
}
