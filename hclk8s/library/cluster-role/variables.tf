variable "namespace" {
  description = "The one namespace in which `subjects` get the role. Left out, they get it in the whole cluster."
  type        = string
  default     = null

  validation {
    condition     = var.namespace == null || can(regex("^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$", var.namespace))
    error_message = "Name a namespace, such as \"shop\", or leave namespace out to bind in the whole cluster."
  }
}

variable "aggregate" {
  description = "Labels of other cluster roles, such as their `selector` outputs. Kubernetes keeps this role's rules equal to all of theirs."
  type        = list(map(string))
  default     = []
  nullable    = false

  validation {
    condition     = alltrue([for labels in var.aggregate : try(length(labels), 0) > 0])
    error_message = "Give each entry of aggregate at least one label: an empty one would take in every cluster role, cluster-admin included."
  }
}

variable "existing" {
  description = "The name of a ClusterRole to bind, such as `view`, in place of making one."
  type        = string
  default     = null

  validation {
    condition     = length([for given in [length(var.rules) > 0, length(var.aggregate) > 0, var.existing != null] : 1 if given]) == 1
    error_message = "Give exactly one of rules, aggregate and existing. To add rules to an aggregate, put them in another cluster role and aggregate its selector."
  }
}
