"""Terraform's provider plugins: installing them, running them, and speaking their protocol."""
