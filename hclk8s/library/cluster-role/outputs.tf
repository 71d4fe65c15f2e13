# BEGIN generated from _shared/role_output.hcl BINDINGS="kubernetes_cluster_role_binding_v1.this, kubernetes_role_binding_v1.this"
output "name" {
  description = "The role's name. What refers to it is applied after the role and its binding."
  value       = local.role_name
  depends_on  = [kubernetes_cluster_role_binding_v1.this, kubernetes_role_binding_v1.this]
}
# END generated

output "selector" {
  description = "The label that picks out this role, for another's `aggregate`. It is null for an `existing` role."
  value       = var.existing == null ? local.selector : null
}
