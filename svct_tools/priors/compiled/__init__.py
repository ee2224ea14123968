"""The layers of the small U-Net in C, for CPUs that have no bfloat16."""
