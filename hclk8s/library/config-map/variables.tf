variable "data" {
  description = "Text, by key."
  type        = map(string)
  default     = {}
  nullable    = false
}

# BEGIN generated from _shared/binary_data.hcl SENSITIVE=false
variable "binary_data" {
  description = "Bytes in base64, by key."
  type        = map(string)
  default     = {}
  nullable    = false
  sensitive   = false

  validation {
    condition     = alltrue([for text in values(var.binary_data) : can(regex("^[A-Za-z0-9+/]*={0,2}$", text)) && length(text) % 4 == 0])
    error_message = "Encode each value of binary_data with base64encode or filebase64, or move plain text to data."
  }
}
# END generated

variable "files" {
  description = "Paths of files, by key. Start each with `path.module`. A file that is not text goes in as binary data."
  type        = map(string)
  default     = {}
  nullable    = false

  validation {
    condition     = alltrue([for path in values(var.files) : try(fileexists(path), false)])
    error_message = "There is no file at ${join(", ", [for path in values(var.files) : path if !try(fileexists(path), false)])}. Start the path with path.module."
  }
}

variable "directory" {
  description = "A directory whose files go in under their own names, except those that match a pattern in `exclude`. Subdirectories are left out; hidden files are not."
  type = object({
    path    = string
    exclude = optional(list(string), [])
  })
  default = null

  validation {
    condition     = alltrue([for directory in var.directory[*] : length(fileset(directory.path, "*")) > 0])
    error_message = "directory.path holds no file, or does not exist. Start the path with path.module."
  }
}

# BEGIN generated from _shared/immutable.hcl
variable "immutable" {
  description = "Whether Kubernetes refuses changes to the data. A change then replaces the object."
  type        = bool
  default     = false
  nullable    = false
}
# END generated
