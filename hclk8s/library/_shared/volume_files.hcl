default_mode = volume.value.mode
optional = volume.value.optional
dynamic "items" {
  for_each = volume.value.items
  content {
    key = items.key
    path = items.value
  }
}
