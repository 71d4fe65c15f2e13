variable "automount_token" {
  description = "Whether pods that do not say get the account's token. The library's workloads do say, by an input of the same name."
  type        = bool
  default     = false
  nullable    = false
}

variable "image_pull_secrets" {
  description = "The names of Secrets with registry credentials, for pods that name none."
  type        = list(string)
  default     = []
  nullable    = false
}
