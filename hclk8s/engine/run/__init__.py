"""What every walk over a configuration needs."""
