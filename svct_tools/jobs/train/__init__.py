"""`svct train`."""
