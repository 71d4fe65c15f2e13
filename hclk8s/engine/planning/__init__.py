"""Making a plan. Nothing here writes to a cluster or to state."""
