"""Other people's networks as priors."""
