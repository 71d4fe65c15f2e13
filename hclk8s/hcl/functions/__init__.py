"""The language's built-in functions, one module for each family."""
