"""What svct writes for other programs, and how it knows those files again."""
