# BEGIN generated from _shared/job_variables.hcl REMARK=" The apply after that runs it again."
variable "deadline_seconds" {
  description = "How long a job may run, retries included, before it fails."
  type        = number
  default     = null

  validation {
    condition     = var.deadline_seconds == null ? true : var.deadline_seconds >= 1 && floor(var.deadline_seconds) == var.deadline_seconds
    error_message = "Set deadline_seconds to a whole number, 1 or more."
  }
}

variable "backoff_limit" {
  description = "How many times a failed pod is tried again."
  type        = number
  default     = 6
  nullable    = false

  validation {
    condition     = var.backoff_limit == null ? true : var.backoff_limit >= 0 && floor(var.backoff_limit) == var.backoff_limit
    error_message = "Set backoff_limit to a whole number, 0 or more."
  }
}

variable "ttl_seconds" {
  description = "How long a finished job stays before Kubernetes deletes it. The apply after that runs it again."
  type        = number
  default     = null

  validation {
    condition     = var.ttl_seconds == null ? true : var.ttl_seconds >= 0 && floor(var.ttl_seconds) == var.ttl_seconds
    error_message = "Set ttl_seconds to a whole number, 0 or more."
  }
}

variable "completions" {
  description = "How many pods must succeed."
  type        = number
  default     = 1
  nullable    = false

  validation {
    condition     = var.completions == null ? true : var.completions >= 1 && floor(var.completions) == var.completions
    error_message = "Set completions to a whole number, 1 or more."
  }
}

variable "parallelism" {
  description = "How many pods run at once."
  type        = number
  default     = 1
  nullable    = false

  validation {
    condition     = var.parallelism == null ? true : var.parallelism >= 1 && floor(var.parallelism) == var.parallelism
    error_message = "Set parallelism to a whole number, 1 or more."
  }
}
# END generated

# BEGIN generated from _shared/wait.hcl GOAL="the job has succeeded" DEFAULT=true
variable "wait" {
  description = "Whether apply waits until the job has succeeded."
  type        = bool
  default     = true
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
# END generated
