# What OpenTofu applies for hclk8s to take over. The test puts its namespace in.
provider "kubernetes" {}

provider "kubernetes" {
  alias = "other"
}

variable "stage" {
  default = "before"
}

variable "password" {
  default   = "hunter2-in-terraform"
  sensitive = true
}

locals {
  labels = merge({ stage = var.stage }, var.stage == "before" ? { dropped = "yes" } : {})
}

resource "kubernetes_namespace" "main" {
  metadata {
    name   = "NS"
    labels = local.labels
  }
}

module "app" {
  source    = "./app"
  for_each  = toset(["a", "b.c/d"])
  name      = substr(each.key, 0, 1)
  namespace = kubernetes_namespace.main.id
  labels    = local.labels
  providers = { kubernetes = kubernetes.other }
}

resource "kubernetes_config_map_v1" "counted" {
  count = 2
  metadata {
    generate_name = "counted-"
    namespace     = kubernetes_namespace.main.id
    labels        = local.labels
  }
  data = merge({ kept = count.index }, var.stage == "before" ? { dropped = "1" } : {})
}

resource "kubernetes_secret_v1" "keys" {
  metadata {
    name      = "keys"
    namespace = kubernetes_namespace.main.id
  }
  data = merge({ password = var.password }, var.stage == "before" ? { dropped = "old-secret-value" } : {})
}

resource "kubernetes_config_map_v1" "doomed" {
  count = var.stage == "before" ? 1 : 0
  metadata {
    name      = "doomed"
    namespace = kubernetes_namespace.main.id
  }
  data = { url = "db://${var.password}", plain = "plainly-visible" }
}

resource "kubernetes_manifest" "doomed" {
  count = var.stage == "before" ? 1 : 0
  manifest = {
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "doomed-manifest", namespace = kubernetes_namespace.main.metadata[0].name }
    data       = { url = "db://${var.password}" }
  }
}

resource "kubernetes_deployment_v1" "web" {
  wait_for_rollout = false
  metadata {
    name      = "web"
    namespace = kubernetes_namespace.main.id
    labels    = local.labels
  }
  spec {
    min_ready_seconds = var.stage == "before" ? 3 : null
    selector { match_labels = { app = "web" } }
    template {
      metadata { labels = { app = "web" } }
      spec {
        toleration {
          key   = "spot"
          value = "yes"
        }
        affinity {
          node_affinity {
            preferred_during_scheduling_ignored_during_execution {
              weight = 1
              preference {
                match_expressions {
                  key      = "zone"
                  operator = "In"
                  values   = ["a", "b", "c", "d"]
                }
              }
            }
          }
        }
        container {
          name  = "web"
          image = "web:latest"
          security_context {}
          env {
            name = "PASSWORD"
            value_from {
              secret_key_ref {
                name = kubernetes_secret_v1.keys.metadata[0].name
                key  = "password"
              }
            }
          }
          env_from {
            config_map_ref { name = kubernetes_config_map_v1.counted[0].metadata[0].name }
          }
          resources { requests = { cpu = "0.1" } }
          liveness_probe {
            tcp_socket { port = 80 }
          }
        }
      }
    }
  }
}

resource "kubernetes_manifest" "worker" {
  manifest = {
    apiVersion = "apps/v1"
    kind       = "Deployment"
    metadata   = { name = "worker", namespace = kubernetes_namespace.main.metadata[0].name, labels = local.labels }
    spec = merge(var.stage == "before" ? { minReadySeconds = 2 } : {}, {
      selector = { matchLabels = { app = "worker" } }
      template = {
        metadata = { labels = { app = "worker" } }
        spec     = { containers = [{ name = "worker", image = "worker:1", ports = [{ containerPort = 80, protocol = "TCP" }] }] }
      }
    })
  }
  computed_fields = ["metadata.annotations"]
}

resource "kubernetes_stateful_set_v1" "db" {
  wait_for_rollout = false
  metadata {
    name      = "db"
    namespace = kubernetes_namespace.main.id
    labels    = local.labels
  }
  spec {
    service_name = "db"
    selector { match_labels = { app = "db" } }
    template {
      metadata { labels = { app = "db" } }
      spec {
        container {
          name  = "db"
          image = "db:1"
          volume_mount {
            name       = "data"
            mount_path = "/data"
          }
        }
      }
    }
    volume_claim_template {
      metadata { name = "data" }
      spec {
        access_modes = ["ReadWriteOnce"]
        resources { requests = { storage = "1Gi" } }
      }
    }
  }
}

