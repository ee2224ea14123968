"""How the images of an export are arranged."""

import math


def as_nchw(shape: tuple[int, ...]) -> tuple[int, ...]:
    """An (H, W), (N, H, W) or (N, C, H, W) shape with all four axes."""
    return (*(*shape[:-2], 1, 1)[:2], *shape[-2:])


def png_grid(shape: tuple[int, ...]) -> tuple[int, int]:
    """The rows and columns of items that make a PNG about square."""
    count, channels, _, _ = as_nchw(shape)
    across = min(count, math.ceil(math.sqrt(count / channels)))
    return math.ceil(count / across), across
