terraform {
  required_providers {
    kubernetes = {
      source                = "hashicorp/kubernetes"
      configuration_aliases = [kubernetes.admin]
    }
  }
}

variable "namespace" {
  type     = string
  nullable = false

  validation {
    condition     = can(regex("^[a-z0-9]([-a-z0-9]*[a-z0-9])?$", var.namespace))
    error_message = "The namespace must be a DNS label."
  }
}

variable "create_namespace" {
  default = "false"
}

variable "quota" {
  type    = map(string)
  default = null
}

variable "limits" {
  type    = list(object({ type = optional(string, "Container"), default = optional(map(string)), max = optional(map(any)) }))
  default = [{ default = { cpu = "0.5", memory = "1024Mi" } }, { type = "Pod", max = { cpu = 4 } }]
}

variable "roles" {
  type = map(object({
    rules = list(object({
      api_groups = optional(list(string), [""])
      resources  = set(string)
      verbs      = optional(list(string), ["get", "list"])
      names      = optional(list(string))
    }))
    groups   = optional(set(string), [])
    accounts = optional(list(string))
  }))
}

variable "allow" {
  type = list(object({ port = string, protocol = optional(string), cidr = optional(string), except = optional(list(string)) }))
}

locals {
  namespace = element(concat(kubernetes_namespace.this.*.id, data.kubernetes_namespace.this.*.metadata.0.name, [""]), 0)
  accounts  = toset(flatten([for role in var.roles : coalesce(role.accounts, [])]))
}

resource "kubernetes_namespace" "this" {
  provider = kubernetes.admin
  count    = var.create_namespace ? 1 : 0

  metadata {
    name = var.namespace
  }
}

data "kubernetes_namespace" "this" {
  count = var.create_namespace ? 0 : 1

  metadata {
    name = var.namespace
  }
}

resource "kubernetes_resource_quota" "this" {
  provider = kubernetes.admin
  count    = var.quota == null ? 0 : signum(length(var.quota))

  metadata {
    name      = "quota"
    namespace = local.namespace
  }
  spec {
    hard = var.quota
  }
}

resource "kubernetes_limit_range" "this" {
  metadata {
    name      = "limits"
    namespace = local.namespace
  }
  spec {
    dynamic "limit" {
      for_each = var.limits
      content {
        type    = limit.value.type
        default = limit.value.default
        max     = limit.value["max"]
      }
    }
  }
}

resource "kubernetes_service_account_v1" "this" {
  for_each                        = local.accounts
  automount_service_account_token = "false"

  metadata {
    name        = each.value
    namespace   = local.namespace
    annotations = each.key == "ci" ? { "example.invalid/retries" = 3, skipped = null } : null
  }
}

resource "kubernetes_role_v1" "this" {
  for_each = var.roles

  metadata {
    name      = each.key
    namespace = local.namespace
  }
  dynamic "rule" {
    for_each = each.value.rules
    iterator = r
    content {
      api_groups     = r.value.api_groups
      resources      = r.value.resources
      verbs          = r.value.verbs
      resource_names = try(r.value.names, null)
    }
  }
}

resource "kubernetes_role_binding_v1" "this" {
  for_each = kubernetes_role_v1.this

  metadata {
    name      = each.value.metadata[0].name
    namespace = each.value.metadata.0.namespace
  }
  role_ref {
    api_group = "rbac.authorization.k8s.io"
    kind      = "Role"
    name      = one(each.value.metadata[*].name)
  }
  dynamic "subject" {
    for_each = var.roles[each.key].groups
    content {
      kind      = "Group"
      name      = subject.key
      api_group = "rbac.authorization.k8s.io"
    }
  }
  dynamic "subject" {
    for_each = var.roles[each.key].accounts == null ? [] : var.roles[each.key].accounts
    content {
      kind      = "ServiceAccount"
      name      = kubernetes_service_account_v1.this[subject.value].metadata[0].name
      namespace = local.namespace
    }
  }
}

resource "kubernetes_network_policy" "this" {
  metadata {
    name      = "allow"
    namespace = local.namespace
  }
  spec {
    pod_selector {}
    policy_types = compact(["Ingress", length(var.allow) > 5 ? "Egress" : ""])

    dynamic "ingress" {
      for_each = { for index, rule in var.allow : format("%02d", index) => rule }
      content {
        ports {
          port     = ingress.value.port
          protocol = ingress.value.protocol
        }
        dynamic "from" {
          for_each = ingress.value.cidr[*]
          content {
            ip_block {
              cidr   = from.value
              except = ingress.value.except
            }
          }
        }
      }
    }
  }
}

output "namespace" {
  value      = local.namespace
  depends_on = [kubernetes_limit_range.this]
}

output "roles" {
  value = {
    rules    = { for name, role in kubernetes_role_v1.this : name => role.rule[*].verbs }
    subjects = [for binding in values(kubernetes_role_binding_v1.this) : binding.subject.*.name]
    quota    = join("", kubernetes_resource_quota.this[*].spec[0].hard["pods"])
    created  = try(kubernetes_namespace.this[0].metadata[0].uid, null)
  }
}
