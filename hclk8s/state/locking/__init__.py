"""Holding a backend's lock."""
