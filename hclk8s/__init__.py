"""Run Terraform configurations for Kubernetes without Terraform."""
