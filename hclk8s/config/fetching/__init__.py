"""Downloading modules: repositories, archives, buckets and registries. Only `init` imports this."""
