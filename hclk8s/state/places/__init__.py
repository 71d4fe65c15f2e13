"""Which backend and workspace a folder uses, and moving a state between them."""
