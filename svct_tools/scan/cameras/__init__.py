"""A rig of fixed cameras, each with its own geometry and gain."""
