"""The implementations of `engine.provider.Provider`."""
