"""`svct show`."""
