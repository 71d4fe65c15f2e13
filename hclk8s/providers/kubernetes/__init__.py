"""The native `kubernetes` and `kubectl` providers."""
