variable "image" {
  description = "The main container's image."
  type        = string
  nullable    = false

  validation {
    condition     = can(regex("^\\S+$", var.image))
    error_message = "Name an image, with no spaces, such as \"web:1.4\"."
  }
}

variable "image_pull_policy" {
  description = "`Always`, `IfNotPresent` or `Never`. Left out, Kubernetes decides by the tag."
  type        = string
  default     = null
}

variable "command" {
  description = "Replaces the image's entry point."
  type        = list(string)
  default     = null
}

variable "args" {
  description = "Replaces the image's arguments."
  type        = list(string)
  default     = null
}

variable "working_dir" {
  description = "Replaces the image's working directory."
  type        = string
  default     = null
}

variable "port" {
  description = "The TCP port that the main container listens on. It is named `main`, and probes, hooks and the Service use it."
  type        = number
  default     = null

  validation {
    condition     = var.port == null ? true : var.port >= 1 && var.port <= 65535 && floor(var.port) == var.port
    error_message = "Set port to a whole number from 1 to 65535."
  }
}

variable "ports" {
  description = "Further ports, by name. The Service, if there is one, exposes these too."
  type = map(object({
    # include port_type
  }))
  default  = {}
  nullable = false

  validation {
    condition     = var.port == null || !contains(keys(var.ports), "main")
    error_message = "The name \"main\" belongs to the input port. Give this one another name."
  }
}

variable "env" {
  description = "Environment variables with plain values. These may refer to those of `env_refs` as `$(NAME)`."
  type        = map(string)
  default     = {}
  nullable    = false
}

variable "env_refs" {
  description = "Environment variables that Kubernetes looks up: each from one of a `config_map` or `secret` (under `key`, by default the variable's name), a pod's `field`, or the container's `resource`."
  type = map(object({
    # include env_ref_type
  }))
  default  = {}
  nullable = false
}

variable "env_from" {
  description = "ConfigMaps and Secrets, by name, whose every key becomes an environment variable."
  type = list(object({
    # include env_from_type
  }))
  default  = []
  nullable = false
}

variable "probes" {
  description = "Probes under the keys `readiness`, `liveness` and `startup`. Each gets a `path`, runs a `command`, asks by `grpc`, or else opens a TCP connection. Left out, `port` gets a TCP readiness probe; `{}` means none."
  type = map(object({
    # include probe_type
  }))
  default = null
}

variable "hooks" {
  description = "Hooks under the keys `post_start` and `pre_stop`. Each gets a `path` or runs a `command`."
  type = map(object({
    # include hook_type
  }))
  default  = {}
  nullable = false
}

variable "resources" {
  description = "Requests and limits. With neither for `cpu`, 100m is requested; with neither for `memory`, 128Mi. A request of `null` asks for none."
  type = object({
    # include resources_type
  })
  default  = {}
  nullable = false

  validation {
    condition = alltrue([
      for amount in concat(values(var.resources.requests), values(var.resources.limits)) :
      amount == null || can(regex("^[+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$", amount))
    ])
    error_message = "Write each amount as a quantity, such as \"500m\", \"1G\" or \"1Gi\", with no B. The input has ${jsonencode(var.resources)}."
  }
}

variable "mounts" {
  description = "The volumes that the main container mounts, by path."
  type = map(object({
    # include mount_type
  }))
  default  = {}
  nullable = false
}
