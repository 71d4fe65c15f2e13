"""Checks that need the whole plan in view."""
