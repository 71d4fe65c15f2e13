"""Small helpers that any package may use: caches, files, patterns, times and wording."""
