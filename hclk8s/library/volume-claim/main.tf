# A PersistentVolumeClaim, on new storage or bound to a given volume.

locals {
  # The module's own inputs, then the volume's, then Kubernetes' usual choices.
  request = merge(
    { name = null, storage_class = null, access_modes = ["ReadWriteOnce"], volume_mode = "Filesystem" },
    [
      for layer in concat([for volume in var.volume[*] : volume], [{
        size          = var.size
        storage_class = var.storage_class
        access_modes  = var.access_modes
        volume_mode   = var.volume_mode
      }]) : { for setting, value in layer : setting => value if value != null }
    ]...
  )
}

resource "kubernetes_persistent_volume_claim_v1" "this" {
  # BEGIN generated from _shared/metadata.hcl
  metadata {
    name        = var.name
    namespace   = var.namespace
    labels      = var.labels
    annotations = var.annotations
  }
  # END generated
  wait_until_bound = var.wait

  spec {
    volume_name        = local.request.name
    storage_class_name = local.request.storage_class
    access_modes       = local.request.access_modes
    volume_mode        = local.request.volume_mode
    resources {
      requests = { storage = local.request.size }
    }
  }

  timeouts {
    create = var.timeout
  }
}
