"""Versions 5 and 6 of the plugin protocol."""
