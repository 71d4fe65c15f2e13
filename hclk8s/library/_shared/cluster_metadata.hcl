metadata {
  name = var.name
  labels = var.labels
  annotations = var.annotations
}
