variable "min_ready_seconds" {
  description = "How long a new pod must stay ready before the rollout counts it."
  type        = number
  default     = 0
  nullable    = false

  # include whole_number NAME=min_ready_seconds LEAST=0
}
