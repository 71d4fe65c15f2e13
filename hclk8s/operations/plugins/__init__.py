"""The commands about a folder's plugins."""
