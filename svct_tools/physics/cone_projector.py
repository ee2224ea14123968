"""The operator of a volume: its projections, their exact adjoint, and FDK."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import torch
from torch import Tensor

from svct_tools.errors import SvctError
from svct_tools.physics.backprojection import back_project_rows
from svct_tools.physics.cone import MAX_SPREAD, Cone, nearest
from svct_tools.physics.cone_kernel import CompiledCone, back_project_compiled
from svct_tools.physics.fbp import filtered
from svct_tools.physics.geometry import Geometry
from svct_tools.physics.joseph import MatrixFree, Span
from svct_tools.physics.kernel import is_compiled
from svct_tools.physics.linear import Linear
from svct_tools.physics.operator import Operator
from svct_tools.physics.projector import Projector
from svct_tools.physics.rebin import slice_sinograms
from svct_tools.physics.vectors import length


class ConeProjector(Operator):
    """One volume (slices, size, size) -> its measurements (rows, views, detectors).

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
        self._measured = (len(cone.rows), geometry.views, geometry.detectors)

    @property
    def planar(self) -> Operator:
        return Projector(self.geometry.planar, self.device, self.dtype)

    def __call__(self, x: Tensor) -> Tensor:
        return Linear.apply(self._checked(x, self._volume), self._project, self._back_project)

    def T(self, y: Tensor) -> Tensor:
        return Linear.apply(self._checked(y, self._measured), self._back_project, self._project)

    def like(self, geometry: Geometry, device: torch.device, dtype: torch.dtype) -> Operator:
        return ConeProjector(geometry, self.cone, device, dtype)

    @torch.no_grad()
    def inverse(self, y: Tensor) -> Tensor:
        """FDK (Feldkamp, Davis and Kress, 1984). The outer rows stand for those beyond them."""
        cone, geometry, y = self.cone, self.geometry.upright(), self._checked(y, self._measured)
        slices = _run_over(cone.slices)
        rows = _rows_seeing(geometry, slices, cone.middle)
        y = self._upright_rows(y, rows)
        # A row that stands for one beyond the detector keeps its own obliquity.
        measured = [cone.rows[row] for row in nearest(cone.rows, rows)]
        y /= _obliquity(geometry, replace(cone, rows=tuple(measured)), y.dtype).to(y.device)
        wide, _ = filtered(geometry, y[0])
        views = y.new_empty(len(rows), wide.views, wide.detectors)
        for view, row in zip(views, y, strict=True):
            view.copy_(filtered(geometry, row)[1])
        spans = self._span(slices), self._span(rows)
        if is_compiled(self.device, self.dtype):
            x = back_project_compiled(wide, *spans, views)
        else:
            x = back_project_rows(wide, *spans, views[None])[0]
        return x[nearest(slices, cone.slices)].view(self._volume)

    def _upright_rows(self, y: Tensor, rows: Sequence[int]) -> Tensor:
        """The measurements that these rows of the upright detector would have made."""
        if self.geometry == self.geometry.upright():
            return y[nearest(self.cone.rows, rows)]
        wanted = replace(self.cone, slices=tuple(rows))
        return torch.from_numpy(slice_sinograms(self.geometry, wanted, y.cpu().numpy())).to(y)

    def _project(self, x: Tensor) -> Tensor:
        form, slices, rows = self._form
        return form.project(x[slices])[rows].view(self._measured).mul_(self._obliquity)

    def _back_project(self, y: Tensor) -> Tensor:
        form, slices, rows = self._form
        padded = y.new_zeros(len(_run_over(self.cone.rows)), y[0].numel())
        padded[rows] = (y * self._obliquity).flatten(1)
        x = form.back_project(padded).view(-1, *self._volume[1:])
        return y.new_zeros(self._volume).index_add_(0, slices, x)

    @cached_property
    @torch.inference_mode(False)
    def _form(self) -> tuple[CompiledCone | MatrixFree, Tensor, Tensor]:
        """The kernel, which takes unbroken runs, the slices to fill its run, and our rows in it."""
        cone, rows = self.cone, _run_over(self.cone.rows)
        # As far as the footprint of a corner pixel.
        slices = _run_over(cone.with_crossed_slices(self.geometry, self.geometry.reach + 1).slices)
        runs = self.geometry, self._span(slices), self._span(rows)
        compiled = is_compiled(self.device, self.dtype)
        return (
            CompiledCone(*runs) if compiled else MatrixFree(*runs, self.device),
            torch.tensor(nearest(cone.slices, slices), device=self.device),
            torch.tensor(nearest(rows, cone.rows), device=self.device),
        )

    @cached_property
    def _obliquity(self) -> Tensor:
        return _obliquity(self.geometry, self.cone, self.dtype).to(self.device)

    def _span(self, run: range) -> Span:
        return Span(run.start - self.cone.middle, len(run))

    def _checked(self, tensor: Tensor, shape: tuple[int, int, int]) -> Tensor:
        if tensor.shape != shape:
            raise SvctError(f"This cone beam takes {shape}, not {tuple(tensor.shape)}.")
        return tensor.to(self.device, self.dtype)


def _obliquity(geometry: Geometry, cone: Cone, dtype: torch.dtype) -> Tensor:
    """Each ray's length over its length as seen along the axis, (rows, views or 1, detectors)."""
    shape = len(cone.rows), len(geometry.unturned.table), geometry.detectors
    factors = torch.empty(shape, dtype=dtype)
    for factor, row in zip(factors, cone.rows, strict=True):
        _, directions = geometry.unturned.rays(geometry.columns, row - cone.middle)
        slope = cone.pitch * directions[..., 2] / length(directions)
        factor.copy_(torch.from_numpy((1 + slope**2) ** 0.5))
    return factors


def _rows_seeing(upright: Geometry, slices: range, middle: float) -> range:
    """The rows of an upright detector on which these slices land, whether they were read or not."""
    reach, source = upright.reach + 1, upright.unturned.source
    spread = min(reach * upright.curvature, MAX_SPREAD)
    climb = reach * abs(source[:, 2] / length(source)).max()
    heights = slices.start - 1 - climb - middle, slices.stop + climb - middle
    rows = [middle + height / depth for height in heights for depth in (1 - spread, 1 + spread)]
    return range(math.floor(min(rows)) + 1, math.ceil(max(rows)))


def _run_over(indices: Sequence[int]) -> range:
    return range(min(indices), max(indices) + 1)
