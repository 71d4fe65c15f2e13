"""What a rehearsal puts in the sandbox for what a folder expects to find in a real cluster."""
