"""Plans, state and runs for programs, in the JSON formats that Terraform documents."""
