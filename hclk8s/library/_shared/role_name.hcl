variable "name" {
  description = "The name of the role and of its binding."
  type        = string
  nullable    = false

  validation {
    condition     = can(regex("^[^/%]+$", var.name)) && !contains([".", ".."], var.name)
    error_message = "Use a name with no slash or percent sign, such as \"pod-reader\"."
  }
}
