variable "wait" {
  description = "Whether apply waits until $GOAL."
  type        = bool
  default     = $DEFAULT
  nullable    = false
}

variable "timeout" {
  description = "How long apply waits."
  type        = string
  default     = "10m"
  nullable    = false

  validation {
    condition     = can(regex("^([0-9]+[hms])+$", var.timeout))
    error_message = "Give timeout a unit, as in \"90s\", \"10m\" or \"1h30m\"."
  }
}
