"""The graph of blocks, and the value of everything that is not a resource."""
