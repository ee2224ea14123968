"""The options of `svct project` that describe the simulated scanner."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from svct_tools.data.sinograms import check_sigma_y
from svct_tools.errors import SvctError
from svct_tools.scan.options import check_tables

if TYPE_CHECKING:
    from svct_tools.formats.scans.camera_table import ViewTable

MAX_PHOTONS = 1e10


@dataclass(frozen=True)
class Rig:
    """`views` is a number of evenly spaced views, their angles in radians, or None for a table's.

    With neither `sigma_y` nor `photons`, the noise follows the paper's Eq. 8.
    """

    views: int | Sequence[float] | None
    detectors: int | None = None
    values: str = "integrals"
    sigma_y: float | None = None
    photons: float | None = None
    attenuation: float | None = None
    source: float | None = None
    curved: bool = False
    cameras: "ViewTable | None" = None
    vectors: "ViewTable | None" = None

    def __post_init__(self) -> None:
        if self.sigma_y is not None:
            check_sigma_y(self.sigma_y)
        if self.photons is None and self.attenuation is not None:
            raise SvctError("--attenuation goes with --photons.")
        if self.photons is not None and (self.sigma_y is not None or self.values != "integrals"):
            raise SvctError(
                "--photons gives line integrals their noise. Leave out --sigma-y and --values."
            )
        if self.photons is not None and not 1 <= self.photons <= MAX_PHOTONS:
            raise SvctError(f"--photons must be from 1 to {MAX_PHOTONS:g}, not {self.photons:g}.")
        if self.attenuation is not None and not 0 < self.attenuation < math.inf:
            raise SvctError(f"--attenuation must be above zero, not {self.attenuation:g}.")
        if self.source is not None and not 0 < self.source < math.inf:
            raise SvctError(f"--source-to-axis must be above zero, not {self.source:g}.")
        angles = None if isinstance(self.views, int) else self.views
        stated = {"angles": angles, "source_to_axis": self.source, "curved": self.curved or None}
        check_tables(self.cameras, self.vectors, stated)
        if self.cameras and not (self.views or self.vectors or "angle_deg" in self.cameras.columns):
            raise SvctError(f"{self.cameras.name} has no angle_deg. Give --views or --angles too.")
        for table in filter(None, (self.cameras, self.vectors)):
            table.require_rows(self.count)

    @property
    def count(self) -> int:
        listed = self.views or self.vectors or self.cameras or ()
        return listed if isinstance(listed, int) else len(listed)

    def as_attributes(self, size: int) -> dict[str, Any]:
        """The attributes of its circular scan, for images this wide."""
        stated = {"size": size, "values": self.values, "source": self.source, "curved": self.curved}
        if self.cameras and (degrees := self.cameras.columns.get("angle_deg")):
            return stated | {"angles": [*map(math.radians, degrees)]}
        return stated if isinstance(self.views, int) else stated | {"angles": self.views}

    def shape(self, size: int) -> tuple[int, int]:
        """The shape of the sinogram of an image this wide."""
        return self.count, self.detectors or size

    def as_recipe(self, size: int) -> dict[str, Any]:
        return {
            "views" if isinstance(self.views, int) else "angles": self.views,
            "detectors": None if self.detectors == size else self.detectors,
            "values": None if self.values == "integrals" else self.values,
            "sigma_y": self.sigma_y,
            "photons": self.photons,
            "attenuation": self.attenuation,
            "source_to_axis": self.source,
            "curved": self.curved or None,
            "cameras": self.cameras and self.cameras.as_recipe(),
            "vectors": self.vectors and self.vectors.as_recipe(),
        }
