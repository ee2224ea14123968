"""The curve that undoes beam hardening, for an object of one material.

The object is reconstructed and split into material and air. The length of each ray in the material
is then a function of its measurement, and a cubic y + a y² + b y³ is fitted to that.
"""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from svct_tools.errors import SvctError
from svct_tools.physics.acquisition import Acquisition
from svct_tools.physics.geometry import Geometry
from svct_tools.physics.resample import Regridding, resize
from svct_tools.physics.tv import tv

_GRID, _FINER, _MAX_VIEWS = 128, 4, 60
_ROUNDS = 3
_NOISE = 0.01
"""Of the peak. It covers what the coarse grid cannot show."""
_MAX_MIXED = 0.2
"""Of the pixels away from edges. If more are neither air nor material, there is no one material."""
_MIN_AT_THE_PEAK = 0.93
"""Hardening lowers measurements. A curve that lowers them further is evening out two materials."""
_DEEP = 0.05
"""Of the peak. Rays with less graze an edge, whose place is less certain than their measurement."""


def fit_hardening(sinogram: np.ndarray, geometry: Geometry) -> tuple[float, ...]:
    if sinogram.sum() <= 0:
        raise SvctError("--hardening is for absorption, but this object is negative. Leave it out.")
    chosen = slice(None, None, -(-geometry.views // _MAX_VIEWS))
    whole = Acquisition(replace(geometry, angles=geometry.angles[chosen]))
    regridding = Regridding(whole, min(_GRID, geometry.size))
    A, largest = regridding.target.operator(), float(sinogram.max())
    measured = torch.from_numpy(sinogram[chosen] / largest).float()
    curve = np.polynomial.Polynomial([0, 1])
    for _ in range(_ROUNDS):
        y = regridding.measurements(torch.from_numpy(curve(measured.numpy())).float()[None])
        image = tv(A, y, _NOISE * float(y.max()))
        material, edges, mixed = _split(image)
        y = regridding.measurements(measured[None])[0] / regridding.gain
        deep = y > _DEEP
        # Misplaced edges add to a ray in proportion to how many it crosses.
        terms = torch.stack([y, y**2, y**3, A(edges)[0]])[:, deep].T.double().numpy()
        first, *higher, _ = np.linalg.lstsq(terms, A(material)[0][deep].numpy(), rcond=None)[0]
        curve = np.polynomial.Polynomial([0, 1, *(np.array(higher) / first)])
    hardens = curve(1) > _MIN_AT_THE_PEAK and curve.deriv()(np.linspace(0, 1)).min() > 0
    if not (hardens and mixed < _MAX_MIXED):
        raise SvctError(
            "--hardening auto needs an object of one material, and enough views to show its shape. "
            "Give the coefficients from a scan of such an object, as in --hardening 0.05,0.01."
        )
    return tuple(float(f"{a / largest**n:.4g}") for n, a in enumerate(curve.coef[2:], 1))


def _split(image: Tensor) -> tuple[Tensor, Tensor, float]:
    """Each pixel's share of material, its share of outline, and how much is neither level."""
    level = image.square().sum() / image.sum()
    for _ in range(_ROUNDS):
        level = image[image > level / 2].median()
    solid = (resize(image, _FINER * image.shape[-1]) > level / 2).float()
    outline = functional.max_pool2d(solid, 3, 1, 1) - solid
    material, edges = (functional.avg_pool2d(part, _FINER) for part in (solid, outline))
    inner = (functional.max_pool2d(edges, 3, 1, 1) == 0) & (image > level / 5)
    return material, edges, float(((image[inner] / level - 1).abs() > 1 / 4).float().mean())
