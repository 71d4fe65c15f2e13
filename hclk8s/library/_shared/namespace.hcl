variable "namespace" {
  description = "The namespace of every object that the module makes. The module does not create it."
  type        = string
  default     = "default"
  nullable    = false

  validation {
    condition     = can(regex("^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$", var.namespace))
    error_message = "Use a namespace of at most 63 lower-case letters, digits and hyphens, such as \"shop\"."
  }
}
