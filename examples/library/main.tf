# A small shop from the built-in modules: a site, its settings, and a database that only the site can reach.

resource "kubernetes_namespace_v1" "shop" {
  metadata {
    name   = "shop"
    labels = { "pod-security.kubernetes.io/enforce" = "restricted" }
  }
}

locals {
  namespace = kubernetes_namespace_v1.shop.metadata[0].name
}

module "settings" {
  source    = "hclk8s/config-map"
  name      = "settings"
  namespace = local.namespace
  data      = { CURRENCY = "EUR", DATABASE_HOST = module.db.host }
}

module "web" {
  source      = "hclk8s/deployment"
  name        = "web"
  namespace   = local.namespace
  image       = "web:1"
  port        = 8080
  env_from    = [{ config_map = module.settings.name }]
  checksums   = [module.settings.checksum]
  ingress     = { host = "shop.example.test" }
  autoscaling = { min = 2, max = 5, cpu = 70 }
}

module "db" {
  source    = "hclk8s/stateful-set"
  name      = "db"
  namespace = local.namespace
  image     = "db:1"
  port      = 5432
  claims    = { data = { size = "1Gi" } }
  mounts    = { "/data" = { volume = "data" } }
}

module "db_traffic" {
  source     = "hclk8s/network-policy"
  name       = "db"
  namespace  = local.namespace
  selector   = module.db.selector
  allow_from = [{ selector = module.web.selector, ports = [5432] }]
}
