variable "size" {
  description = "The disk's size, such as `10Gi`."
  type        = string
  nullable    = false

  # BEGIN generated from _shared/size_check.hcl SIZES=[var.size]
  validation {
    condition     = alltrue([for size in [var.size] : can(regex("^[0-9]+(\\.[0-9]+)?([KMGTPE]i|[kMGTPE])$", size))])
    error_message = "Write size with a unit, such as \"10Gi\" or \"500Mi\"."
  }
  # END generated
}

variable "aws_ebs" {
  description = "An AWS EBS volume."
  type        = object({ id = string, partition = optional(number) })
  default     = null
}

variable "azure_disk" {
  description = "An Azure disk."
  type = object({
    name         = string
    uri          = string
    kind         = optional(string, "Managed")
    caching_mode = optional(string, "None")
  })
  default = null

  validation {
    condition = alltrue([
      for disk in var.azure_disk[*] :
      contains(["Managed", "Shared", "Dedicated"], disk.kind) && contains(["None", "ReadOnly", "ReadWrite"], disk.caching_mode)
    ])
    error_message = "Set azure_disk.kind to Managed, Shared or Dedicated, and azure_disk.caching_mode to None, ReadOnly or ReadWrite."
  }
}

variable "gce_disk" {
  description = "A GCE persistent disk."
  type        = object({ name = string, partition = optional(number) })
  default     = null
}

variable "csi" {
  description = "A CSI driver's volume."
  type        = object({ driver = string, handle = string, attributes = optional(map(string)) })
  default     = null
}

variable "claim" {
  description = "The claim that the volume is reserved for. Write its name out: the claim refers to this module, so this cannot refer to the claim."
  type        = object({ name = string, namespace = string })
  default     = null
}

variable "storage_class" {
  description = "The class that a claim must ask for. No StorageClass of this name need exist."
  type        = string
  default     = "static"
  nullable    = false
}

variable "access_modes" {
  description = "How the volume can be mounted."
  type        = list(string)
  default     = ["ReadWriteOnce"]
  nullable    = false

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
  description = "`Filesystem` or `Block`."
  type        = string
  default     = "Filesystem"
  nullable    = false

  # BEGIN generated from _shared/volume_mode_check.hcl
  validation {
    condition     = contains(["Filesystem", "Block"], coalesce(var.volume_mode, "Filesystem"))
    error_message = "Set volume_mode to Filesystem or Block."
  }
  # END generated
}

variable "reclaim_policy" {
  description = "What becomes of the disk when its claim is deleted: `Retain` or `Delete`."
  type        = string
  default     = "Retain"
  nullable    = false

  validation {
    condition     = contains(["Retain", "Delete"], var.reclaim_policy)
    error_message = "Set reclaim_policy to Retain or Delete."
  }
}

variable "fs_type" {
  description = "The disk's file system. Left out, it is the driver's default."
  type        = string
  default     = null
}

variable "read_only" {
  description = "Whether the disk is attached read-only."
  type        = bool
  default     = false
  nullable    = false
}

variable "mount_options" {
  description = "Options for mounting the file system."
  type        = list(string)
  default     = null
}

variable "node_selector" {
  description = "Labels of the nodes that can reach the disk, such as its zone."
  type        = map(string)
  default     = {}
  nullable    = false
}
