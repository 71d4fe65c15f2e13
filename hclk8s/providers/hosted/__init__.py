"""Resources that a real plugin runs, with Terraform's semantics."""
