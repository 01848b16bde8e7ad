"""Find sound events in recordings."""