resource "kubernetes_daemonset" "agent" {
  wait_for_rollout = false
  metadata {
    name      = "agent"
    namespace = kubernetes_namespace.main.id
    labels    = local.labels
  }
  spec {
    selector { match_labels = { app = "agent" } }
    template {
      metadata { labels = { app = "agent" } }
      spec {
        container {
          name  = "agent"
          image = "agent:1"
        }
      }
    }
  }
}

resource "kubernetes_replication_controller_v1" "old" {
  metadata {
    name      = "old"
    namespace = kubernetes_namespace.main.id
    labels    = local.labels
  }
  spec {
    selector = { app = "old" }
    template {
      metadata { labels = { app = "old" } }
      spec {
        container {
          name  = "old"
          image = "old:1"
        }
      }
    }
  }
}

resource "kubernetes_job_v1" "once" {
  wait_for_completion = false
  metadata {
    name      = "once"
    namespace = kubernetes_namespace.main.id
    labels    = local.labels
  }
  spec {
    template {
      metadata {}
      spec {
        container {
          name  = "once"
          image = "once:1"
        }
      }
    }
  }
}

resource "kubernetes_cron_job_v1" "yearly" {
  metadata {
    name      = "yearly"
    namespace = kubernetes_namespace.main.id
    labels    = local.labels
  }
  spec {
    schedule = "0 0 29 2 *"
    job_template {
      metadata {}
      spec {
        template {
          metadata {}
          spec {
            container {
              name  = "yearly"
              image = "yearly:1"
            }
          }
        }
      }
    }
  }
}

resource "kubernetes_pod_v1" "lone" {
  metadata {
    name      = "lone"
    namespace = kubernetes_namespace.main.id
    labels    = local.labels
  }
  spec {
    container {
      name  = "lone"
      image = "lone:1"
    }
  }
  depends_on = [kubernetes_default_service_account_v1.main]
}

resource "kubernetes_default_service_account_v1" "main" {
  metadata {
    namespace = kubernetes_namespace.main.id
  }
}

resource "kubernetes_horizontal_pod_autoscaler" "web" {
  metadata {
    name      = "web"
    namespace = kubernetes_namespace.main.id
    labels    = local.labels
  }
  spec {
    max_replicas                      = 3
    target_cpu_utilization_percentage = 50
    scale_target_ref {
      api_version = "apps/v1"
      kind        = "Deployment"
      name        = "web"
    }
  }
}

resource "kubernetes_horizontal_pod_autoscaler_v2" "worker" {
  metadata {
    name      = "worker"
    namespace = kubernetes_namespace.main.id
    labels    = local.labels
  }
  spec {
    max_replicas = 3
    scale_target_ref {
      api_version = "apps/v1"
      kind        = "Deployment"
      name        = "worker"
    }
    metric {
      type = "Resource"
      resource {
        name = "memory"
        target {
          type          = "AverageValue"
          average_value = "1Gi"
        }
      }
    }
  }
}

resource "kubernetes_role_v1" "reader" {
  metadata {
    name      = "reader"
    namespace = kubernetes_namespace.main.id
  }
  rule {
    api_groups = [""]
    resources  = ["pods", "services", "configmaps"]
    verbs      = ["watch", "get", "list"]
  }
}

resource "kubernetes_labels" "patched" {
  api_version = "v1"
  kind        = "ConfigMap"
  metadata {
    name      = "patched"
    namespace = "NS"
  }
  labels = local.labels
}

resource "kubernetes_config_map_v1_data" "patched" {
  field_manager = "data"
  metadata {
    name      = "patched"
    namespace = "NS"
  }
  data = local.labels
}

resource "kubernetes_env" "patched" {
  api_version = "apps/v1"
  kind        = "Deployment"
  container   = "patched"
  metadata {
    name      = "patched"
    namespace = "NS"
  }
  dynamic "env" {
    for_each = local.labels
    content {
      name  = env.key
      value = env.value
    }
  }
}

resource "terraform_data" "note" {
  input            = { a = [1, "two"] }
  triggers_replace = [var.password]
}

output "names" {
  value = kubernetes_config_map_v1.counted[*].metadata[0].name
}

output "verbs" {
  value = [for verb in kubernetes_role_v1.reader.rule[0].verbs : verb]
}

output "addresses" {
  value = { for key, app in module.app : key => app.address }
}

output "whole" {
  value = [kubernetes_role_v1.reader, kubernetes_namespace.main.metadata]
}

output "note" {
  value = terraform_data.note.output
}

output "password" {
  value     = length(var.password)
  sensitive = true
}
