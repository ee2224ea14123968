"""A measured scan, once all that it leaves open has been settled."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from svct_tools.errors import SvctError
from svct_tools.physics.acquisition import Acquisition
from svct_tools.physics.cone import Cone
from svct_tools.physics.geometry import Geometry
from svct_tools.physics.responses import Response
from svct_tools.scan.cone import Rows
from svct_tools.scan.exported import recorded_sources
from svct_tools.scan.findings import Finding, Notes
from svct_tools.scan.noise import Noise
from svct_tools.scan.slices import Slice, SliceReader
from svct_tools.scan.stack import Stack
from svct_tools.store.recipe import fingerprint


@dataclass(frozen=True)
class Scan:
    """A stack of sinograms with one geometry, one noise model and one scale."""

    geometry: Geometry
    """In binned detectors, with the views in order of angle unless an export has them otherwise."""
    whole: int
    """The width of a grid that holds the whole object."""
    slices: np.ndarray
    """(count,) the first row of each slice in the file."""
    sigma_y: float
    """The root mean square of the noise level over the live entries."""
    scale: float
    """The magnitudes of images, divided by this, lie nominally in [0, 1]."""
    negative: bool
    spacing: float | None
    """A pixel's width in mm."""
    _notes: Notes
    _stack: Stack = field(repr=False)
    _noise: Noise = field(repr=False)
    _rows: Rows | None = field(default=None, repr=False)

    @property
    def cone(self) -> Cone | None:
        """`acquisition` and `read` take each slice as a fan all the same. See `read_row`."""
        return self._rows.needed(self.geometry, self.whole) if self._rows else None

    @property
    def places(self) -> np.ndarray:
        """Of the slices along the axis, in the file's rows. An export keeps those that it had."""
        stated = (self._reader.raw.whole_record or {}).get("positions") or ()
        return (
            np.array(stated)[self.slices] if len(stated) == self._reader.size["s"] else self.slices
        )

    @property
    def findings(self) -> list[Finding]:
        return self._notes.findings

    @property
    def warnings(self) -> list[str]:
        return self._notes.warnings

    @property
    def angles(self) -> np.ndarray:
        return np.array(self.geometry.angles)

    @property
    def center(self) -> float:
        return self.geometry.center

    @property
    def detectors(self) -> int:
        return self.geometry.detectors

    @property
    def views(self) -> np.ndarray:
        """Each view's index in the file."""
        return self._reader.views

    @property
    def _reader(self) -> SliceReader:
        return self._stack.reader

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
        rules = [*raw.corrections, *sorted(self._notes.corrections)]
        corrected = {"reading": ",".join(rules)} if rules else {}
        return {"file": fingerprint(self.files)} | corrected | recorded_sources(raw)

    @property
    def smooth_share(self) -> float:
        """The share of the noise's variance that varies slowly along the detector."""
        return (self._noise.smooth / self.sigma_y) ** 2

    @property
    def acquisition(self) -> Acquisition:
        """In the file's units."""
        values: Response = "deflections" if self._reader.values == "deflections" else "integrals"
        return Acquisition(self.geometry, values, self.sigma_y, self.smooth_share)

    @property
    def pixel_size(self) -> float | None:
        """The spacing, if the user asked for values per mm."""
        return self.spacing if self._reader.options.pixel_size else None

    @property
    def unit_length(self) -> float:
        """What the readings are divided by, to have their lengths in pixels. An export's are so."""
        exported, unit_length = self._reader.raw.exported, self.acquisition.unit_length
        pixel = unit_length(self.pixel_size or self._reader.options.bin)
        return pixel / (unit_length(exported.pixel_size) if exported else 1)

    @property
    def noiseless(self) -> bool:
        """Whether an export says that it is. `sigma_y` is then only an estimate."""
        record = self._reader.raw.whole_record or {}
        return record.get("sigma_y") == 0 and self._reader.options.sigma_y is None

    @property
    def has_levels(self) -> bool:
        """False for an export of simulated sinograms, which had no noise level of their own."""
        record = self._reader.raw.whole_record
        return record is None or "dead" in record or bool(self._reader.options.dead)

    def read(self, i: int) -> tuple[np.ndarray, np.ndarray]:
        """The line integrals of chosen slice i and their noise levels, float32 (views, detectors).

        A dead entry has an infinite noise level and an interpolated value.
        """
        found = self._stack.read(int(self.slices[i]))
        if found is None:
            raise SvctError(
                f"Slice {self.slices[i]} of {self._reader.raw.name} has no usable reading. "
                "Leave it out with --slices."
            )
        return self._with_levels(found)

    def read_row(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """The same for a row of the cone. A blank one is dead, and lies between its neighbours."""
        assert self._rows
        if found := self._stack.read(self._rows.first(index)):
            return self._with_levels(found)
        sides = [i for i in (index - 1, index + 1) if i in self._rows.cone.rows]
        live = [row.sinogram for i in sides if (row := self._stack.read(self._rows.first(i)))]
        blank = np.zeros((len(self.angles), self.detectors), np.float32)
        return blank + (np.mean(live, 0, np.float32) if len(live) == 2 else 0), blank + np.inf

    def _with_levels(self, found: Slice) -> tuple[np.ndarray, np.ndarray]:
        stated = found.levels if self._noise.recorded else None
        levels = self._noise.sigma(found.shade) if stated is None else stated
        sigma = np.where(found.dead, np.inf, levels)
        return found.sinogram.astype(np.float32), sigma.astype(np.float32)
