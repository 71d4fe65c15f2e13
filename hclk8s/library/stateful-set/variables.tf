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

variable "claims" {
  description = "Storage that each pod gets for itself, by the volume name that `mounts` uses. The claims outlive the pods and the StatefulSet. Kubernetes allows no later change here."
  type = map(object({
    size          = string
    storage_class = optional(string)
    access_modes  = optional(list(string), ["ReadWriteOnce"])
  }))
  default  = {}
  nullable = false

  # BEGIN generated from _shared/size_check.hcl SIZES=values(var.claims)[*].size
  validation {
    condition     = alltrue([for size in values(var.claims)[*].size : can(regex("^[0-9]+(\\.[0-9]+)?([KMGTPE]i|[kMGTPE])$", size))])
    error_message = "Write size with a unit, such as \"10Gi\" or \"500Mi\"."
  }
  # END generated
  # BEGIN generated from _shared/access_modes_check.hcl LISTS=values(var.claims)[*].access_modes
  validation {
    condition = alltrue([
      for modes in values(var.claims)[*].access_modes :
      length(modes) > 0 && length(setsubtract(modes, ["ReadWriteOnce", "ReadWriteOncePod", "ReadOnlyMany", "ReadWriteMany"])) == 0
      if modes != null
    ])
    error_message = "List access_modes from ReadWriteOnce, ReadWriteOncePod, ReadOnlyMany and ReadWriteMany."
  }
  # END generated
  validation {
    condition     = length(setintersection(keys(var.claims), keys(var.volumes))) == 0
    error_message = "A name is in both claims and volumes. Remove it from volumes: a claim is a volume already."
  }
}

variable "strategy" {
  description = "How pods are replaced: `RollingUpdate`, of those numbered `partition` and above, or `OnDelete`."
  type = object({
    type      = optional(string, "RollingUpdate")
    partition = optional(number, 0)
  })
  default  = {}
  nullable = false

  validation {
    condition     = contains(["RollingUpdate", "OnDelete"], var.strategy.type)
    error_message = "Set strategy.type to RollingUpdate or OnDelete."
  }
}

variable "parallel" {
  description = "Whether pods start and stop all at once, and not in order."
  type        = bool
  default     = false
  nullable    = false
}

variable "publish_not_ready" {
  description = "Whether pods have DNS names before they are ready, as members that must find one another need."
  type        = bool
  default     = false
  nullable    = false
}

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
