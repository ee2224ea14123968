"""The operator of a circular cone beam: its projections, their exact adjoint, and FDK."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from svct_tools.errors import SvctError
from svct_tools.physics import cone_forms, cone_kernel
from svct_tools.physics.cone import WIDEST_SPREAD, Cone, nearest
from svct_tools.physics.cone_forms import Column, Sampled
from svct_tools.physics.cone_kernel import CompiledCone, is_compiled
from svct_tools.physics.fbp import filtered
from svct_tools.physics.geometry import Geometry
from svct_tools.physics.operator import Linear, Operator
from svct_tools.physics.projector import Projector


class ConeProjector(Operator):
    """One volume (slices, size, size) -> its readings (rows, views, detectors).

    A ray steps as in the fan, and also interpolates linearly between slices. Where it leaves the
    cone's slices, the object is taken to go on as in the nearest of them.
    """

    cone: Cone

    def __init__(
        self,
        geometry: Geometry,
        cone: Cone,
        device: str | torch.device = "cpu",
        dtype: torch.dtype = torch.float32,
    ) -> None:
        self.geometry, self.cone = geometry, cone
        self.device, self.dtype = torch.device(device), dtype
        self._volume = (len(cone.slices), geometry.size, geometry.size)
        self._readings = (len(cone.rows), geometry.views, geometry.detectors)
        self._spread = (geometry.reach + 1) * geometry.curvature  # as far as a corner's footprint

    @property
    def planar(self) -> Operator:
        return Projector(self.geometry, self.device, self.dtype)

    def __call__(self, x: Tensor) -> Tensor:
        return Linear.apply(self._checked(x, self._volume), self._project, self._back_project)

    def T(self, y: Tensor) -> Tensor:
        return Linear.apply(self._checked(y, self._readings), self._back_project, self._project)

    def like(self, geometry: Geometry, device: torch.device, dtype: torch.dtype) -> Operator:
        return ConeProjector(geometry, self.cone, device, dtype)

    @torch.no_grad()
    def inverse(self, y: Tensor) -> Tensor:
        """By Feldkamp, Davis and Kress (1984). The first and last row stand for those beyond."""
        cone, slices = self.cone, _run_over(self.cone.slices)
        rows = cone.rows_seeing(slices, min(self._spread, WIDEST_SPREAD))
        level = self._checked(y, self._readings) / self._obliquity
        wide, _ = filtered(self.geometry, level[0])
        views = level.new_empty(len(rows), wide.views, wide.detectors)
        for row, source in zip(views, nearest(cone.rows, rows), strict=True):
            row.copy_(filtered(self.geometry, level[source])[1])
        form = cone_kernel if is_compiled(self.device, self.dtype) else cone_forms
        x = form.smear(wide, self._column(slices), self._column(rows), views)
        return x[nearest(slices, cone.slices)].view(self._volume)

    def _project(self, x: Tensor) -> Tensor:
        form, slices, rows = self._form
        return form.project(x[slices])[rows].view(self._readings).mul_(self._obliquity)

    def _back_project(self, y: Tensor) -> Tensor:
        form, slices, rows = self._form
        readings = y.new_zeros(len(_run_over(self.cone.rows)), y[0].numel())
        readings[rows] = (y * self._obliquity).flatten(1)
        return y.new_zeros(self._volume).index_add_(0, slices, form.back_project(readings))

    @cached_property
    @torch.inference_mode(False)
    def _form(self) -> tuple[CompiledCone | Sampled, Tensor, Tensor]:
        """It works on unbroken runs. Also which slices fill the one, and which rows are ours."""
        cone, rows = self.cone, _run_over(self.cone.rows)
        slices = cone.slices_crossed(rows, self._spread)
        runs = self.geometry, self._column(slices), self._column(rows)
        compiled = is_compiled(self.device, self.dtype)
        return (
            CompiledCone(*runs) if compiled else Sampled(*runs, self.device),
            torch.tensor(nearest(cone.slices, slices), device=self.device),
            torch.tensor(nearest(rows, cone.rows), device=self.device),
        )

    @cached_property
    def _obliquity(self) -> Tensor:
        return torch.from_numpy(self.cone.obliquity(self.geometry)).to(self.device, self.dtype)

    def _column(self, run: range) -> Column:
        return Column(run.start - self.cone.middle, len(run))

    def _checked(self, tensor: Tensor, shape: tuple[int, int, int]) -> Tensor:
        if tensor.shape != shape:
            raise SvctError(f"This cone beam takes {shape}, not {tuple(tensor.shape)}.")
        return tensor.to(self.device, self.dtype)

    def _identity(self) -> tuple[Any, ...]:
        return *super()._identity(), self.cone


def _run_over(indices: Sequence[int]) -> range:
    return range(min(indices), max(indices) + 1)
