"""Objects as state and saved plans hold them."""
