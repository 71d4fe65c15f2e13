"""Questions about a configuration: console, explain and render."""
