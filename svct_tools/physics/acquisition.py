"""How sinograms were taken, as one immutable value. This module does not import torch."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from svct_tools.errors import SvctError
from svct_tools.physics.cone import Cone
from svct_tools.physics.geometry import Geometry, even_angles
from svct_tools.physics.responses import RESPONSES, Response

if TYPE_CHECKING:
    import torch

    from svct_tools.physics.operator import Operator


@dataclass(frozen=True)
class Acquisition:
    """The grid and the beam, what the detector responds to, and the noise.

    `sigma_y` is the noise of a typical reading, or None if nothing states it. `smooth_share` of its
    variance is correlated along the detector. Where readings differ in noise, their levels are data
    as large as the sinograms, and are kept beside them. With a `cone`, the sinograms are the rows
    of one detector, and the images the slices of one volume.
    """

    geometry: Geometry
    values: Response = "integrals"
    sigma_y: float | None = None
    smooth_share: float = 0.0
    cone: Cone | None = None

    @classmethod
    def from_attributes(cls, stated: Mapping[str, Any], views: int, detectors: int) -> Self:
        """Whatever is not stated is as in the paper. Format 1 relies on that."""
        size, source = stated.get("size") or detectors, stated.get("source")
        angles = stated.get("angles") or even_angles(views, fan=source is not None)
        return cls(
            Geometry.of(size, angles, detectors, stated.get("center"), source),
            stated.get("values") or "integrals",
            stated.get("sigma_y"),
            stated.get("smooth_share") or 0.0,
            Cone.from_attribute(stated["cone"]) if stated.get("cone") else None,
        )

    def as_attributes(self) -> dict[str, Any]:
        """For a store or an export. What format 1 lacks is left out unless it says something."""
        geometry = self.geometry
        stated: dict[str, Any] = {"angles": list(geometry.angles), "center": geometry.center}
        if geometry.size != geometry.detectors:
            stated["size"] = geometry.size
        if geometry.source:
            stated["source"] = geometry.source
        if self.cone:
            stated["cone"] = self.cone.as_attribute()
        if self.values != "integrals":
            stated["values"] = self.values
        return stated | {"sigma_y": self.sigma_y, "smooth_share": self.smooth_share}

    def operator(self, device: "str | torch.device" = "cpu", backend: str = "torch") -> "Operator":
        from svct_tools.physics.cone_projector import ConeProjector
        from svct_tools.physics.deflections import Deflections
        from svct_tools.physics.projector import Projector
        from svct_tools.physics.torch_radon import TorchRadonProjector

        def projector(geometry: Geometry) -> "Operator":
            kind = TorchRadonProjector if backend == "torch-radon" else Projector
            return kind(geometry, device)

        if self.cone:
            if backend != "torch":
                raise SvctError(f"{backend} takes no cone beam. Leave out --backend.")
            return ConeProjector(self.geometry, self.cone, device)
        if self.values == "deflections":
            return Deflections(self.geometry, projector)
        return projector(self.geometry)

    def unit_length(self, pixel_size: float | None) -> float:
        """What readings in mm are divided by, to have their lengths in pixels."""
        return pixel_size ** RESPONSES[self.values].length_power if pixel_size else 1.0
