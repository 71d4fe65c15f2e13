"""What a release's change is, and what it does to each object."""
