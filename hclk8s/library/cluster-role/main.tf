# A ClusterRole and its binding, for the whole cluster or in one namespace.

locals {
  kind      = "ClusterRole"
  role_name = var.existing != null ? var.existing : kubernetes_cluster_role_v1.this[0].metadata[0].name

  # A role's name can hold what a label's value cannot, such as a colon.
  selector = { "hclk8s/cluster-role" = can(regex("^[a-zA-Z0-9]([-._a-zA-Z0-9]{0,61}[a-zA-Z0-9])?$", var.name)) ? var.name : sha1(var.name) }
}

resource "kubernetes_cluster_role_v1" "this" {
  count = var.existing == null ? 1 : 0

  metadata {
    name        = var.name
    labels      = merge(var.labels, local.selector)
    annotations = var.annotations
  }

  dynamic "rule" {
    for_each = local.rules
    content {
      verbs             = rule.value.verbs
      api_groups        = rule.value.api_groups
      resources         = rule.value.resources
      resource_names    = rule.value.names
      non_resource_urls = rule.value.non_resource_urls
    }
  }

  dynamic "aggregation_rule" {
    for_each = length(var.aggregate) > 0 ? [1] : []
    content {
      dynamic "cluster_role_selectors" {
        for_each = var.aggregate
        content {
          match_labels = cluster_role_selectors.value
        }
      }
    }
  }
}

resource "kubernetes_cluster_role_binding_v1" "this" {
  count = length(var.subjects) > 0 && var.namespace == null ? 1 : 0

  # BEGIN generated from _shared/cluster_metadata.hcl
  metadata {
    name        = var.name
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

resource "kubernetes_role_binding_v1" "this" {
  count = length(var.subjects) > 0 && var.namespace != null ? 1 : 0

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
