"""Terraform's blocks: modules, variables, resources and addresses."""
