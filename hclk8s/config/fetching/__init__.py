"""Downloading modules: git, archives over HTTP, and registries. Only `init` imports this."""
