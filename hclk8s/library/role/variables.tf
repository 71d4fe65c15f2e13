variable "existing" {
  description = "The name of a Role in the namespace to bind, in place of making one from `rules`. The cluster-role module binds an existing ClusterRole."
  type        = string
  default     = null

  validation {
    condition     = (var.existing == null) == (length(var.rules) > 0)
    error_message = "Give either rules, to make a role, or existing, to bind one that is there."
  }
}
