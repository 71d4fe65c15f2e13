"""Where each backend keeps a document and its lock, exactly as Terraform does."""
