locals {
  entries = local.updated ? { a = "changed" } : { a = "1", dropped = "2" }
}

resource "kubernetes_labels" "web" {
  api_version = "v1"
  kind        = "ConfigMap"
  metadata {
    name      = "web"
    namespace = "NS"
  }
  labels        = local.entries
  field_manager = "labels"
}

resource "kubernetes_annotations" "web" {
  api_version = "apps/v1"
  kind        = "Deployment"
  metadata {
    name      = "web"
    namespace = "NS"
  }
  annotations          = local.entries
  template_annotations = local.entries
  field_manager        = "annotations"
  force                = true
}

resource "kubernetes_config_map_v1_data" "web" {
  metadata {
    name      = "web"
    namespace = "NS"
  }
  data = local.entries
}

resource "kubernetes_secret_v1_data" "web" {
  metadata {
    name      = "web"
    namespace = "NS"
  }
  data = local.entries
}

resource "kubernetes_env" "minimal" {
  api_version    = "apps/v1"
  kind           = "Deployment"
  init_container = "prepare"
  field_manager  = "init"
  metadata {
    name      = "web"
    namespace = "NS"
  }
  env {
    name  = "A"
    value = local.entries.a
  }
}

resource "kubernetes_env" "rich" {
  api_version = "apps/v1"
  kind        = "Deployment"
  container   = "app"
  metadata {
    name      = "web"
    namespace = "NS"
  }
  dynamic "env" {
    for_each = local.entries
    content {
      name  = env.key
      value = env.value
    }
  }
  env {
    name = "FROM_SECRET"
    value_from {
      secret_key_ref {
        name = "web"
        key  = "theirs"
      }
    }
  }
}

resource "kubernetes_node_taint" "web" {
  metadata {
    name = "NS"
  }
  force = true
  taint {
    key    = "a"
    value  = local.entries.a
    effect = "NoSchedule"
  }
}

output "ids" {
  value = [
    kubernetes_labels.web.id,
    kubernetes_annotations.web.id,
    kubernetes_config_map_v1_data.web.id,
    kubernetes_secret_v1_data.web.id,
    kubernetes_env.rich.id,
  ]
}
