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

# BEGIN generated from _shared/name.hcl
variable "name" {
  description = "The name of every object that the module makes."
  type        = string
  nullable    = false

  validation {
    condition     = can(regex("^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$", var.name)) && length(var.name) <= 253
    error_message = "Use a name of at most 253 lower-case letters, digits, hyphens and dots that starts and ends with a letter or digit."
  }
}
# END generated

# BEGIN generated from _shared/namespace.hcl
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
