"""`svct average`: the mean and the RMS of a series over time."""
