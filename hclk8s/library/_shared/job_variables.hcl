variable "deadline_seconds" {
  description = "How long a job may run, retries included, before it fails."
  type        = number
  default     = null

  # include whole_number NAME=deadline_seconds LEAST=1
}

variable "backoff_limit" {
  description = "How many times a failed pod is tried again."
  type        = number
  default     = 6
  nullable    = false

  # include whole_number NAME=backoff_limit LEAST=0
}

variable "ttl_seconds" {
  description = "How long a finished job stays before Kubernetes deletes it.$REMARK"
  type        = number
  default     = null

  # include whole_number NAME=ttl_seconds LEAST=0
}

variable "completions" {
  description = "How many pods must succeed."
  type        = number
  default     = 1
  nullable    = false

  # include whole_number NAME=completions LEAST=1
}

variable "parallelism" {
  description = "How many pods run at once."
  type        = number
  default     = 1
  nullable    = false

  # include whole_number NAME=parallelism LEAST=1
}
