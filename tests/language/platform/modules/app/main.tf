variable "name" {}
variable "namespace" {}
variable "image" {}
variable "labels" { type = map(string) }

variable "secrets" {
  type      = map(string)
  sensitive = true
}

variable "settings" {
  type = object({
    replicas    = optional(number, 1)
    ports       = optional(any, [])
    env         = optional(map(string), {})
    hosts       = optional(set(string), [])
    upstreams   = optional(any)
    schedule    = optional(string)
    log_level   = optional(string)
    autoscaling = optional(object({ min = optional(number, 1), max = number, cpu = optional(string) }))
  })
}

locals {
  metadata   = { name = var.name, namespace = var.namespace }
  has_secret = nonsensitive(length(var.secrets) > 0)
  checksum   = sha256(jsonencode(kubernetes_config_map.this.data))
}

resource "kubernetes_config_map" "this" {
  dynamic "metadata" {
    for_each = [local.metadata]
    content {
      name      = metadata.value.name
      namespace = metadata.value.namespace
    }
  }

  data = {
    "site.conf"     = templatefile("${path.module}/templates/site.conf.tftpl", var.settings)
    "settings.yaml" = yamlencode(var.settings)
    "logging.json"  = jsonencode({ level = var.settings.log_level != null ? var.settings.log_level : 3 })
    "app.env"       = <<-EOT
      %{for name, value in var.settings.env~}
      ${name}=${format("%q", value)}
      %{endfor~}
        HALF=${var.settings.replicas / 2}
    EOT
  }
}

resource "kubernetes_secret" "this" {
  count = local.has_secret ? 1 : 0

  metadata {
    name      = var.name
    namespace = var.namespace
  }
  data = merge(var.secrets, { URL = "postgres://app:${urlencode(var.secrets.DB_PASSWORD)}@db" })
}

module "workload" {
  source = "../workload"

  name                 = var.name
  namespace            = var.namespace
  image                = var.image
  labels               = var.labels
  replicas             = var.settings.autoscaling == null ? var.settings.replicas : null
  env                  = var.settings.env
  ports                = var.settings.ports
  template_annotations = { "checksum/config" = local.checksum, "prometheus.io/scrape" = true }
  env_secret           = [for name in nonsensitive(keys(var.secrets)) : { name = name, secret = kubernetes_secret.this[0].metadata[0].name }]
  volume_config_map    = [{ volume_name = "config", name = kubernetes_config_map.this.metadata[0].name, mode = "0440", items = keys(kubernetes_config_map.this.data) }]
  volume_mount         = [{ volume_name = "config", mount_path = "/etc/app", read_only = "true" }, { volume_name = "scratch", mount_path = "/tmp" }]
  sidecars             = length(var.settings.hosts) > 0 ? { proxy = { image = "registry.invalid/proxy", port = "15001", args = ["-v", 2] } } : {}
  liveness_probe       = [for port in slice(var.settings.ports, 0, min(1, length(var.settings.ports))) : { period_seconds = "20", http_get = { port = port.name, headers = { X-Probe = 1 } } }]
}

module "service" {
  source = "../service"
  count  = length(var.settings.ports) > 0 ? 1 : 0

  name      = var.name
  namespace = var.namespace
  selector  = module.workload.selector
  ports     = var.settings.ports
}

resource "kubernetes_ingress_v1" "this" {
  for_each = { for service in module.service : "public" => service }

  metadata {
    name      = "${var.name}-${each.key}"
    namespace = var.namespace
  }
  spec {
    dynamic "rule" {
      for_each = var.settings.hosts
      content {
        host = rule.value
        http {
          dynamic "path" {
            for_each = each.value.ports
            content {
              path = "/${path.key}"
              backend {
                service {
                  name = each.value.name
                  port {
                    number = path.value
                  }
                }
              }
            }
          }
        }
      }
    }
    tls {
      hosts = var.settings.hosts
    }
  }
}

resource "kubernetes_horizontal_pod_autoscaler_v2" "this" {
  count = length(var.settings.autoscaling[*])

  metadata {
    name      = var.name
    namespace = var.namespace
  }
  spec {
    min_replicas = var.settings.autoscaling.min
    max_replicas = var.settings.autoscaling.max
    scale_target_ref {
      api_version = "apps/v1"
      kind        = "Deployment"
      name        = split("/", module.workload.deployment.id)[1]
    }
    metric {
      type = "Resource"
      resource {
        name = "cpu"
        target {
          type                = "Utilization"
          average_utilization = var.settings.autoscaling.cpu
        }
      }
    }
  }
}

resource "kubernetes_cron_job_v1" "this" {
  for_each = toset(compact([var.settings.schedule]))

  metadata {
    name      = "${var.name}-${substr(sha1(each.key), 0, 6)}"
    namespace = var.namespace
  }
  spec {
    schedule = each.value
    suspend  = "true"
    job_template {
      metadata {}
      spec {
        template {
          metadata {}
          spec {
            dynamic "container" {
              for_each = module.workload.deployment.spec[0].template[0].spec[0].container
              content {
                name  = container.value.name
                image = container.value.image
                dynamic "env" {
                  for_each = [for env in container.value.env : env if length(env.value_from) == 0]
                  content {
                    name  = env.value.name
                    value = env.value.value
                  }
                }
              }
            }
          }
        }
      }
    }
  }
}

output "endpoints" {
  value = flatten([for service in module.service : formatlist("%s:%d", service.name, values(service.ports))])
}

output "checksum" {
  value = local.checksum
}

output "containers" {
  value = [for each in module.workload.deployment.spec[0].template[0].spec[0].container : "${each.name}=${each.image}"]
}

output "facts" {
  value = {
    replicas  = module.workload.deployment.spec[0].replicas
    history   = module.workload.deployment.spec[0].revision_history_limit
    hosts     = try(kubernetes_ingress_v1.this["public"].spec[0].rule[*].host, [])
    secret    = one(kubernetes_secret.this[*].type)
    scheduled = length(kubernetes_cron_job_v1.this) > 0
  }
}
