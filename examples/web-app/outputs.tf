output "url" {
  description = "Where other pods reach the app."
  value       = "http://${kubernetes_service_v1.web.metadata[0].name}.${local.namespace}.svc"
}

output "cluster_ip" {
  description = "The Service's address, known only after apply."
  value       = kubernetes_service_v1.web.spec[0].cluster_ip
}
