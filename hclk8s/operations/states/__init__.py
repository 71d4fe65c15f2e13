"""Reading and editing a state."""
