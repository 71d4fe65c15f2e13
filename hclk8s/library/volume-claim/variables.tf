variable "size" {
  description = "How much storage, such as `10Gi`. It is required unless `volume` has one."
  type        = string
  default     = null

  # BEGIN generated from _shared/size_check.hcl SIZES=var.size[*]
  validation {
    condition     = alltrue([for size in var.size[*] : can(regex("^[0-9]+(\\.[0-9]+)?([KMGTPE]i|[kMGTPE])$", size))])
    error_message = "Write size with a unit, such as \"10Gi\" or \"500Mi\"."
  }
  # END generated
  validation {
    condition     = var.size != null || try(var.volume.size, null) != null
    error_message = "Set size, such as \"10Gi\", or pass a persistent-volume module's output as volume."
  }
}

variable "volume" {
  description = "The volume to bind: a persistent-volume module's `volume` output, or an existing one's `name` and `storage_class`. It supplies the defaults of the other inputs."
  type = object({
    name          = string
    size          = optional(string)
    storage_class = optional(string)
    access_modes  = optional(list(string))
    volume_mode   = optional(string)
  })
  default = null
}

variable "storage_class" {
  description = "The StorageClass. Left out, it is the cluster's default."
  type        = string
  default     = null
}

variable "access_modes" {
  description = "How the volume will be mounted. Left out, `ReadWriteOnce`."
  type        = list(string)
  default     = null

  # BEGIN generated from _shared/access_modes_check.hcl LISTS=[var.access_modes]
  validation {
    condition = alltrue([
      for modes in [var.access_modes] :
      length(modes) > 0 && length(setsubtract(modes, ["ReadWriteOnce", "ReadWriteOncePod", "ReadOnlyMany", "ReadWriteMany"])) == 0
      if modes != null
    ])
    error_message = "List access_modes from ReadWriteOnce, ReadWriteOncePod, ReadOnlyMany and ReadWriteMany."
  }
  # END generated
}

variable "volume_mode" {
  description = "`Filesystem` (the default) or `Block`."
  type        = string
  default     = null

  # BEGIN generated from _shared/volume_mode_check.hcl
  validation {
    condition     = contains(["Filesystem", "Block"], coalesce(var.volume_mode, "Filesystem"))
    error_message = "Set volume_mode to Filesystem or Block."
  }
  # END generated
}

# BEGIN generated from _shared/wait.hcl GOAL="the claim is bound. Many classes bind only once a pod uses the claim" DEFAULT=false
variable "wait" {
  description = "Whether apply waits until the claim is bound. Many classes bind only once a pod uses the claim."
  type        = bool
  default     = false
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
