"""Reaching clusters and reading from them."""
