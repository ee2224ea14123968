"""What jobs pass around: arrays, sinograms, comparisons, and the files of priors."""
