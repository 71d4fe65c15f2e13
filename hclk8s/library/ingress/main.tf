# An Ingress: HTTP routes by host and path, with TLS.

locals {
  # Routes for every host go under "".
  routes_by_host = { for rule in var.rules : (rule.host == null ? "" : rule.host) => rule... }
}

resource "kubernetes_ingress_v1" "this" {
  # BEGIN generated from _shared/metadata.hcl
  metadata {
    name        = var.name
    namespace   = var.namespace
    labels      = var.labels
    annotations = var.annotations
  }
  # END generated
  wait_for_load_balancer = var.wait

  spec {
    ingress_class_name = var.class

    dynamic "default_backend" {
      for_each = var.default_backend[*]
      content {
        # BEGIN generated from _shared/backend.hcl BACKEND=default_backend.value
        dynamic "service" {
          for_each = default_backend.value.service[*]
          content {
            name = service.value
            port {
              number = can(tonumber(default_backend.value.port)) ? default_backend.value.port : null
              name   = can(tonumber(default_backend.value.port)) ? null : default_backend.value.port
            }
          }
        }
        dynamic "resource" {
          for_each = default_backend.value.resource[*]
          content {
            api_group = resource.value.api_group
            kind      = resource.value.kind
            name      = resource.value.name
          }
        }
        # END generated
      }
    }

    dynamic "rule" {
      for_each = local.routes_by_host
      content {
        host = rule.key == "" ? null : rule.key
        http {
          dynamic "path" {
            for_each = rule.value
            content {
              path      = path.value.path
              path_type = path.value.path_type
              backend {
                # BEGIN generated from _shared/backend.hcl BACKEND=path.value.backend
                dynamic "service" {
                  for_each = path.value.backend.service[*]
                  content {
                    name = service.value
                    port {
                      number = can(tonumber(path.value.backend.port)) ? path.value.backend.port : null
                      name   = can(tonumber(path.value.backend.port)) ? null : path.value.backend.port
                    }
                  }
                }
                dynamic "resource" {
                  for_each = path.value.backend.resource[*]
                  content {
                    api_group = resource.value.api_group
                    kind      = resource.value.kind
                    name      = resource.value.name
                  }
                }
                # END generated
              }
            }
          }
        }
      }
    }

    dynamic "tls" {
      for_each = var.tls
      content {
        secret_name = tls.value.secret
        hosts       = tls.value.hosts == null ? compact(keys(local.routes_by_host)) : tls.value.hosts
      }
    }
  }

  timeouts {
    create = var.timeout
  }
}
