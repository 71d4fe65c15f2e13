resource "kubernetes_manifest" "minimal" {
  manifest = {
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "manifest", namespace = "NS" }
  }
}

resource "kubernetes_manifest" "rich" {
  computed_fields = ["metadata.annotations"]
  field_manager {
    name            = "team"
    force_conflicts = true
  }
  manifest = {
    apiVersion = "apps/v1"
    kind       = "Deployment"
    metadata   = { name = "manifest", namespace = "NS", labels = { updated = local.updated } }
    spec = {
      replicas        = "2"
      minReadySeconds = local.updated ? null : 5
      selector        = { matchLabels = { app = "manifest" } }
      strategy        = { rollingUpdate = { maxSurge = "2", maxUnavailable = "10%" } }
      template = {
        metadata = { labels = { app = "manifest" } }
        spec = {
          containers = [{
            name      = "app"
            image     = local.updated ? "web:2" : "web:1"
            env       = [{ name = "PORT", value = 80 }]
            ports     = [{ containerPort = 80 }]
            resources = { limits = { cpu = "500m", memory = "1Gi" } }
          }]
          volumes = [{ name = "scratch", emptyDir = {} }]
        }
      }
    }
  }
}

output "read_back" {
  value = {
    replicas  = kubernetes_manifest.rich.object.spec.replicas
    surge     = kubernetes_manifest.rich.object.spec.strategy.rollingUpdate.maxSurge
    defaulted = kubernetes_manifest.rich.object.spec.template.spec.dnsPolicy
    unset     = [kubernetes_manifest.rich.object.spec.paused, kubernetes_manifest.minimal.object.data]
  }
}
