"""States of format versions 1 and 2, which lay beside Terraform's, and their migration."""
