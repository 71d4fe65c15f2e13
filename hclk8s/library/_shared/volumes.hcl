dynamic "volume" {
  for_each = var.volumes
  content {
    name = volume.key
    dynamic "config_map" {
      for_each = volume.value.config_map[*]
      content {
        name = config_map.value
        # include volume_files
      }
    }
    dynamic "secret" {
      for_each = volume.value.secret[*]
      content {
        secret_name = secret.value
        # include volume_files
      }
    }
    dynamic "persistent_volume_claim" {
      for_each = volume.value.claim[*]
      content {
        claim_name = persistent_volume_claim.value
      }
    }
    dynamic "empty_dir" {
      for_each = volume.value.empty_dir[*]
      content {
        medium = empty_dir.value.medium
        size_limit = empty_dir.value.size
      }
    }
    dynamic "host_path" {
      for_each = volume.value.host_path[*]
      content {
        path = host_path.value.path
        type = host_path.value.type
      }
    }
    dynamic "nfs" {
      for_each = volume.value.nfs[*]
      content {
        server = nfs.value.server
        path = nfs.value.path
      }
    }
    dynamic "csi" {
      for_each = volume.value.csi[*]
      content {
        driver = csi.value.driver
        volume_attributes = csi.value.attributes
        read_only = csi.value.read_only
      }
    }
  }
}
