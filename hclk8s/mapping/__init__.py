"""Schemas, and blocks to API objects in both directions."""
