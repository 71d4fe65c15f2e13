"""Running the plugin's apply, and making up for its faults."""
