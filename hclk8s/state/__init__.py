"""A workspace's one state: Terraform's document, in Terraform's place, under Terraform's lock."""
