metadata {
  name        = var.name
  namespace   = var.namespace
  labels      = var.labels
  annotations = var.annotations
}
