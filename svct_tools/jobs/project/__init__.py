"""`svct project`."""
