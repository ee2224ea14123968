"""Reconstructions -> the mean, sum and size of a region. One slice is in memory at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import repeat
from pathlib import Path

import numpy as np

from svct_tools.console import say, warn
from svct_tools.data.arrays import Array
from svct_tools.data.comparison import Comparison
from svct_tools.data.masks import read_mask
from svct_tools.data.units import Units, Wanted, slice_positions, time_axis
from svct_tools.errors import SvctError
from svct_tools.formats.export.files import read_record
from svct_tools.metrics.prediction import predict
from svct_tools.metrics.regions import Bounds, quantities, thicknesses, totals
from svct_tools.report.records import Record
from svct_tools.store.store import is_store


@dataclass
class Totals:
    """Each sample's sum and size (K, 2), which samples diverged, and the truth's (2,) or NaN."""

    samples: np.ndarray
    lost: np.ndarray
    truth: np.ndarray

    def add(self, other: "Totals", thickness: float) -> None:
        self.samples += thickness * other.samples
        self.lost |= other.lost
        self.truth += thickness * other.truth


def measure(
    case: Comparison, mask: Path | None, bounds: Bounds, wanted: Wanted
) -> Iterator[Record]:
    """The records of each slice and then of the volume, and in a series those of each frame.

    The inputs are checked at the call.
    """
    array = case.reconstructions
    if (read_record(array.path) or {}).get("channels"):
        raise SvctError(f"{array.path} is a summary, with no samples. Give the store behind it.")
    units = Units.of(array, wanted, case.truth)
    depths = thicknesses(slice_positions(array)) * units.width
    everything = repeat(np.ones(case.shape[1:], bool), len(depths))
    slices = zip(read_mask(mask, case.shape) if mask else everything, depths, strict=True)
    return _measure(case, list(slices) if array.frames else slices, bounds, units)


def _measure(
    case: Comparison, slices: Iterable[tuple[np.ndarray, float]], bounds: Bounds, units: Units
) -> Iterator[Record]:
    array, samples = case.reconstructions, case.samples
    path, times = str(array.path), time_axis(array)
    samples_are_volumes = cache(partial(_samples_are_volumes, array))  # It speaks only once.
    found, diverged, lost_volumes = False, 0, 0
    for index in range(len(array.frames) or 1):
        frame, when = case.frame(index), {}
        if array.frames:
            when = {
                "frame": array.frames[index],
                "time": times.values[index] if times.unit else None,
            }
        volume = Totals(np.zeros((samples, 2)), np.zeros(samples, bool), np.zeros(2))
        spanned = 0
        for row, (mask, thickness) in enumerate(slices):
            own = _slice_totals(frame, row, mask, bounds, units)
            volume.add(own, thickness)
            spanned += bool(own.samples[:, 1].any())
            diverged += int(own.lost.sum())
            yield from (when | record for record in _records(path, row, own, units))
        found, lost_volumes = found or spanned > 0, lost_volumes + int(volume.lost.sum())
        error_bars = samples > 1 and (spanned < 2 or samples_are_volumes())
        withheld = dict.fromkeys(() if error_bars else ("sd", "low", "high", "holds"))
        yield from (when | record | withheld for record in _records(path, None, volume, units))
    _caution(case, found, diverged, lost_volumes)


def _samples_are_volumes(array: Array) -> bool:
    """The errors of slices that were sampled apart cancel in a sum, and the true errors do not."""
    if array.attributes.get("volume") or array.attributes.get("unrelated"):
        return True
    if not (is_store(array.path) or read_record(array.path)):
        say(f"The volume's error bars hold only if each sample in {array.path} is one volume.")
        return True
    warn(
        f"the slices of {array.path} were sampled independently, so the volume has no error bars. "
        "For those, reconstruct with the default --method, and without --no-volume."
    )
    return False


def _slice_totals(
    case: Comparison, row: int, mask: np.ndarray, bounds: Bounds, units: Units
) -> Totals:
    samples, lost, truth = case.item(row)
    area = units.width**2

    def of(image: np.ndarray) -> np.ndarray:
        return area * np.array(totals(units.values(image), mask, bounds))

    each = [np.zeros(2) if bad else of(image) for image, bad in zip(samples, lost, strict=True)]
    true = np.full(2, np.nan) if truth is None else of(truth)
    return Totals(np.array(each), lost & mask.any(), true)


def _records(path: str, row: int | None, found: Totals, units: Units) -> Iterator[Record]:
    dimensions = 3 if row is None else 2
    names = {"mean": units.name, "sum": units.of_sum(dimensions), "size": units.of_size(dimensions)}
    truths = quantities(*found.truth)
    for quantity, values in quantities(*found.samples[~found.lost].T).items():
        defined = values[~np.isnan(values)]
        prediction = predict(defined)
        if quantity == "size" and prediction.low is not None:
            prediction = prediction._replace(low=max(prediction.low, 0.0))
        truth = None if np.isnan(truths[quantity]) else float(truths[quantity])
        yield {
            "quantity": quantity,
            "slice": row,
            **prediction._asdict(),
            "unit": names[quantity],
            "truth": truth,
            "holds": prediction.holds(truth),
            "samples": len(defined),
            "diverged": int(found.lost.sum()),
            "path": path,
        }


def _caution(case: Comparison, found: bool, diverged: int, lost_volumes: int) -> None:
    """Say what limits the figures. `found` says whether any sample has the region."""
    array = case.reconstructions
    count, volumes = case.shape[0], case.samples * (len(array.frames) or 1)
    if diverged:
        whole = f" So are {lost_volumes} of the volume's {volumes}." if count > 1 else ""
        counted = f"{diverged} of {count * volumes} samples in {array.path}"
        warn(f"{counted} diverged, and are left out.{whole}")
    if not found and lost_volumes < volumes:
        warn(f"the region is empty in every sample of {array.path}. Check --above and --below.")
    if case.samples == 1:
        say("One sample has no error bars. For those, reconstruct with --samples 8 or more.")
