"""Other people's images, for `svct import`."""
