"""The values that the engine takes and returns."""
