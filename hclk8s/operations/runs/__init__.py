"""What plan and apply need besides the engine: the choice of providers, and saved plans."""
