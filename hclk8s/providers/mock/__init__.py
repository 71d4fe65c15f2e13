"""Stand-ins for providers, in a rehearsal or a test."""
