"""Whether pods will start, on the cluster as the plan will leave it."""
