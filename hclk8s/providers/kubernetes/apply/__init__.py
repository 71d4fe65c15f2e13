"""Writing and deleting objects."""
