"""OpenTofu's encryption of states and plans."""
