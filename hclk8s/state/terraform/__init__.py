"""Reading Terraform's own files. They are never changed."""
