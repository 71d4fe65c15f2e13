# One module of your own, called once for each team.

variable "teams" {
  description = "The teams, by name."
  type = map(object({
    quota  = optional(map(string))
    groups = optional(set(string))
  }))
  default = {
    payments = { quota = { pods = 50, "requests.cpu" = 8 }, groups = ["payments", "on-call"] }
    search   = {}
  }
}

module "team" {
  source   = "./modules/team"
  for_each = var.teams

  name   = each.key
  quota  = each.value.quota
  groups = each.value.groups
}

output "namespaces" {
  description = "Each team's namespace."
  value       = { for name, team in module.team : name => team.namespace }
}
