# A HorizontalPodAutoscaler for anything that scales, on any kind of metric.

locals {
  percentages = {
    cpu    = var.memory == null && length(var.metrics) == 0 ? coalesce(var.cpu, 80) : var.cpu
    memory = var.memory
  }

  metrics = concat(
    [
      for name, percent in local.percentages : { type = "Resource", name = name, utilization = percent, average_value = null, value = null }
      if percent != null
    ],
    [for metric in var.metrics : metric],
  )
}

resource "kubernetes_horizontal_pod_autoscaler_v2" "this" {
  # BEGIN generated from _shared/metadata.hcl
  metadata {
    name        = var.name
    namespace   = var.namespace
    labels      = var.labels
    annotations = var.annotations
  }
  # END generated

  spec {
    min_replicas = var.min
    max_replicas = var.max
    scale_target_ref {
      api_version = var.target.api_version
      kind        = var.target.kind
      name        = var.target.name
    }

    dynamic "metric" {
      for_each = local.metrics
      iterator = m
      content {
        type = m.value.type
        dynamic "resource" {
          for_each = m.value.type == "Resource" ? [1] : []
          content {
            name = m.value.name
            # BEGIN generated from _shared/metric_target.hcl
            target {
              type                = m.value.utilization != null ? "Utilization" : m.value.average_value != null ? "AverageValue" : "Value"
              average_utilization = m.value.utilization
              average_value       = m.value.average_value
              value               = m.value.value
            }
            # END generated
          }
        }
        dynamic "container_resource" {
          for_each = m.value.type == "ContainerResource" ? [1] : []
          content {
            name      = m.value.name
            container = m.value.container
            # BEGIN generated from _shared/metric_target.hcl
            target {
              type                = m.value.utilization != null ? "Utilization" : m.value.average_value != null ? "AverageValue" : "Value"
              average_utilization = m.value.utilization
              average_value       = m.value.average_value
              value               = m.value.value
            }
            # END generated
          }
        }
        dynamic "pods" {
          for_each = m.value.type == "Pods" ? [1] : []
          content {
            # BEGIN generated from _shared/named_metric.hcl
            metric {
              name = m.value.name
              dynamic "selector" {
                for_each = m.value.selector[*]
                content {
                  match_labels = selector.value
                }
              }
            }
            target {
              type                = m.value.utilization != null ? "Utilization" : m.value.average_value != null ? "AverageValue" : "Value"
              average_utilization = m.value.utilization
              average_value       = m.value.average_value
              value               = m.value.value
            }
            # END generated
          }
        }
        dynamic "object" {
          for_each = m.value.type == "Object" ? [1] : []
          content {
            described_object {
              api_version = m.value.object.api_version
              kind        = m.value.object.kind
              name        = m.value.object.name
            }
            # BEGIN generated from _shared/named_metric.hcl
            metric {
              name = m.value.name
              dynamic "selector" {
                for_each = m.value.selector[*]
                content {
                  match_labels = selector.value
                }
              }
            }
            target {
              type                = m.value.utilization != null ? "Utilization" : m.value.average_value != null ? "AverageValue" : "Value"
              average_utilization = m.value.utilization
              average_value       = m.value.average_value
              value               = m.value.value
            }
            # END generated
          }
        }
        dynamic "external" {
          for_each = m.value.type == "External" ? [1] : []
          content {
            # BEGIN generated from _shared/named_metric.hcl
            metric {
              name = m.value.name
              dynamic "selector" {
                for_each = m.value.selector[*]
                content {
                  match_labels = selector.value
                }
              }
            }
            target {
              type                = m.value.utilization != null ? "Utilization" : m.value.average_value != null ? "AverageValue" : "Value"
              average_utilization = m.value.utilization
              average_value       = m.value.average_value
              value               = m.value.value
            }
            # END generated
          }
        }
      }
    }

    behavior {
      # BEGIN generated from _shared/scaling_rules.hcl DIRECTION=scale_up
      scale_up {
        stabilization_window_seconds = var.scale_up.window_seconds
        select_policy                = var.scale_up.select
        dynamic "policy" {
          for_each = var.scale_up.policies
          content {
            type           = policy.value.pods != null ? "Pods" : "Percent"
            value          = coalesce(policy.value.pods, policy.value.percent)
            period_seconds = policy.value.period_seconds
          }
        }
      }
      # END generated
      # BEGIN generated from _shared/scaling_rules.hcl DIRECTION=scale_down
      scale_down {
        stabilization_window_seconds = var.scale_down.window_seconds
        select_policy                = var.scale_down.select
        dynamic "policy" {
          for_each = var.scale_down.policies
          content {
            type           = policy.value.pods != null ? "Pods" : "Percent"
            value          = coalesce(policy.value.pods, policy.value.percent)
            period_seconds = policy.value.period_seconds
          }
        }
      }
      # END generated
    }
  }
}
