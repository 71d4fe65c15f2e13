output "backend" {
  description = "The Service and its main port, for an ingress's `backend`. It is null without them."
  value = one([for service in $SERVICES : { service = service.metadata[0].name, port = $PORTS["main"].port } if var.port != null])
}

output "host" {
  description = "The Service's DNS name inside the cluster. It is null without a Service."
  value = one([for service in $SERVICES : "${service.metadata[0].name}.${var.namespace}.svc"])
}
