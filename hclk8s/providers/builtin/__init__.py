"""`terraform_data` and `null_resource`, which exist only in state."""
