terraform {
  required_version = ">= 0.13.1"
  required_providers {
    kubernetes = {
      source  = "hashicorp/kubernetes"
      version = ">= 2.10"
    }
  }
}

provider "kubernetes" {}

provider "kubernetes" {
  alias = "admin"
}

variable "namespace" {
  type = string
}

variable "tag" {
  default = 1.25
}

variable "database_password" {
  default   = "correct horse"
  sensitive = true
}

locals {
  apps = yamldecode(file("${path.module}/apps.yaml"))
  documents = merge([
    for name in fileset(path.module, "manifests/*.yaml") : {
      for document in [
        for text in split("\n---\n", templatefile("${path.module}/${name}", { namespace = var.namespace })) :
        yamldecode(text) if trimspace(replace(text, "/(?m)^#.*$/", "")) != ""
      ] : lower("${document.kind}/${document.metadata.name}") => document
    }
  ]...)
}

module "tenant" {
  source    = "./modules/tenant"
  providers = { kubernetes.admin = kubernetes.admin }

  namespace = var.namespace
  quota     = { pods = 50, "requests.cpu" = 8.5 }
  roles = {
    reader = { rules = [{ resources = ["pods", "pods/log"] }], groups = ["dev", "ops", "dev"] }
    deployer = {
      rules    = [{ api_groups = ["apps"], resources = ["deployments"], verbs = ["get", "patch"], names = ["web"] }]
      accounts = ["ci"]
    }
  }
  allow = [{ port = 80 }, { port = "metrics", cidr = "10.0.0.0/8", except = ["10.1.0.0/16"] }]
}

module "label" {
  source = "git::REPOSITORY//label?ref=v1"

  name       = "Shop Front"
  stage      = "prod"
  attributes = ["a", "", "a", 2]
  tags       = { CostCentre = 42 }
}

module "app" {
  source     = "./modules/app"
  for_each   = { for name, app in local.apps : name => app if try(app.enabled, true) }
  depends_on = [module.tenant]

  name      = each.key
  namespace = module.tenant.namespace
  image     = "registry.invalid/${each.key}:${var.tag}"
  settings  = each.value
  labels    = module.label.labels
  secrets   = each.key == "web" ? { DB_PASSWORD = var.database_password } : {}
}

resource "kubernetes_manifest" "extra" {
  for_each = local.documents
  manifest = each.value
}

output "endpoints" {
  value = { for name, app in module.app : name => app.endpoints }
}

output "summary" {
  value = {
    id         = module.label.id
    checksums  = values(module.app)[*].checksum
    containers = flatten(values(module.app)[*].containers)
    roles      = module.tenant.roles
    extras     = [for each in kubernetes_manifest.extra : each.manifest.metadata.name]
    ready      = [for app in module.app : app.facts]
  }
}
