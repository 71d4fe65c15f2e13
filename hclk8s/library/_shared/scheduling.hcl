dynamic "affinity" {
  for_each = local.has_affinity ? [1] : []
  content {
    dynamic "node_affinity" {
      for_each = length(var.scheduling.nodes) > 0 ? [1] : []
      content {
        dynamic "required_during_scheduling_ignored_during_execution" {
          for_each = length(local.required_nodes) > 0 ? [1] : []
          content {
            # One term, since a node must pass every rule and separate terms are alternatives.
            node_selector_term {
              dynamic "match_expressions" {
                for_each = local.required_nodes
                iterator = rule
                content {
                  key = rule.value.key
                  operator = rule.value.operator
                  values = rule.value.values
                }
              }
            }
          }
        }
        dynamic "preferred_during_scheduling_ignored_during_execution" {
          for_each = [for rule in var.scheduling.nodes : rule if rule.weight != null]
          iterator = rule
          content {
            weight = rule.value.weight
            preference {
              match_expressions {
                key = rule.value.key
                operator = rule.value.operator
                values = rule.value.values
              }
            }
          }
        }
      }
    }
    # include neighbours BLOCK=pod_affinity RULES=near
    # include neighbours BLOCK=pod_anti_affinity RULES=apart
  }
}

dynamic "topology_spread_constraint" {
  for_each = var.scheduling.spread
  iterator = rule
  content {
    topology_key = rule.value.topology
    max_skew = rule.value.max_skew
    when_unsatisfiable = rule.value.required ? "DoNotSchedule" : "ScheduleAnyway"
    label_selector {
      match_labels = local.selector
    }
  }
}

dynamic "toleration" {
  for_each = var.scheduling.tolerations
  content {
    key = toleration.value.key
    operator = toleration.value.value == null ? "Exists" : "Equal"
    value = toleration.value.value
    effect = toleration.value.effect
    toleration_seconds = toleration.value.seconds
  }
}
