dynamic "$DIRECTION" {
  for_each = local.peers.$DIRECTION
  iterator = peer
  content {
    $SIDE {
      dynamic "pod_selector" {
        for_each = peer.value.selector[*]
        content {
          match_labels = pod_selector.value
        }
      }
      dynamic "namespace_selector" {
        for_each = peer.value.namespace == null && peer.value.namespace_selector == null ? [] : [1]
        content {
          match_labels = merge(peer.value.namespace_selector, { for name in peer.value.namespace[*] : "kubernetes.io/metadata.name" => name })
        }
      }
      dynamic "ip_block" {
        for_each = peer.value.cidr[*]
        content {
          cidr = peer.value.cidr
          except = peer.value.except
        }
      }
    }
    dynamic "ports" {
      for_each = [for port in coalesce(peer.value.ports, []) : regex(local.port_pattern, port)]
      content {
        port = coalesce(ports.value.first, ports.value.name)
        end_port = ports.value.last
        protocol = coalesce(ports.value.protocol, "TCP")
      }
    }
  }
}
