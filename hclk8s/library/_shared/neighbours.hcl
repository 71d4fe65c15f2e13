dynamic "$BLOCK" {
  for_each = length(var.scheduling.$RULES) > 0 ? [1] : []
  content {
    dynamic "required_during_scheduling_ignored_during_execution" {
      for_each = [for rule in var.scheduling.$RULES : rule if rule.weight == null]
      iterator = rule
      content {
        # include neighbour_term
      }
    }
    dynamic "preferred_during_scheduling_ignored_during_execution" {
      for_each = [for rule in var.scheduling.$RULES : rule if rule.weight != null]
      iterator = rule
      content {
        weight = rule.value.weight
        pod_affinity_term {
          # include neighbour_term
        }
      }
    }
  }
}
