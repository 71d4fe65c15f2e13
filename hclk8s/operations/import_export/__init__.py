"""Importing live objects, taking over from Terraform, and handing back to it."""
