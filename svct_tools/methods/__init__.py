"""The ways to reconstruct. Each declares itself in a file that loads without torch."""
