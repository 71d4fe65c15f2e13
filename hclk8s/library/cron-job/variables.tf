variable "schedule" {
  description = "When jobs start: five cron fields, or a name such as `@hourly`."
  type        = string
  nullable    = false

  validation {
    condition     = can(regex("^(@(yearly|annually|monthly|weekly|daily|midnight|hourly|every \\S+)|[^\\s=]+(\\s+\\S+){4})$", var.schedule))
    error_message = "Write schedule as minute, hour, day, month and weekday, such as \"0 3 * * *\", or as a name such as \"@daily\". A zone goes in time_zone."
  }
}

variable "time_zone" {
  description = "The schedule's zone, such as `Europe/Paris`. Left out, it is the control plane's."
  type        = string
  default     = null
}

variable "concurrency_policy" {
  description = "What happens when a job is due while the last still runs: `Forbid` skips it, `Allow` runs both, `Replace` stops the old one."
  type        = string
  default     = "Forbid"
  nullable    = false

  validation {
    condition     = contains(["Forbid", "Allow", "Replace"], var.concurrency_policy)
    error_message = "Set concurrency_policy to Forbid, Allow or Replace."
  }
}

variable "starting_deadline_seconds" {
  description = "How late a job may start before it is skipped. The controller looks every ten seconds, so that is the least."
  type        = number
  default     = null

  # BEGIN generated from _shared/whole_number.hcl NAME=starting_deadline_seconds LEAST=10
  validation {
    condition     = var.starting_deadline_seconds == null ? true : var.starting_deadline_seconds >= 10 && floor(var.starting_deadline_seconds) == var.starting_deadline_seconds
    error_message = "Set starting_deadline_seconds to a whole number, 10 or more."
  }
  # END generated
}

variable "suspend" {
  description = "Whether to start no new jobs."
  type        = bool
  default     = false
  nullable    = false
}

variable "retained_jobs" {
  description = "How many finished jobs are kept."
  type = object({
    successful = optional(number, 3)
    failed     = optional(number, 1)
  })
  default  = {}
  nullable = false

  validation {
    condition     = alltrue([for kept in values(var.retained_jobs) : kept >= 0 && floor(kept) == kept])
    error_message = "Set retained_jobs.successful and retained_jobs.failed to whole numbers, 0 or more."
  }
}

# BEGIN generated from _shared/job_variables.hcl REMARK=""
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
  description = "How long a finished job stays before Kubernetes deletes it."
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
