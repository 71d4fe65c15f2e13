# A ConfigMap from values, files or a directory, with a checksum that rolls the workloads that use it.

locals {
  directory_files = merge([
    for directory in var.directory[*] : {
      for name in setsubtract(
        fileset(directory.path, "*"),
        flatten([for pattern in directory.exclude : fileset(directory.path, pattern)]),
      ) : name => "${directory.path}/${name}"
    }
  ]...)
  files = merge(local.directory_files, var.files)

  # A file is text only if reading it as text changes no byte.
  file_bytes = { for key, path in local.files : key => filebase64(path) }
  text_files = { for key, path in local.files : key => file(path) if try(base64encode(file(path)) == local.file_bytes[key], false) }

  data        = merge(local.text_files, var.data)
  binary_data = merge({ for key, bytes in local.file_bytes : key => bytes if !contains(keys(local.text_files), key) }, var.binary_data)

  keys          = concat(keys(var.data), keys(var.binary_data), keys(var.files), keys(local.directory_files))
  repeated_keys = [for key, uses in { for key in local.keys : key => 1... } : key if length(uses) > 1]
  invalid_keys  = [for key in local.keys : key if !can(regex("^[-._a-zA-Z0-9]{1,253}$", key))]
}

resource "kubernetes_config_map_v1" "this" {
  # BEGIN generated from _shared/metadata.hcl
  metadata {
    name        = var.name
    namespace   = var.namespace
    labels      = var.labels
    annotations = var.annotations
  }
  # END generated

  data        = local.data
  binary_data = local.binary_data
  immutable   = var.immutable

  lifecycle {
    precondition {
      condition     = length(local.repeated_keys) == 0
      error_message = "Give ${join(", ", local.repeated_keys)} in only one of data, binary_data, files and directory."
    }
    precondition {
      condition     = length(local.invalid_keys) == 0
      error_message = "Rename or exclude ${join(", ", local.invalid_keys)}: a key holds only letters, digits, hyphens, underscores and dots."
    }
  }
}
