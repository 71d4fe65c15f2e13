"""Finding, downloading and verifying plugins."""
