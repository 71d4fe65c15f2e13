# BEGIN generated from _shared/name_output.hcl OBJECT=kubernetes_config_map_v1.this
output "name" {
  description = "The main object's name. What refers to it is applied after that object."
  value       = kubernetes_config_map_v1.this.metadata[0].name
}
# END generated

output "checksum" {
  description = "A digest of the data, for a workload's `checksums`."
  value       = sha256(jsonencode([local.data, local.binary_data]))

  # New pods must not start before the new data is there.
  depends_on = [kubernetes_config_map_v1.this]
}
