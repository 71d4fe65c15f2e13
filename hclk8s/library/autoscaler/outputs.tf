# BEGIN generated from _shared/name_output.hcl OBJECT=kubernetes_horizontal_pod_autoscaler_v2.this
output "name" {
  description = "The main object's name. What refers to it is applied after that object."
  value       = kubernetes_horizontal_pod_autoscaler_v2.this.metadata[0].name
}
# END generated
