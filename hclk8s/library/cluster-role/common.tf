# BEGIN generated from _shared/versions.hcl
terraform {
  # Validations refer to other inputs.
  required_version = ">= 1.9"

  required_providers {
    kubernetes = {
      source  = "hashicorp/kubernetes"
      version = ">= 3.1.0"
    }
  }
}
# END generated

# BEGIN generated from _shared/role_name.hcl
variable "name" {
  description = "The name of the role and of its binding."
  type        = string
  nullable    = false

  validation {
    condition     = can(regex("^[^/%]+$", var.name)) && !contains([".", ".."], var.name)
    error_message = "Use a name with no slash or percent sign, such as \"pod-reader\"."
  }
}
# END generated

# BEGIN generated from _shared/labels.hcl
variable "labels" {
  description = "Labels for every object that the module makes."
  type        = map(string)
  default     = {}
  nullable    = false
}

variable "annotations" {
  description = "Annotations for the module's main object."
  type        = map(string)
  default     = {}
  nullable    = false
}
# END generated
