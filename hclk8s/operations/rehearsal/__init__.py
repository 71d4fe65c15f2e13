"""What `--sandbox` puts in place of all that a folder needs outside the cluster."""
