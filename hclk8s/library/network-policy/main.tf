# A NetworkPolicy: the only traffic allowed to and from some pods.

locals {
  cluster_dns = {
    selector           = { "k8s-app" = "kube-dns" }
    namespace          = "kube-system"
    namespace_selector = null
    cidr               = null
    except             = null
    ports              = ["53/UDP", "53/TCP"]
  }

  peers = {
    ingress = flatten([for peers in [var.allow_from] : peers if peers != null])
    egress  = flatten([for peers in [var.allow_to] : [peers, [for dns in [local.cluster_dns] : dns if var.allow_dns]] if peers != null])
  }

  port_pattern = "^(?:(?P<first>[0-9]+)(?:-(?P<last>[0-9]+))?|(?P<name>[a-z0-9][-a-z0-9]*))(?:/(?P<protocol>TCP|UDP|SCTP))?$"
}

resource "kubernetes_network_policy_v1" "this" {
  # BEGIN generated from _shared/metadata.hcl
  metadata {
    name        = var.name
    namespace   = var.namespace
    labels      = var.labels
    annotations = var.annotations
  }
  # END generated

  spec {
    policy_types = compact([var.allow_from == null ? "" : "Ingress", var.allow_to == null ? "" : "Egress"])
    pod_selector {
      match_labels = var.selector
    }

    # BEGIN generated from _shared/traffic_rules.hcl DIRECTION=ingress SIDE=from
    dynamic "ingress" {
      for_each = local.peers.ingress
      iterator = peer
      content {
        from {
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
              cidr   = peer.value.cidr
              except = peer.value.except
            }
          }
        }
        dynamic "ports" {
          for_each = [for port in coalesce(peer.value.ports, []) : regex(local.port_pattern, port)]
          content {
            port     = coalesce(ports.value.first, ports.value.name)
            end_port = ports.value.last
            protocol = coalesce(ports.value.protocol, "TCP")
          }
        }
      }
    }
    # END generated

    # BEGIN generated from _shared/traffic_rules.hcl DIRECTION=egress SIDE=to
    dynamic "egress" {
      for_each = local.peers.egress
      iterator = peer
      content {
        to {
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
              cidr   = peer.value.cidr
              except = peer.value.except
            }
          }
        }
        dynamic "ports" {
          for_each = [for port in coalesce(peer.value.ports, []) : regex(local.port_pattern, port)]
          content {
            port     = coalesce(ports.value.first, ports.value.name)
            end_port = ports.value.last
            protocol = coalesce(ports.value.protocol, "TCP")
          }
        }
      }
    }
    # END generated
  }

  lifecycle {
    precondition {
      condition     = var.allow_from != null || var.allow_to != null
      error_message = "Give allow_from, allow_to or both. An empty list allows nothing."
    }
  }
}
