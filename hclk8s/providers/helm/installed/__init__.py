"""A release as it is: Helm's records of it, its manifests, and its live objects."""
