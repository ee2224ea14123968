"""Read the items that a picture needs, and hand them to its figure."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from svct_tools.console import say, warn
from svct_tools.data.arrays import Array, follow, open_array, read_rows, short_name
from svct_tools.data.comparison import Given
from svct_tools.data.sinograms import Sinograms
from svct_tools.errors import SvctError
from svct_tools.methods.registry import METHODS

if TYPE_CHECKING:
    import numpy as np
    from matplotlib.figure import Figure


class Case(NamedTuple):
    """Reconstructions, with whatever can be found of what they came from."""

    samples: Array
    truth: Array | None
    sinograms: Sinograms | None

    @classmethod
    def of(cls, path: Path, given: Given) -> "Case":
        samples = open_array(path, "reconstructions")
        measured = _source(samples, "sinograms", given.sinograms, "--sinograms")
        owner = samples if given.truth or "images" in samples.links else measured or samples
        truth = _source(owner, "images", given.truth, "--truth")
        # No picture of a case needs the noise, so none should fail for want of it.
        return cls(samples, truth, Sinograms.of(measured, 0.0, given.angles) if measured else None)

    @property
    def views(self) -> int:
        return self.sinograms.array.shape[1] if self.sinograms else 0

    @property
    def method(self) -> str:
        return str(self.samples.attributes.get("method") or short_name(self.samples))

    @property
    def is_direct_inverse(self) -> bool:
        return self.method in METHODS and not METHODS[self.method].fits_data

    @property
    def arrays(self) -> list[Array]:
        sinograms = self.sinograms.array if self.sinograms else None
        return [array for array in (self.samples, self.truth, sinograms) if array]

    def read(self, item: int) -> tuple["np.ndarray", "np.ndarray", "np.ndarray | None"]:
        """An item's samples, which of them `svct metrics` counts as diverged, and its truth."""
        import torch

        from svct_tools.metrics.fidelity import diverged, top_value

        samples = self.samples.read(item, item + 1)[0]
        truth = read_rows(self.truth, [item])[0] if self.truth else None
        scale = self.samples.attributes.get("scale", 1.0)
        sinogram = self.sinograms.read([item])[0] if self.sinograms else None
        if truth is None and sinogram is None:
            # Nothing states the units, so the samples are judged against the smallest of them.
            scale = max(scale, min(filter(math.isfinite, abs(samples).max((1, 2))), default=0))
        known = (None if data is None else torch.from_numpy(data) for data in (truth, sinogram))
        return samples, diverged(torch.from_numpy(samples), top_value(scale, *known)).numpy(), truth


def _source(samples: Array, kind: str, named: Path | None, option: str) -> Array | None:
    if named is None:
        try:
            return follow(samples, kind, option) if kind in samples.links else None
        except SvctError as error:
            warn(str(error))
            return None
    source = open_array(named, kind)
    count, _, height, width = samples.shape
    rows = height if kind == "images" else source.shape[1]
    if source.shape != (count, rows, width) or (kind == "sinograms" and height != width):
        raise SvctError(
            f"{samples.path} is (N, samples, H, W) = {samples.shape}, but {named} is "
            f"{source.shape}. Check {option}."
        )
    return source


def draw_grid(array: Array, items: Sequence[int], angles: str | None) -> "Figure":
    import numpy as np

    from svct_tools.report.figure_grids import images_figure, sinograms_figure

    values = {item: array.read(item, item + 1)[0] for item in items}
    title = f"{short_name(array)}: {len(items)} of {len(array):,} {array.kind}"
    if array.kind == "images":
        return images_figure(title, values)
    if array.kind == "noise":
        raise SvctError(f"{array.path} holds noise levels. Give the sinograms beside it.")
    geometry = Sinograms.of(array, 0.0, angles).geometry
    pixel_size, noise = (
        array.attributes.get("pixel_size"),
        _source(array, "noise", None, "the file"),
    )
    for item, sinogram in values.items():
        sinogram *= pixel_size or 1  # The store holds line integrals over the pixel size.
        if noise:
            sinogram[np.isinf(noise.read(item, item + 1)[0])] = np.nan
    title += f", {geometry.views:,} views"
    return sinograms_figure(title, values, geometry.angles, geometry.center, pixel_size)


def draw_reconstructions(cases: Sequence[Case], items: Sequence[Sequence[int]]) -> "Figure":
    import torch

    from svct_tools.physics.fbp import fbp
    from svct_tools.report.figure_reconstructions import Row, reconstructions_figure

    rows = []
    for case, chosen in zip(cases, items, strict=True):
        for item in chosen:
            samples, diverged, truth = case.read(item)
            baseline = None
            if case.sinograms and not case.is_direct_inverse:
                y = torch.from_numpy(case.sinograms.read([item])[0][0])
                baseline = fbp(case.sinograms.geometry, y).numpy()
            label = (
                f"{case.method[:16]}\n"
                + (f"{case.views} views, " if case.views else "")
                + f"#{item}"
            )
            pixel_size = case.samples.attributes.get("pixel_size")
            rows.append(Row.of(label, samples, diverged, truth, baseline, pixel_size))
    return reconstructions_figure(rows)


def draw_pixel(cases: Sequence[Case], item: int, pixel: tuple[int, int] | None) -> "Figure":
    from svct_tools.report.figure_pixel import (
        Histogram,
        contrasting_pair,
        pixel_figure,
        widest_pixel,
    )

    histograms: list[Histogram] = []
    true_value = None
    for case in cases:
        samples, diverged, truth = case.read(item)
        sound = samples[~diverged]
        if len(sound) < 2:
            raise SvctError(
                f"{diverged.sum()} of {len(samples)} samples of item {item} in {case.samples.path} "
                "diverged. Choose another with --items, or leave out --pixel to see them."
            )
        if pixel is None:
            pixel = widest_pixel(sound)
            say("Pixel: {},{}, where the samples differ most (--pixel)".format(*pixel))
        if not histograms:
            pair = contrasting_pair(sound, pixel)
        words = [f"{case.views} views"] if case.views else []
        if not words or len({other.method for other in cases}) > 1:
            words.append(case.method)
        values = sound[:, pixel[0], pixel[1]].copy()
        histograms.append(Histogram(", ".join(words), values, int(diverged.sum())))
        true_value = true_value if truth is None else float(truth[pixel])
    assert pixel is not None
    pixel_size = cases[0].samples.attributes.get("pixel_size")
    return pixel_figure(pair, pixel, histograms, true_value, pixel_size)
