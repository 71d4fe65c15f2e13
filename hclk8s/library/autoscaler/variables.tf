variable "target" {
  description = "What to scale, such as a workload's `scale_target`. Leave that workload's `replicas` out."
  type = object({
    api_version = optional(string, "apps/v1")
    kind        = string
    name        = string
  })
  nullable = false
}

variable "min" {
  description = "The fewest pods."
  type        = number
  default     = 1
  nullable    = false

  # BEGIN generated from _shared/whole_number.hcl NAME=min LEAST=0
  validation {
    condition     = var.min == null ? true : var.min >= 0 && floor(var.min) == var.min
    error_message = "Set min to a whole number, 0 or more."
  }
  # END generated
}

variable "max" {
  description = "The most pods."
  type        = number
  nullable    = false

  validation {
    condition     = var.max >= max(var.min, 1) && floor(var.max) == var.max
    error_message = "Set max to a whole number that is at least min, and at least 1."
  }
}

# BEGIN generated from _shared/percentage_variable.hcl NAME=cpu WHAT=CPU REMARK=" With no metric at all, it is 80."
variable "cpu" {
  description = "The use of CPU to aim for, as a percentage of what the pods request. With no metric at all, it is 80."
  type        = number
  default     = null

  validation {
    condition     = var.cpu == null ? true : var.cpu >= 1 && floor(var.cpu) == var.cpu
    error_message = "Set cpu to a whole number, 1 or more."
  }
}
# END generated

# BEGIN generated from _shared/percentage_variable.hcl NAME=memory WHAT=memory REMARK=""
variable "memory" {
  description = "The use of memory to aim for, as a percentage of what the pods request."
  type        = number
  default     = null

  validation {
    condition     = var.memory == null ? true : var.memory >= 1 && floor(var.memory) == var.memory
    error_message = "Set memory to a whole number, 1 or more."
  }
}
# END generated

variable "metrics" {
  description = "Further metrics. `type` is `Resource`, `ContainerResource` (with `container`), `Pods`, `Object` (with `object`) or `External`; the last three take a `selector`. Each aims for one of `utilization`, `average_value` and `value`."
  type = list(object({
    type          = string
    name          = string
    container     = optional(string)
    object        = optional(object({ api_version = string, kind = string, name = string }))
    selector      = optional(map(string))
    utilization   = optional(number)
    average_value = optional(string)
    value         = optional(string)
  }))
  default  = []
  nullable = false

  validation {
    condition     = alltrue([for m in var.metrics : contains(["Resource", "ContainerResource", "Pods", "Object", "External"], m.type)])
    error_message = "Set each metric's type to Resource, ContainerResource, Pods, Object or External."
  }
  validation {
    condition = alltrue([
      for m in var.metrics : alltrue([
        length([for aim in [m.utilization, m.average_value, m.value] : 1 if aim != null]) == 1,
        m.utilization == null || endswith(m.type, "Resource"),
        m.value == null || contains(["Object", "External"], m.type),
      ])
    ])
    error_message = "Give each metric one aim: average_value for any type, utilization for Resource and ContainerResource, or value for Object and External."
  }
  validation {
    condition = alltrue([
      for m in var.metrics : alltrue([
        (m.type == "ContainerResource") == (m.container != null),
        (m.type == "Object") == (m.object != null),
        m.selector == null || !endswith(m.type, "Resource"),
      ])
    ])
    error_message = "Set container on ContainerResource metrics and object on Object metrics, and on no others. Only Pods, Object and External metrics take a selector."
  }
}

# BEGIN generated from _shared/scaling_variable.hcl DIRECTION=scale_up VERB=added WINDOW=0 POLICIES="[{ pods = 4 }, { percent = 100 }]"
variable "scale_up" {
  description = "How fast pods are added. Each policy allows so many `pods`, or such a `percent`, in its period; `select` takes the `Max` or `Min` of them, or is `Disabled`. `window_seconds` is the stabilisation window. The defaults are Kubernetes' own."
  type = object({
    window_seconds = optional(number, 0)
    select         = optional(string, "Max")
    policies = optional(list(object({
      pods           = optional(number)
      percent        = optional(number)
      period_seconds = optional(number, 15)
    })), [{ pods = 4 }, { percent = 100 }])
  })
  default  = {}
  nullable = false

  validation {
    condition     = contains(["Max", "Min", "Disabled"], var.scale_up.select)
    error_message = "Set scale_up.select to Max, Min or Disabled."
  }
  validation {
    condition     = var.scale_up.window_seconds >= 0 && var.scale_up.window_seconds <= 3600
    error_message = "Set scale_up.window_seconds from 0 to 3600."
  }
  validation {
    condition = length(var.scale_up.policies) > 0 && alltrue([
      for p in var.scale_up.policies :
      (p.pods == null) != (p.percent == null) && coalesce(p.pods, p.percent, 0) >= 1 && p.period_seconds >= 1 && p.period_seconds <= 1800
    ])
    error_message = "List at least one of scale_up.policies, each with either pods or percent, of 1 or more, and period_seconds from 1 to 1800."
  }
}
# END generated

# BEGIN generated from _shared/scaling_variable.hcl DIRECTION=scale_down VERB=removed WINDOW=300 POLICIES="[{ percent = 100 }]"
variable "scale_down" {
  description = "How fast pods are removed. Each policy allows so many `pods`, or such a `percent`, in its period; `select` takes the `Max` or `Min` of them, or is `Disabled`. `window_seconds` is the stabilisation window. The defaults are Kubernetes' own."
  type = object({
    window_seconds = optional(number, 300)
    select         = optional(string, "Max")
    policies = optional(list(object({
      pods           = optional(number)
      percent        = optional(number)
      period_seconds = optional(number, 15)
    })), [{ percent = 100 }])
  })
  default  = {}
  nullable = false

  validation {
    condition     = contains(["Max", "Min", "Disabled"], var.scale_down.select)
    error_message = "Set scale_down.select to Max, Min or Disabled."
  }
  validation {
    condition     = var.scale_down.window_seconds >= 0 && var.scale_down.window_seconds <= 3600
    error_message = "Set scale_down.window_seconds from 0 to 3600."
  }
  validation {
    condition = length(var.scale_down.policies) > 0 && alltrue([
      for p in var.scale_down.policies :
      (p.pods == null) != (p.percent == null) && coalesce(p.pods, p.percent, 0) >= 1 && p.period_seconds >= 1 && p.period_seconds <= 1800
    ])
    error_message = "List at least one of scale_down.policies, each with either pods or percent, of 1 or more, and period_seconds from 1 to 1800."
  }
}
# END generated
