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
