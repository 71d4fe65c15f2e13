# A Role and its binding: rights inside one namespace.

locals {
  kind      = "Role"
  role_name = var.existing != null ? var.existing : kubernetes_role_v1.this[0].metadata[0].name
}

resource "kubernetes_role_v1" "this" {
  count = var.existing == null ? 1 : 0

  # BEGIN generated from _shared/metadata.hcl
  metadata {
    name        = var.name
    namespace   = var.namespace
    labels      = var.labels
    annotations = var.annotations
  }
  # END generated

  dynamic "rule" {
    for_each = local.rules
    content {
      verbs          = rule.value.verbs
      api_groups     = rule.value.api_groups
      resources      = rule.value.resources
      resource_names = rule.value.names
    }
  }
}

resource "kubernetes_role_binding_v1" "this" {
  count = length(var.subjects) > 0 ? 1 : 0

  # BEGIN generated from _shared/metadata.hcl
  metadata {
    name        = var.name
    namespace   = var.namespace
    labels      = var.labels
    annotations = var.annotations
  }
  # END generated

  # BEGIN generated from _shared/binding.hcl
  role_ref {
    api_group = "rbac.authorization.k8s.io"
    kind      = local.kind
    name      = local.role_name
  }
  dynamic "subject" {
    for_each = var.subjects
    content {
      kind      = subject.value.kind
      name      = subject.value.name
      api_group = subject.value.kind == "ServiceAccount" ? "" : "rbac.authorization.k8s.io"
      namespace = subject.value.kind == "ServiceAccount" ? coalesce(subject.value.namespace, var.namespace) : null
    }
  }
  # END generated
}
