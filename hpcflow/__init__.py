"""Find where a flow loses stability."""
