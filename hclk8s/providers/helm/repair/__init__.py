"""Putting a release's objects right where Helm would not, or need not run."""
