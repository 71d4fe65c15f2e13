variable "name" {
  description = "The name of every object that the module makes."
  type        = string
  nullable    = false

  validation {
    condition     = can(regex("^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$", var.name)) && length(var.name) <= 253
    error_message = "Use a name of at most 253 lower-case letters, digits, hyphens and dots that starts and ends with a letter or digit."
  }
}
