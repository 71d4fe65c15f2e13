variable "name" {
  description = "The name of every object that the module makes, and of the main container."
  type        = string
  nullable    = false

  validation {
    condition     = can(regex("^[a-z]([-a-z0-9]*[a-z0-9])?$", var.name)) && length(var.name) <= $LONGEST
    error_message = "Use a name of at most $LONGEST lower-case letters, digits and hyphens that starts with a letter and does not end with a hyphen."
  }
}
