precondition {
  condition     = length(local.container_problems) == 0
  error_message = join("\n", distinct(local.container_problems))
}
