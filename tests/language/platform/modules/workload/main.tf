locals {
  selector = { app = var.name }
  labels   = var.labels == null ? local.selector : merge(var.labels, local.selector)
  env      = flatten([for name, value in var.env : { name = tostring(name), value = value }])
}

resource "kubernetes_deployment" "this" {
  wait_for_rollout = "false"

  metadata {
    name      = var.name
    namespace = var.namespace
    labels    = local.labels
  }

  spec {
    replicas               = var.replicas
    min_ready_seconds      = null
    revision_history_limit = "3"

    dynamic "strategy" {
      for_each = flatten([var.strategy])
      content {
        type = lookup(strategy.value, "type", null)
        dynamic "rolling_update" {
          for_each = contains(keys(strategy.value), "rolling_update") ? [strategy.value.rolling_update] : []
          content {
            max_surge       = lookup(rolling_update.value, "max_surge", null)
            max_unavailable = lookup(rolling_update.value, "max_unavailable", null)
          }
        }
      }
    }

    selector {
      match_labels = local.selector
    }

    template {
      metadata {
        labels      = local.labels
        annotations = var.template_annotations
      }

      spec {
        node_selector = var.node_selector

        dynamic "affinity" {
          for_each = var.prevent_deploy_on_the_same_node ? [{}] : []
          content {
            pod_anti_affinity {
              preferred_during_scheduling_ignored_during_execution {
                weight = 100 / 4
                pod_affinity_term {
                  topology_key = "kubernetes.io/hostname"
                  label_selector {
                    dynamic "match_expressions" {
                      for_each = local.selector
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
          }
        }

        dynamic "toleration" {
          for_each = var.toleration
          content {
            effect             = lookup(toleration.value, "effect", null)
            key                = lookup(toleration.value, "key", null)
            operator           = lookup(toleration.value, "operator", null)
            toleration_seconds = lookup(toleration.value, "toleration_seconds", null)
            value              = lookup(toleration.value, "value", null)
          }
        }

        dynamic "security_context" {
          for_each = flatten([var.security_context])
          content {
            fs_group            = lookup(security_context.value, "fs_group", null)
            run_as_user         = lookup(security_context.value, "run_as_user", null)
            run_as_non_root     = lookup(security_context.value, "run_as_non_root", null)
            supplemental_groups = lookup(security_context.value, "supplemental_groups", [])
          }
        }

        dynamic "volume" {
          for_each = var.volume_config_map
          content {
            name = volume.value.volume_name
            config_map {
              name         = volume.value.name
              default_mode = lookup(volume.value, "mode", null)
              optional     = lookup(volume.value, "optional", null)
              dynamic "items" {
                for_each = try(volume.value.items, [])
                content {
                  key  = items.value
                  path = "conf.d/${items.value}"
                }
              }
            }
          }
        }

        volume {
          name = "scratch"
          empty_dir {}
        }

        container {
          name    = var.name
          image   = var.image
          command = var.command

          dynamic "security_context" {
            for_each = var.capabilities == null ? [] : [1]
            content {
              allow_privilege_escalation = 0 == 1
              capabilities {
                add  = lookup(var.capabilities, "add", [])
                drop = lookup(var.capabilities, "drop", [])
              }
            }
          }

          dynamic "env" {
            for_each = local.env
            content {
              name  = env.value.name
              value = env.value.value
            }
          }

          dynamic "env" {
            for_each = var.env_field
            content {
              name = env.key
              value_from {
                field_ref {
                  field_path = env.value
                }
              }
            }
          }

          dynamic "env" {
            for_each = var.env_secret
            content {
              name = env.value.name
              value_from {
                secret_key_ref {
                  name = env.value.secret
                  key  = try(env.value.key, env.value.name)
                }
              }
            }
          }

          dynamic "resources" {
            for_each = length(var.resources) == 0 ? [] : [{}]
            content {
              requests = {
                cpu    = lookup(var.resources, "request_cpu", null)
                memory = lookup(var.resources, "request_memory", null)
              }
              limits = {
                cpu    = lookup(var.resources, "limit_cpu", null)
                memory = lookup(var.resources, "limit_memory", null)
              }
            }
          }

          dynamic "port" {
            for_each = var.ports
            content {
              container_port = lookup(port.value, "target", port.value.port)
              name           = substr(lookup(port.value, "name", "tcp-${port.value.port}"), 0, 14)
              host_port      = lookup(port.value, "host_port", null)
            }
          }

          dynamic "volume_mount" {
            for_each = var.volume_mount
            content {
              mount_path = volume_mount.value.mount_path
              sub_path   = lookup(volume_mount.value, "sub_path", "")
              name       = volume_mount.value.volume_name
              read_only  = lookup(volume_mount.value, "read_only", false)
            }
          }

          dynamic "liveness_probe" {
            for_each = flatten([var.liveness_probe])
            content {
              initial_delay_seconds = lookup(liveness_probe.value, "initial_delay_seconds", null)
              period_seconds        = lookup(liveness_probe.value, "period_seconds", null)

              dynamic "http_get" {
                for_each = contains(keys(liveness_probe.value), "http_get") ? [liveness_probe.value.http_get] : []
                content {
                  path   = lookup(http_get.value, "path", null)
                  port   = lookup(http_get.value, "port", null)
                  scheme = lookup(http_get.value, "scheme", null)
                  dynamic "http_header" {
                    for_each = lookup(http_get.value, "headers", {})
                    content {
                      name  = http_header.key
                      value = http_header.value
                    }
                  }
                }
              }

              dynamic "exec" {
                for_each = can(liveness_probe.value.exec) ? [liveness_probe.value.exec] : []
                content {
                  command = exec.value.command
                }
              }
            }
          }
        }

        dynamic "container" {
          for_each = var.sidecars
          content {
            name  = container.key
            image = container.value.image
            args  = container.value.args
            dynamic "port" {
              for_each = container.value.port[*]
              content {
                container_port = port.value
              }
            }
            resources {
              limits = { for name, value in container.value.limits : name => value if value != null }
            }
          }
        }
      }
    }
  }

  lifecycle {
    ignore_changes = [metadata[0].annotations["deployed-by"], spec.0.template.0.spec.0.container.0.image_pull_policy]

    postcondition {
      condition     = length(self.spec[0].template[0].spec[0].container) == 1 + length(var.sidecars)
      error_message = "A container is missing."
    }
  }

  timeouts {
    create = coalesce(var.replicas, 1) > 10 ? "20m" : null
  }
}

output "deployment" {
  value = kubernetes_deployment.this
}

output "selector" {
  value = kubernetes_deployment.this.spec.0.selector.0.match_labels
}
