"""What is estimated once the geometry is known."""
