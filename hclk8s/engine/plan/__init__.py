"""Making a plan. Nothing here writes anything."""
