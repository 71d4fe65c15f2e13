# BEGIN generated from _shared/name_output.hcl OBJECT=kubernetes_persistent_volume_v1.this
output "name" {
  description = "The main object's name. What refers to it is applied after that object."
  value       = kubernetes_persistent_volume_v1.this.metadata[0].name
}
# END generated

output "volume" {
  description = "All that a claim must ask for to bind this volume, for a volume-claim's `volume`."
  value = {
    name          = kubernetes_persistent_volume_v1.this.metadata[0].name
    size          = var.size
    storage_class = var.storage_class
    access_modes  = var.access_modes
    volume_mode   = var.volume_mode
  }
}
