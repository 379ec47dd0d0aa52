"""Each distance, defined once."""
