"""Commands, prompts, progress, and how plans and errors look."""
