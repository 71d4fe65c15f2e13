dynamic "$KIND" {
  for_each = [for kind, hook in c.value.hooks : hook if kind == "$KIND"]
  iterator = hook
  content {
    dynamic "http_get" {
      for_each = hook.value.path[*]
      content {
        path = http_get.value
        port = hook.value.port
      }
    }
    dynamic "exec" {
      for_each = hook.value.command == null ? [] : [1]
      content {
        command = hook.value.command
      }
    }
  }
}
