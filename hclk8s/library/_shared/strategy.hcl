strategy {
  type = var.strategy.type
  dynamic "rolling_update" {
    for_each = var.strategy.type == "RollingUpdate" ? [1] : []
    content {
      max_surge = var.strategy.max_surge
      max_unavailable = var.strategy.max_unavailable
    }
  }
}
