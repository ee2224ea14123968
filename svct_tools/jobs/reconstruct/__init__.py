"""`svct reconstruct`."""
