output "selector" {
  description = "The labels that pick out this workload's pods, for a network policy or `scheduling`."
  value       = local.selector
}

output "subject" {
  description = "The pods' service account, for a role's `subjects`. It is null without `service_account`, since a grant to the default account would reach other pods too."
  value       = var.service_account == null ? null : { kind = "ServiceAccount", name = var.service_account, namespace = var.namespace }
}
