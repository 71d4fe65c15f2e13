"""Moving in and out: importing live objects, and taking over from Terraform or handing back to it."""
