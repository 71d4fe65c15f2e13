"""Resources that Terraform still manages, whose values are read from Terraform's state."""
