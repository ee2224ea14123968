"""How sinograms were taken, as one immutable value. This module does not import torch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from svct_tools.errors import SvctError
from svct_tools.physics.angles import even_angles
from svct_tools.physics.cone import Cone, nearest
from svct_tools.physics.geometry import Geometry
from svct_tools.physics.photons import Photons
from svct_tools.physics.responses import RESPONSES, Response

if TYPE_CHECKING:
    import torch

    from svct_tools.physics.operator import Operator


@dataclass(frozen=True)
class Acquisition:
    """The grid and the beam, what the detector responds to, and the noise.

    `sigma_y` is the noise of a typical measurement, or None if nothing states it. `smooth_share` of
    its variance is correlated along the detector. Where measurements differ in noise, their levels
    follow from `photons`, or are kept beside the sinograms. With a `cone`, the sinograms are the
    rows of one detector, and the images the slices of one volume. Each view measures its
    own multiple of the ideal value, if there are `gains`.
    """

    geometry: Geometry
    values: Response = "integrals"
    sigma_y: float | None = None
    smooth_share: float = 0.0
    cone: Cone | None = None
    photons: Photons | None = None
    gains: tuple[float, ...] | None = None

    @classmethod
    def from_attributes(cls, stated: Mapping[str, Any], views: int, detectors: int) -> Self:
        """Whatever is not stated is as in the paper. Format 1 relies on that."""
        size, source = stated.get("size") or detectors, stated.get("source")
        angles = stated.get("angles") or even_angles(views, fan=source is not None)
        center, curved = stated.get("center"), bool(stated.get("curved"))
        try:
            geometry = Geometry.of(size, angles, detectors, center, source, curved=curved)
            if stated.get("vectors"):
                geometry = geometry.with_vectors(stated["vectors"])
            cone = Cone.from_attribute(stated["cone"]) if stated.get("cone") else None
            incident = stated.get("photons")
            photons = Photons(incident, float(stated["attenuation"])) if incident else None
        except (KeyError, TypeError, ValueError) as error:
            raise SvctError(f"The sinograms' recorded geometry is damaged: {error!r}.") from error
        values: Response = stated.get("values") or "integrals"
        noise = stated.get("sigma_y"), stated.get("smooth_share") or 0.0
        if len(gains := stated.get("gains") or [1] * views) != views:
            raise SvctError(f"The sinograms have {views} views, but record {len(gains)} gains.")
        return cls(geometry, values, *noise, cone, photons).with_gains(gains)

    def as_attributes(self) -> dict[str, Any]:
        """For a store or an export. What is as in the paper is left out."""
        geometry = self.geometry
        stated: dict[str, Any] = {"angles": list(geometry.angles), "center": geometry.center}
        if geometry.size != geometry.detectors:
            stated["size"] = geometry.size
        if geometry.source:
            stated["source"] = geometry.source
        if geometry.curved:
            stated["curved"] = True
        if not geometry.is_circle:
            stated["vectors"] = geometry.vectors.table.reshape(-1, 12).tolist()
        if self.gains:
            stated["gains"] = list(self.gains)
        if self.photons:
            stated |= {"photons": self.photons.incident, "attenuation": self.photons.attenuation}
        if self.cone:
            stated["cone"] = self.cone.as_attribute()
        if self.values != "integrals":
            stated["values"] = self.values
        return stated | {"sigma_y": self.sigma_y, "smooth_share": self.smooth_share}

    @property
    def coupled(self) -> bool:
        """Whether the stored rows are those of one detector, and not a sinogram for each slice."""
        return self.cone is not None

    @property
    def separable(self) -> bool:
        """Whether each ray stays at one height, so that slices can be solved one at a time."""
        cameras = self.geometry.unturned
        return self.cone is None or (cameras.parallel and not cameras.source[:, 2].any())

    @property
    def planar(self) -> Self:
        """The nearest acquisition in which each slice has a sinogram of its own."""
        return replace(self, geometry=self.geometry.planar, cone=None) if self.cone else self

    @property
    def positions(self) -> list[float] | None:
        """Each slice's place along the axis in pixels, if the beam decides that."""
        return [index * self.cone.pitch for index in self.cone.slices] if self.cone else None

    def item_count(self, rows: int) -> int:
        """The number of slices in the result, for this many stored rows."""
        return len(self.cone.slices) if self.cone else rows

    def level_rows(self, items: Sequence[int]) -> list[int]:
        """The positions of the stored rows that are level with these items of the result."""
        cone = self.cone
        return nearest(cone.rows, (cone.slices[item] for item in items)) if cone else list(items)

    def with_views(self, views: Sequence[int] | np.ndarray) -> Self:
        gains = self.gains and tuple(self.gains[view] for view in views)
        return replace(self, geometry=self.geometry.select(views), gains=gains)

    def with_gains(self, gains: ArrayLike) -> Self:
        each = np.broadcast_to(gains, self.geometry.views).astype(float)
        return replace(self, gains=None if (each == 1).all() else tuple(each.tolist()))

    def with_slices(self, items: Sequence[int]) -> tuple[Self, list[int]]:
        """The acquisition of only these items, and the positions of the stored rows that it has."""
        if self.cone is None:
            return self, list(items)
        slices = tuple(self.cone.slices[item] for item in items)
        cone = replace(self.cone, slices=slices).needed(self.geometry)
        return replace(self, cone=cone), nearest(self.cone.rows, cone.rows)

    def noise_levels(self, y: np.ndarray) -> np.ndarray | None:
        """The standard deviation of each measurement, if that follows from its value."""
        return self.photons.deviation(y).astype(y.dtype) if self.photons else None

    def operator(self, device: "str | torch.device" = "cpu", backend: str = "torch") -> "Operator":
        from svct_tools.physics.cone_projector import ConeProjector
        from svct_tools.physics.deflections import Deflections
        from svct_tools.physics.gains import Gains
        from svct_tools.physics.projector import Projector
        from svct_tools.physics.torch_radon import TorchRadonProjector

        def projector(geometry: Geometry) -> "Operator":
            if self.cone:
                return ConeProjector(geometry, self.cone, device)
            kind = TorchRadonProjector if backend == "torch-radon" else Projector
            return kind(geometry, device)

        if self.cone and backend != "torch":
            raise SvctError(f"{backend} takes no cone beam. Leave out --backend.")
        if self.geometry.couples_rows and not self.cone:
            raise SvctError("These vectors are tilted, but the attribute cone names no rows.")
        deflected = self.values == "deflections"
        ideal = Deflections(self.geometry, projector) if deflected else projector(self.geometry)
        return Gains(ideal, self.gains) if self.gains else ideal

    def unit_length(self, pixel_size: float | None) -> float:
        """What measurements in mm are divided by, to have their lengths in pixels."""
        return pixel_size ** RESPONSES[self.values].length_power if pixel_size else 1.0
