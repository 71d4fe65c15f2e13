"""Putting a release back as it was before a failed apply."""
