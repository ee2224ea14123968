"""Match reconstructions with their truth and their sinograms, before any work is done."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

from svct_tools.console import say, warn
from svct_tools.data.arrays import Array, follow, open_array, read_rows, short_name
from svct_tools.data.sinograms import Sinograms
from svct_tools.errors import SvctError
from svct_tools.store.store import Store, is_store

if TYPE_CHECKING:
    import numpy as np


@dataclass(frozen=True)
class Given:
    """The user's options, which override what the stores record."""

    truth: Path | None = None
    sinograms: Path | None = None
    sigma_y: float | None = None
    angles: str | None = None
    dataset: str | None = None
    method: str | None = None
    by_group: bool = False
    source: float | None = None


@dataclass(frozen=True)
class Comparison:
    """Reconstructions, with whatever is known of what they came from."""

    reconstructions: Array
    truth: Array | None
    sinograms: Sinograms | None
    given: Given

    @classmethod
    def of(cls, path: Path, given: Given, lenient: bool = False, series: bool = False) -> Self:
        """If `lenient`, as for a picture, a link that leads to nothing usable is only a warning.

        A caller that takes a `series` reads it through `frame`.
        """
        samples = open_array(path, "reconstructions", series)

        def find(named: Path | None, kind: str, option: str, *owners: Array | None) -> Array | None:
            owner = next((each for each in owners if each and kind in each.links), None)
            try:
                found = (
                    open_array(named, kind, series)
                    if named
                    else owner and follow(owner, kind, option)
                )
                return found and _fitting(samples, found, option, given)
            except SvctError as error:
                if named or not lenient:
                    raise
                warn(str(error))
                return None

        measured = find(given.sinograms, "sinograms", "--sinograms", samples)
        truth = find(given.truth, "images", "--truth", samples, measured)
        if measured is None:
            return cls(samples, truth, None, given)
        sigma_y = given.sigma_y
        if sigma_y is None and measured.attributes.get("sigma_y") is None:
            sampled_at = samples.attributes.get("sigma_y")
            sigma_y = sampled_at and sampled_at * Sinograms.of(measured).unit_length
        sinograms = Sinograms.of(measured, sigma_y, given.angles, samples.shape[-1], given.source)
        return cls(samples, truth, sinograms, given)

    @classmethod
    def to_score(cls, path: Path, given: Given) -> Self:
        """Like `of`, but it raises unless some metric can be computed."""
        found = cls.of(path, given)
        if found.sinograms and not (given.angles or found.sinograms.array.attributes.get("angles")):
            turn = "a full" if found.sinograms.acquisition.geometry.source else "half a"
            say(f"Angles: {found.views}, taken as even over {turn} turn (--angles)")
        if not (found.truth or found.sinograms):
            raise SvctError(
                f"{path} does not say what it was made from. Give --truth, --sinograms or both."
            )
        if not found.truth and found.sinograms and not found.sinograms.sigma_y:
            raise SvctError(
                f"{path} has no truth, and NMC needs a noise level above zero. "
                "Give --truth or --sigma-y."
            )
        if given.by_group and not found.groups:
            raise SvctError("--by-group needs a truth that `svct import` made. Leave it out.")
        return found

    @classmethod
    def to_inspect(cls, path: Path, given: Given, kind: str | None = None) -> Self:
        """For `show` and `measure`, which take images as one sample of each."""
        if (Store(path).kind if is_store(path) else kind) == "images":
            return cls(open_array(path, "images", series=True), None, None, given)
        return cls.of(path, given, lenient=True, series=True)

    def frame(self, index: int) -> Self:
        """The frame at this place in a series. Anything else is its own only frame."""

        def place(source: Array | Sinograms) -> int:
            return source.frames.index(self.reconstructions.frames[index]) if source.frames else 0

        return replace(
            self,
            reconstructions=self.reconstructions.frame(index),
            truth=self.truth and self.truth.frame(place(self.truth)),
            sinograms=self.sinograms and self.sinograms.frame(place(self.sinograms)),
        )

    @property
    def samples(self) -> int:
        return math.prod(self.reconstructions.frame(0).shape[1:-2])

    @property
    def shape(self) -> tuple[int, int, int]:
        """The slices, rows and columns."""
        return (
            len(self.reconstructions.frame(0)),
            self.reconstructions.shape[-2],
            self.reconstructions.shape[-1],
        )

    @property
    def views(self) -> int:
        return self.sinograms.views if self.sinograms else 0

    @property
    def scale(self) -> float:
        return self.reconstructions.attributes.get("scale") or 1.0

    @property
    def method(self) -> str:
        recorded = self.reconstructions.attributes.get("method")
        return self.given.method or str(recorded or short_name(self.reconstructions))

    @property
    def dataset(self) -> str:
        source = self.truth or (self.sinograms.array if self.sinograms else self.reconstructions)
        prior = source.links.get("prior")
        return self.given.dataset or (prior and prior.name) or short_name(source)

    @property
    def arrays(self) -> list[Array]:
        sinograms = self.sinograms.array if self.sinograms else None
        return [array for array in (self.reconstructions, self.truth, sinograms) if array]

    @property
    def groups(self) -> dict[int, list[int]]:
        """The rows of each patient that is to be scored apart."""
        groups: dict[int, list[int]] = {}
        if self.truth and self.given.by_group:
            for row, label in enumerate(self.truth.attributes.get("groups") or ()):
                groups.setdefault(label, []).append(row)
        return groups

    def item(self, row: int) -> tuple["np.ndarray", "np.ndarray", "np.ndarray | None"]:
        """One item's samples, which of them have diverged, and its truth."""
        import torch

        from svct_tools.metrics.fidelity import diverged

        samples = self.reconstructions.read(row, row + 1).reshape(-1, *self.shape[1:])
        truth = read_rows(self.truth, [row])[0] if self.truth else None
        sinogram = self.sinograms.integrals([row])[0] if self.sinograms else None
        known = None if truth is None else torch.from_numpy(truth)
        lost = diverged(torch.from_numpy(samples), self.scale, known, sinogram)
        return samples, lost.numpy(), truth


def _fitting(samples: Array, source: Array, option: str, given: Given) -> Array:
    """Return `source`, unless its shape cannot belong to these reconstructions."""
    count, _, height, width = samples.shape[-4:]
    if source.frames and not (samples.frames and set(samples.frames) <= set(source.frames)):
        raise SvctError(f"{source.path} has other frames than {samples.path}. Give {option}.")
    if source.kind == "images":
        fits, axes = source.shape[-3:] == (count, height, width), "(N, H, W)"
    else:
        grid = samples.attributes.get("size") or Sinograms.of(source).size
        if given.source and not source.attributes.get("angles"):
            grid = width  # A fan usually has more detectors than the image has pixels.
        fits = (Sinograms.of(source).count, grid, grid) == (count, height, width)
        axes = "(N, views, W), for square images"
    if not fits:
        raise SvctError(
            f"{samples.path} is (N, samples, H, W) = {samples.shape}, but {source.path} is "
            f"{source.shape}.\nGive {option} of shape {axes}."
        )
    return source
