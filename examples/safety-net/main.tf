# A misspelt name that the plan catches, and a failed release that undoes itself. After "hclk8s --sandbox apply":
#   hclk8s --sandbox plan -var settings=shop-setings
#   hclk8s sandbox fail-image shop:2
#   hclk8s --sandbox apply -var release=2 -rollback-on-failure

variable "release" {
  default = 1
}

variable "settings" {
  description = "The name of the ConfigMap that the pods read."
  default     = "shop-settings"
}

resource "kubernetes_config_map_v1" "settings" {
  metadata {
    name = "shop-settings"
  }
  data = { SCHEMA = "v${var.release}" }
}

resource "kubernetes_deployment_v1" "shop" {
  metadata {
    name = "shop"
  }
  spec {
    selector {
      match_labels = { app = "shop" }
    }
    template {
      metadata {
        labels = { app = "shop" }
      }
      spec {
        container {
          name  = "shop"
          image = "shop:${var.release}"
          env_from {
            config_map_ref {
              name = var.settings
            }
          }
        }
      }
    }
  }
}
