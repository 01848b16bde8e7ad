"""From scores to events, with NumPy only."""
