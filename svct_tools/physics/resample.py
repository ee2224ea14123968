"""Move sinograms and images between grids that cover the same field of view."""

from torch import Tensor
from torch.nn.functional import interpolate

from svct_tools.physics.geometry import Geometry


def resize(planes: Tensor, rows: int, columns: int, mode: str = "bicubic") -> Tensor:
    """(B, H, W) -> (B, rows, columns)."""
    if planes.shape[1:] == (rows, columns):
        return planes
    return interpolate(planes[:, None], (rows, columns), mode=mode, antialias=True)[:, 0]


def resized_geometry(geometry: Geometry, size: int) -> Geometry:
    """For a geometry with as many detectors as pixels."""
    center = (geometry.center + 0.5) * size / geometry.size - 0.5
    return Geometry(size, geometry.angles, size, center)


def resize_sinograms(y: Tensor, size: int) -> Tensor:
    """Lengths are in pixels, so line integrals grow with the number of detectors."""
    return resize(y, y.shape[1], size) * (size / y.shape[2])


def noise_gain(detectors: int, size: int) -> float:
    """What `resize_sinograms` multiplies independent noise by, counted per new detector."""
    return (size / detectors) ** 1.5
