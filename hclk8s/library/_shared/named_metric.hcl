metric {
  name = m.value.name
  dynamic "selector" {
    for_each = m.value.selector[*]
    content {
      match_labels = selector.value
    }
  }
}
# include metric_target
