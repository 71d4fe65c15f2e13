dynamic "${KIND}_probe" {
  for_each = [for kind, probe in c.value.probes : probe if kind == "$KIND"]
  iterator = probe
  content {
    initial_delay_seconds = probe.value.initial_delay_seconds
    period_seconds = probe.value.period_seconds
    timeout_seconds = probe.value.timeout_seconds
    success_threshold = probe.value.success_threshold
    failure_threshold = probe.value.failure_threshold
    dynamic "http_get" {
      for_each = probe.value.path[*]
      content {
        path = http_get.value
        port = probe.value.port
        scheme = probe.value.scheme
        dynamic "http_header" {
          for_each = probe.value.headers
          content {
            name = http_header.key
            value = http_header.value
          }
        }
      }
    }
    dynamic "exec" {
      for_each = probe.value.command == null ? [] : [1]
      content {
        command = probe.value.command
      }
    }
    dynamic "grpc" {
      for_each = probe.value.grpc ? [1] : []
      content {
        port = probe.value.port
      }
    }
    dynamic "tcp_socket" {
      for_each = probe.value.path == null && probe.value.command == null && !probe.value.grpc ? [1] : []
      content {
        port = probe.value.port
      }
    }
  }
}
