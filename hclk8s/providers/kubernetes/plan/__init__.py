"""ClusterPlanning the change to one object."""
