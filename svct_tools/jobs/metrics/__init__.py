"""`svct metrics`."""
