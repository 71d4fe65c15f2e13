# BEGIN generated from _shared/name_output.hcl OBJECT=kubernetes_stateful_set_v1.this
output "name" {
  description = "The main object's name. What refers to it is applied after that object."
  value       = kubernetes_stateful_set_v1.this.metadata[0].name
}
# END generated

output "scale_target" {
  description = "The StatefulSet, for an autoscaler's `target`."
  value       = { api_version = "apps/v1", kind = "StatefulSet", name = kubernetes_stateful_set_v1.this.metadata[0].name }
}

# BEGIN generated from _shared/service_outputs.hcl PORTS=local.main_ports SERVICES=[kubernetes_service_v1.this]
output "backend" {
  description = "The Service and its main port, for an ingress's `backend`. It is null without them."
  value       = one([for service in [kubernetes_service_v1.this] : { service = service.metadata[0].name, port = local.main_ports["main"].port } if var.port != null])
}

output "host" {
  description = "The Service's DNS name inside the cluster. It is null without a Service."
  value       = one([for service in [kubernetes_service_v1.this] : "${service.metadata[0].name}.${var.namespace}.svc"])
}
# END generated
