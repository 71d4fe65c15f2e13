# A web app in the provider's own resources: namespace, config, secret, deployment, service and autoscaler.

locals {
  namespace = kubernetes_namespace_v1.app.metadata[0].name
  labels    = { app = "web" }
}

resource "kubernetes_namespace_v1" "app" {
  metadata {
    name = var.namespace
  }
}

resource "kubernetes_config_map_v1" "web" {
  metadata {
    name      = "web"
    namespace = local.namespace
  }
  data = { GREETING = var.greeting }
}

resource "kubernetes_secret_v1" "web" {
  metadata {
    name      = "web"
    namespace = local.namespace
  }
  data = { API_KEY = var.api_key }
}

resource "kubernetes_deployment_v1" "web" {
  metadata {
    name      = "web"
    namespace = local.namespace
  }
  spec {
    # replicas is left out, so that the autoscaler's choice stands.
    selector {
      match_labels = local.labels
    }
    template {
      metadata {
        labels      = local.labels
        annotations = { "checksum/config" = sha256(jsonencode(kubernetes_config_map_v1.web.data)) }
      }
      spec {
        container {
          name  = "web"
          image = var.image
          port {
            name           = "http"
            container_port = 8080
          }
          env_from {
            config_map_ref {
              name = kubernetes_config_map_v1.web.metadata[0].name
            }
          }
          env_from {
            secret_ref {
              name = kubernetes_secret_v1.web.metadata[0].name
            }
          }
          resources {
            requests = { cpu = "100m", memory = "64Mi" }
          }
          readiness_probe {
            http_get {
              path = "/"
              port = "http"
            }
          }
        }
      }
    }
  }
}

resource "kubernetes_service_v1" "web" {
  metadata {
    name      = "web"
    namespace = local.namespace
  }
  spec {
    selector = local.labels
    port {
      port        = 80
      target_port = "http"
    }
  }
}

resource "kubernetes_horizontal_pod_autoscaler_v2" "web" {
  metadata {
    name      = "web"
    namespace = local.namespace
  }
  spec {
    min_replicas = var.replicas.min
    max_replicas = var.replicas.max
    scale_target_ref {
      api_version = "apps/v1"
      kind        = "Deployment"
      name        = kubernetes_deployment_v1.web.metadata[0].name
    }
    metric {
      type = "Resource"
      resource {
        name = "cpu"
        target {
          type                = "Utilization"
          average_utilization = 70
        }
      }
    }
  }
}
