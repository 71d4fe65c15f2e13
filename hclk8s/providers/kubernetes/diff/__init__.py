"""Comparing one object with its block and its record. Nothing here makes a request."""
