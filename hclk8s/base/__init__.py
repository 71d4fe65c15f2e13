"""Small helpers that any package may use: the cache, files, HTTP, patterns, redaction, times and wording."""
