"""A measured sinogram with its angles, flats and darks, from a container."""
