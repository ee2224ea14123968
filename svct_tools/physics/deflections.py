"""Deflections: the derivative of the line integrals along the detector, as schlieren measures it.

A measurement is the line integral at its detector pixel's far edge, less that at its near edge.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from svct_tools.physics.geometry import Geometry
from svct_tools.physics.linear import check_shape
from svct_tools.physics.operator import Operator
from svct_tools.physics.responses import RESPONSES


class Deflections(Operator):
    length_power = RESPONSES["deflections"].length_power

    def __init__(self, geometry: Geometry, projector: Callable[[Geometry], Operator]) -> None:
        edges = replace(geometry, detectors=geometry.detectors + 1, center=geometry.center + 0.5)
        self.geometry, self._edges = geometry, projector(edges)
        self.device, self.dtype, self.cone = self._edges.device, self._edges.dtype, self._edges.cone

    @property
    def planar(self) -> Operator:
        if self.cone is None:
            return self
        return Deflections(self.geometry.planar, lambda _: self._edges.planar)

    def __call__(self, x: Tensor) -> Tensor:
        return self._edges(x).diff()

    def T(self, y: Tensor) -> Tensor:
        check_shape(y, (self.geometry.views, self.geometry.detectors), "sinograms")
        return self._edges.T(-pad(y, (1, 1)).diff())

    def like(self, geometry: Geometry, device: torch.device, dtype: torch.dtype) -> Operator:
        return Deflections(geometry, partial(self._edges.like, device=device, dtype=dtype))

    def integrals(self, y: Tensor) -> Tensor:
        return _at_edges(y)[..., 1:] - y / 2

    def inverse(self, y: Tensor) -> Tensor:
        return self._edges.inverse(_at_edges(y))

    def gain(self) -> np.ndarray:
        # The floor is for the two outer edges, which no cosine's derivative includes.
        count = self.geometry.detectors
        return (2 * np.sin(np.pi * np.arange(count) / (2 * count))) ** 2 + 1 / count


def _at_edges(deflections: Tensor) -> Tensor:
    """The line integrals at the pixels' edges. The two ends are taken to be zero on average."""
    return pad(deflections.cumsum(-1), (1, 0)) - deflections.sum(-1, keepdim=True) / 2
