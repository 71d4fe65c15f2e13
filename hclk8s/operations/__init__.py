"""What can be done with a folder. This package chooses the providers and hands them to the engine."""
