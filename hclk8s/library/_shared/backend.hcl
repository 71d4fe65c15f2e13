dynamic "service" {
  for_each = $BACKEND.service[*]
  content {
    name = service.value
    port {
      number = can(tonumber($BACKEND.port)) ? $BACKEND.port : null
      name = can(tonumber($BACKEND.port)) ? null : $BACKEND.port
    }
  }
}
dynamic "resource" {
  for_each = $BACKEND.resource[*]
  content {
    api_group = resource.value.api_group
    kind = resource.value.kind
    name = resource.value.name
  }
}
