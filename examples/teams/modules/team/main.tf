# A team's namespace, with a quota and the right to work in it.

variable "name" {
  description = "The team's name."
  type        = string

  validation {
    condition     = can(regex("^[a-z]+(-[a-z]+)*$", var.name))
    error_message = "Name the team in lower-case words joined by hyphens."
  }
}

variable "quota" {
  description = "The most that the team may use."
  type        = map(string)
  default     = { pods = 10 }
  nullable    = false
}

variable "groups" {
  description = "The groups that may edit the namespace's objects."
  type        = set(string)
  default     = []
  nullable    = false
}

resource "kubernetes_namespace_v1" "this" {
  metadata {
    name = "team-${var.name}"
  }
}

resource "kubernetes_resource_quota_v1" "this" {
  metadata {
    name      = "team"
    namespace = kubernetes_namespace_v1.this.metadata[0].name
  }
  spec {
    hard = var.quota
  }
}

resource "kubernetes_role_binding_v1" "editors" {
  count = length(var.groups) > 0 ? 1 : 0

  metadata {
    name      = "editors"
    namespace = kubernetes_namespace_v1.this.metadata[0].name
  }
  role_ref {
    api_group = "rbac.authorization.k8s.io"
    kind      = "ClusterRole"
    name      = "edit"
  }
  dynamic "subject" {
    for_each = var.groups
    content {
      kind = "Group"
      name = subject.value
    }
  }
}

output "namespace" {
  description = "The team's namespace."
  value       = kubernetes_namespace_v1.this.metadata[0].name
}
