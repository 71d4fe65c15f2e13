output "name" {
  description = "The role's name. What refers to it is applied after the role and its binding."
  value = local.role_name
  depends_on = [$BINDINGS]
}
