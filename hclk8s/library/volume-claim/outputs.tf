# BEGIN generated from _shared/name_output.hcl OBJECT=kubernetes_persistent_volume_claim_v1.this
output "name" {
  description = "The main object's name. What refers to it is applied after that object."
  value       = kubernetes_persistent_volume_claim_v1.this.metadata[0].name
}
# END generated
