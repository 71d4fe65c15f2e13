# A PersistentVolume for a disk that exists: AWS EBS, Azure disk, GCE disk or any CSI driver's.

resource "kubernetes_persistent_volume_v1" "this" {
  # BEGIN generated from _shared/cluster_metadata.hcl
  metadata {
    name        = var.name
    labels      = var.labels
    annotations = var.annotations
  }
  # END generated

  spec {
    capacity                         = { storage = var.size }
    access_modes                     = var.access_modes
    storage_class_name               = var.storage_class
    volume_mode                      = var.volume_mode
    persistent_volume_reclaim_policy = var.reclaim_policy
    mount_options                    = var.mount_options

    dynamic "claim_ref" {
      for_each = var.claim[*]
      content {
        name      = claim_ref.value.name
        namespace = claim_ref.value.namespace
      }
    }

    dynamic "node_affinity" {
      for_each = length(var.node_selector) > 0 ? [1] : []
      content {
        required {
          node_selector_term {
            dynamic "match_expressions" {
              for_each = var.node_selector
              content {
                key      = match_expressions.key
                operator = "In"
                values   = [match_expressions.value]
              }
            }
          }
        }
      }
    }

    persistent_volume_source {
      dynamic "aws_elastic_block_store" {
        for_each = var.aws_ebs[*]
        iterator = disk
        content {
          volume_id = disk.value.id
          partition = disk.value.partition
          fs_type   = var.fs_type
          read_only = var.read_only
        }
      }
      dynamic "azure_disk" {
        for_each = var.azure_disk[*]
        iterator = disk
        content {
          disk_name     = disk.value.name
          data_disk_uri = disk.value.uri
          kind          = disk.value.kind
          caching_mode  = disk.value.caching_mode
          fs_type       = var.fs_type
          read_only     = var.read_only
        }
      }
      dynamic "gce_persistent_disk" {
        for_each = var.gce_disk[*]
        iterator = disk
        content {
          pd_name   = disk.value.name
          partition = disk.value.partition
          fs_type   = var.fs_type
          read_only = var.read_only
        }
      }
      dynamic "csi" {
        for_each = var.csi[*]
        iterator = disk
        content {
          driver            = disk.value.driver
          volume_handle     = disk.value.handle
          volume_attributes = disk.value.attributes
          fs_type           = var.fs_type
          read_only         = var.read_only
        }
      }
    }
  }

  lifecycle {
    precondition {
      condition     = length([for source in [var.aws_ebs, var.azure_disk, var.gce_disk, var.csi] : 1 if source != null]) == 1
      error_message = "Give exactly one of aws_ebs, azure_disk, gce_disk and csi."
    }
  }
}
