variable "immutable" {
  description = "Whether Kubernetes refuses changes to the data. A change then replaces the object."
  type = bool
  default = false
  nullable = false
}
