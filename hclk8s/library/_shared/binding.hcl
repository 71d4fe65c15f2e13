role_ref {
  api_group = "rbac.authorization.k8s.io"
  kind = local.kind
  name = local.role_name
}
dynamic "subject" {
  for_each = var.subjects
  content {
    kind = subject.value.kind
    name = subject.value.name
    api_group = subject.value.kind == "ServiceAccount" ? "" : "rbac.authorization.k8s.io"
    namespace = subject.value.kind == "ServiceAccount" ? coalesce(subject.value.namespace, var.namespace) : null
  }
}
