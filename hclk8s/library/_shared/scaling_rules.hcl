$DIRECTION {
  stabilization_window_seconds = var.$DIRECTION.window_seconds
  select_policy = var.$DIRECTION.select
  dynamic "policy" {
    for_each = var.$DIRECTION.policies
    content {
      type = policy.value.pods != null ? "Pods" : "Percent"
      value = coalesce(policy.value.pods, policy.value.percent)
      period_seconds = policy.value.period_seconds
    }
  }
}
