"""Where the earlier releases kept a state in each backend, and how they locked it."""
