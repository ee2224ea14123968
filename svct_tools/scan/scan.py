"""A measured scan, once all that it leaves open has been settled."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from svct_tools.errors import SvctError
from svct_tools.physics.acquisition import Acquisition
from svct_tools.scan.exported import recorded_sources
from svct_tools.scan.findings import Finding
from svct_tools.scan.noise import Noise
from svct_tools.scan.slices import SliceReader
from svct_tools.store.recipe import fingerprint


@dataclass(frozen=True)
class Scan:
    """A stack of sinograms with one geometry, one noise model and one scale."""

    angles: np.ndarray
    """(views,) radians, ascending unless an export has them otherwise."""
    views: np.ndarray
    """(views,) each view's index in the file."""
    slices: np.ndarray
    """(count,) each slice's index in the file."""
    detectors: int
    center: float
    sigma_y: float
    """The root mean square of the noise level over the live entries."""
    scale: float
    """Images divided by this lie nominally in [0, 1]."""
    findings: list[Finding]
    warnings: list[str]
    _reader: SliceReader = field(repr=False)
    _noise: Noise = field(repr=False)

    @property
    def count(self) -> int:
        return len(self.slices)

    @property
    def files(self) -> tuple[Path, ...]:
        return self._reader.raw.files

    @property
    def sources(self) -> dict[str, str]:
        """The identity of all that it was read from, for a recipe."""
        raw = self._reader.raw
        corrected = {"reading": ",".join(raw.corrections)} if raw.corrections else {}
        return {"file": fingerprint(self.files)} | corrected | recorded_sources(raw)

    @property
    def smooth_share(self) -> float:
        """The share of the noise's variance that varies slowly along the detector."""
        return (self._noise.smooth / self.sigma_y) ** 2

    @property
    def acquisition(self) -> Acquisition:
        """In the file's units."""
        exported = self._reader.raw.exported
        stated = {
            "angles": self.angles.tolist(),
            "center": self.center,
            "size": exported and exported.record.get("size"),
            "values": self._reader.values if self._reader.values == "deflections" else None,
            "sigma_y": self.sigma_y,
            "smooth_share": self.smooth_share,
        }
        return Acquisition.from_attributes(stated, len(self.angles), self.detectors)

    @property
    def pixel_size(self) -> float | None:
        return self._reader.options.pixel_size

    @property
    def unit_length(self) -> float:
        """What the readings are divided by, to have their lengths in pixels. An export's are so."""
        exported, unit_length = self._reader.raw.exported, self.acquisition.unit_length
        return unit_length(self.pixel_size) / (unit_length(exported.pixel_size) if exported else 1)

    @property
    def noiseless(self) -> bool:
        """Whether an export says that it is. `sigma_y` is then only an estimate."""
        exported = self._reader.raw.exported
        stated = exported and exported.is_whole and exported.record.get("sigma_y") == 0
        return bool(stated) and self._reader.options.sigma_y is None

    @property
    def has_levels(self) -> bool:
        """False for an export of simulated sinograms, which had no noise level of their own."""
        exported, dead = self._reader.raw.exported, self._reader.options.dead
        return not (exported and exported.is_whole) or "dead" in exported.record or bool(dead)

    def read(self, i: int) -> tuple[np.ndarray, np.ndarray]:
        """The line integrals of chosen slice i and their noise levels, float32 (views, detectors).

        A dead entry has an infinite noise level and an interpolated value.
        """
        found = self._reader.read(int(self.slices[i]))
        if found is None:
            raise SvctError(
                f"Slice {self.slices[i]} of {self._reader.raw.name} has no usable reading. "
                "Leave it out with --slices."
            )
        stated = found.levels if self._noise.recorded else None
        levels = self._noise.sigma(found.shade) if stated is None else stated
        sigma = np.where(found.dead, np.inf, levels)
        return found.sinogram.astype(np.float32), sigma.astype(np.float32)
