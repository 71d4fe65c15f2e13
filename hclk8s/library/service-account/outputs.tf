# BEGIN generated from _shared/name_output.hcl OBJECT=kubernetes_service_account_v1.this
output "name" {
  description = "The main object's name. What refers to it is applied after that object."
  value       = kubernetes_service_account_v1.this.metadata[0].name
}
# END generated

output "subject" {
  description = "The account, for a role's `subjects`."
  value       = { kind = "ServiceAccount", name = kubernetes_service_account_v1.this.metadata[0].name, namespace = var.namespace }
}
