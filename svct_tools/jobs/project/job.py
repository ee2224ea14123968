"""Images -> sinograms."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from svct_tools.data.arrays import open_array, short_name
from svct_tools.data.sinograms import check_sigma_y
from svct_tools.errors import SvctError
from svct_tools.jobs.hardware import Hardware
from svct_tools.store.fill import fill
from svct_tools.store.output import Output
from svct_tools.store.plan import Plan
from svct_tools.store.recipe import Recipe
from svct_tools.store.store import Store

if TYPE_CHECKING:
    from svct_tools.jobs.project.scanner import Scanner

MOST_SIZE = 8192
MOST_PHOTONS = 1e10


@dataclass(frozen=True)
class Rig:
    """The user's options. `views` is a count, evenly spaced, or angles in radians.

    With neither `sigma_y` nor `photons`, the noise follows the paper's Eq. 8.
    """

    views: int | Sequence[float]
    detectors: int | None = None
    values: str = "integrals"
    sigma_y: float | None = None
    photons: float | None = None
    attenuation: float | None = None
    source: float | None = None

    def __post_init__(self) -> None:
        if self.sigma_y is not None:
            check_sigma_y(self.sigma_y)
        if self.photons is None and self.attenuation is not None:
            raise SvctError("--attenuation goes with --photons.")
        if self.photons is not None and (self.sigma_y is not None or self.values != "integrals"):
            raise SvctError(
                "--photons gives line integrals their noise. Leave out --sigma-y and --values."
            )
        if self.photons is not None and not 1 <= self.photons <= MOST_PHOTONS:
            raise SvctError(f"--photons must be from 1 to {MOST_PHOTONS:g}, not {self.photons:g}.")
        if self.attenuation is not None and not 0 < self.attenuation < math.inf:
            raise SvctError(f"--attenuation must be above zero, not {self.attenuation:g}.")

    @property
    def angles(self) -> Sequence[float] | None:
        """None for even ones, which are an acquisition's default."""
        return None if isinstance(self.views, int) else self.views

    def shape(self, size: int) -> tuple[int, int]:
        """Of the sinogram of an image this wide."""
        count = self.views if isinstance(self.views, int) else len(self.views)
        return count, self.detectors or size

    def as_recipe(self, size: int) -> dict[str, Any]:
        return {
            "views" if isinstance(self.views, int) else "angles": self.views,
            "detectors": None if self.detectors == size else self.detectors,
            "values": None if self.values == "integrals" else self.values,
            "sigma_y": self.sigma_y,
            "photons": self.photons,
            "attenuation": self.attenuation,
            "source_to_axis": self.source,
        }


def project(
    path: Path, rig: Rig, backend: str, seed: int, hardware: Hardware, output: Output
) -> Path | None:
    images = open_array(path, "images")
    count, size, width = images.shape
    if size != width:
        raise SvctError(f"{path} holds {size} x {width} images. `svct import` makes them square.")
    if size > MOST_SIZE:
        raise SvctError(
            f"{path} holds {size:,} x {size:,} images, and projecting stops at {MOST_SIZE:,}. "
            "`svct import --size` makes them smaller."
        )

    @cache
    def scanner() -> "Scanner":
        from svct_tools.jobs.project.scanner import Scanner

        return Scanner(images, rig, backend, seed, hardware)

    options = {"backend": None if backend == "torch" else backend, "seed": seed}
    shape = (count, *rig.shape(size))
    name, links = f"{short_name(images)}-p{shape[1]}", {"images": images.link}

    def plan(name: str, kind: str) -> Plan:
        inputs = {role: link.id for role, link in links.items()}
        recipe = Recipe("project", rig.as_recipe(size) | options, inputs)
        return Plan(name, kind, shape, recipe, images.links | links, images.history)

    if rig.photons:
        levels = fill(plan(f"{name}-noise", "noise"), lambda: scanner().levels(), Output())
        assert levels is not None
        links["noise"] = Store(levels).link
    return fill(plan(name, "sinograms"), lambda: scanner().readings(), output)
