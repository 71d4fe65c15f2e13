variable "data" {
  description = "Text, by key. It may stand beside a typed input, as `ca.crt` does beside `tls`."
  type        = map(string)
  default     = {}
  nullable    = false
  sensitive   = true
}

# BEGIN generated from _shared/binary_data.hcl SENSITIVE=true
variable "binary_data" {
  description = "Bytes in base64, by key."
  type        = map(string)
  default     = {}
  nullable    = false
  sensitive   = true

  validation {
    condition     = alltrue([for text in values(var.binary_data) : can(regex("^[A-Za-z0-9+/]*={0,2}$", text)) && length(text) % 4 == 0])
    error_message = "Encode each value of binary_data with base64encode or filebase64, or move plain text to data."
  }
}
# END generated

variable "basic_auth" {
  description = "Makes a basic-auth Secret, with the keys `username` and `password`."
  type        = object({ username = string, password = string })
  default     = null
  sensitive   = true
}

variable "docker_config" {
  description = "Makes a Secret for `image_pull_secrets`, from credentials by registry host."
  type        = map(object({ username = string, password = string }))
  default     = null
  sensitive   = true
}

variable "tls" {
  description = "Makes a TLS Secret from a certificate chain and its key, both in PEM."
  type        = object({ certificate = string, key = string })
  default     = null
  sensitive   = true

  validation {
    condition     = alltrue([for tls in var.tls[*] : strcontains(tls.certificate, "BEGIN CERTIFICATE") && strcontains(tls.key, "PRIVATE KEY")])
    error_message = "Give tls.certificate and tls.key as PEM text, not as paths or base64: file(\"tls.crt\") and file(\"tls.key\")."
  }
}

variable "ssh_key" {
  description = "Makes an SSH Secret from a private key."
  type        = string
  default     = null
  sensitive   = true
}

variable "type" {
  description = "The Secret's type, where it is not `Opaque` or the one that the inputs above imply."
  type        = string
  default     = null
}

# BEGIN generated from _shared/immutable.hcl
variable "immutable" {
  description = "Whether Kubernetes refuses changes to the data. A change then replaces the object."
  type        = bool
  default     = false
  nullable    = false
}
# END generated
