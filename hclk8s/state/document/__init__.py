"""Version 4 of Terraform's state format, with our notes under one more key. `state/README.md` is its reference."""
