"""The stored form of a state, in each version."""
