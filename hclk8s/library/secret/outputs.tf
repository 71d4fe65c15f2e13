# BEGIN generated from _shared/name_output.hcl OBJECT=kubernetes_secret_v1.this
output "name" {
  description = "The main object's name. What refers to it is applied after that object."
  value       = kubernetes_secret_v1.this.metadata[0].name
}
# END generated
