from svct_tools.physics.region import Region as Frame

__all__ = ["Frame"]
