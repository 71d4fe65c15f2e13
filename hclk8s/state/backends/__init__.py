"""The places where a state can be kept, and their locks."""
