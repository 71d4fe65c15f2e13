# BEGIN generated from _shared/name_output.hcl OBJECT=kubernetes_deployment_v1.this
output "name" {
  description = "The main object's name. What refers to it is applied after that object."
  value       = kubernetes_deployment_v1.this.metadata[0].name
}
# END generated

output "scale_target" {
  description = "The Deployment, for an autoscaler's `target`."
  value       = { api_version = "apps/v1", kind = "Deployment", name = kubernetes_deployment_v1.this.metadata[0].name }
}

# BEGIN generated from _shared/service_outputs.hcl PORTS=local.service_ports SERVICES=kubernetes_service_v1.this
output "backend" {
  description = "The Service and its main port, for an ingress's `backend`. It is null without them."
  value       = one([for service in kubernetes_service_v1.this : { service = service.metadata[0].name, port = local.service_ports["main"].port } if var.port != null])
}

output "host" {
  description = "The Service's DNS name inside the cluster. It is null without a Service."
  value       = one([for service in kubernetes_service_v1.this : "${service.metadata[0].name}.${var.namespace}.svc"])
}
# END generated

output "load_balancer" {
  description = "The IP address or host name of a `LoadBalancer` Service; otherwise null."
  value = var.service.type != "LoadBalancer" ? null : try(coalesce(
    kubernetes_service_v1.this[0].status[0].load_balancer[0].ingress[0].ip,
    kubernetes_service_v1.this[0].status[0].load_balancer[0].ingress[0].hostname,
  ), null)
}
