"""`--check`: compare reconstructions with views that they were not given."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from svct_tools.console import say
from svct_tools.data.inputs import is_scan, open_sinograms, part_of
from svct_tools.data.projections import projected_batches
from svct_tools.data.scans import Report
from svct_tools.data.sinograms import TOO_THIN, Sinograms
from svct_tools.errors import SvctError
from svct_tools.metrics.prediction import inside_interval
from svct_tools.scan.options import ScanOptions
from svct_tools.store.store import Store

EVERY = 5
MAX_VIEWS = 180
# A measurement this many times its noise is behind the object. Air is easy to predict.
SHADOW = 5


def split_views(
    path: Path, options: ScanOptions, size: int | None, report: Report
) -> tuple[Sinograms, Sinograms]:
    """The views to reconstruct from, and those to predict.

    A scan is prepared twice, so that no estimate for the former rests on the latter.
    """
    whole = open_sinograms(path, replace(options, views=None), size, "none", series=True)
    if whole.views < 3:
        raise SvctError("--check needs three views or more, since it leaves some out.")
    numbers = np.array(whole.prepared.views or range(whole.views))
    counted = numbers if is_scan(path) else np.arange(whole.views)  # as --views counts them
    kept = options.views or sorted(np.delete(counted, slice(2, None, EVERY)).tolist())
    used = open_sinograms(path, replace(options, views=kept), size, report, series=True)
    shared = np.isin(numbers, used.prepared.views)
    if shared.all():
        raise SvctError("--views leaves no view out, so there is nothing for --check to predict.")
    if used.prepared.field > used.size:
        raise SvctError(
            "The object is wider than the image, which alone cannot predict a view. "
            f"For --check, give --size {used.prepared.field}."
        )
    left = np.flatnonzero(~shared)
    array = part_of(Sinograms.of(whole.array), left[:: -(-len(left) // MAX_VIEWS)].tolist())
    left_out = Sinograms.of(array, whole.changes.get("sigma_y"), size=used.size)
    if left_out.too_thin:
        raise SvctError(f"--check cannot predict a view, since {TOO_THIN}.")
    # A few views may not show the direction of rotation that all of them do.
    angles = dict(zip(numbers.tolist(), whole.acquisition.geometry.angles, strict=True))
    alike = np.dot([angles[view] for view in used.prepared.views], used.acquisition.geometry.angles)
    return used, _reversed(left_out) if alike < 0 else left_out


def _reversed(sinograms: Sinograms) -> Sinograms:
    geometry = sinograms.acquisition.geometry
    geometry = replace(geometry, angles=tuple(-angle for angle in geometry.angles))
    return replace(sinograms, acquisition=replace(sinograms.acquisition, geometry=geometry))


def check_left_out(store: Store, left_out: Sinograms) -> dict[str, Any]:
    """The error of the mean's predictions and, with several samples, their interval's coverage."""
    # Rows: all live measurements, and those behind the object. Columns: count, squared error, hits.
    totals = np.zeros((2, 3))
    for batch in projected_batches(store, 1, left_out, left_out.acquisition.operator()):
        for row in filter(None, batch.measured):
            live = np.isfinite(levels := np.asarray(row.sigma_y))
            y, noise = row.sinogram.numpy()[live], levels[live]
            predicted = row.projections.numpy()[:, live]
            hits = inside_interval(predicted, y, noise) if len(predicted) > 1 else 0 * y
            columns = np.stack([np.ones(len(y)), (predicted.mean(0) - y) ** 2, hits])
            totals += [columns.sum(1), columns[:, np.abs(y) > SHADOW * noise].sum(1)]
    (_, squared_error, coverage), (_, _, in_shadow) = totals / np.maximum(totals[:, :1], 1)
    error, sigma_y = left_out.unit_length * np.array([squared_error**0.5, left_out.sigma_y or 0])
    result = {"views": left_out.views, "rms_error": float(error), "noise": float(sigma_y)}
    line = f"rms error {error:.3g}, against noise of {sigma_y:.3g}"
    if store.shape[-3] > 1:
        result |= {"coverage_90": float(coverage), "coverage_90_in_shadow": float(in_shadow)}
        line += (
            f"; {coverage:.0%} of measurements lie in the 90% interval "
            f"({in_shadow:.0%} behind the object)"
        )
    say(f"Check on {left_out.views} views left out: {line}")
    return result
