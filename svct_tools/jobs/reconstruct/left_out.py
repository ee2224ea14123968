"""Check reconstructions of a measured scan against the views that they were not given."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from svct_tools.console import say
from svct_tools.data.slabs import predictions
from svct_tools.errors import SvctError
from svct_tools.metrics.prediction import inside_interval
from svct_tools.physics.acquisition import Acquisition
from svct_tools.scan.scan import Scan
from svct_tools.store.store import Store

EVERY = 5
MOST_VIEWS = 180
# A reading this many times its noise is in the object's shadow. Air is easy to predict.
SHADOW = 5


def views_to_keep(whole: Scan) -> list[int]:
    """All but every fifth view, in order of angle."""
    if len(whole.views) < 3:
        raise SvctError("--check needs three views or more, since it leaves some out.")
    return sorted(np.delete(whole.views, slice(2, None, EVERY)).tolist())


def left_out_views(whole: Scan, used: Scan) -> np.ndarray:
    """Positions among the views of `whole`."""
    left = np.flatnonzero(~np.isin(whole.views, used.views))
    if len(left) == 0:
        raise SvctError("--views leaves no view out, so there is nothing for --check to predict.")
    return left[:: -(-len(left) // MOST_VIEWS)]


def _predictions(
    store: Store, acquisition: Acquisition, scan: Scan
) -> Iterator[tuple[tuple[np.ndarray, np.ndarray], torch.Tensor]]:
    """The scan's rows that the result explains, each with the projections of its samples."""
    if acquisition.cone:
        return ((scan.read_row(row), made) for _, row, made in predictions(acquisition, store))
    A = acquisition.operator()
    return ((scan.read(i), A(torch.from_numpy(store.read(i, i + 1)[0]))) for i in range(len(store)))


def check_left_out(
    store: Store, acquisition: Acquisition, whole: Scan, used: Scan
) -> dict[str, Any]:
    """The error of the mean's predictions and, from several samples, their interval's coverage."""
    left = left_out_views(whole, used)
    # Fewer views may not show the sense of rotation that all of them do.
    sense = np.sign(np.diff(whole.angles).sum() * np.diff(used.angles).sum()) or 1
    geometry = replace(acquisition.geometry, angles=tuple((sense * whole.angles[left]).tolist()))
    # Rows: all live readings, and those in the shadow. Columns: count, squared error, hits.
    totals = np.zeros((2, 3))
    for read, projected in _predictions(store, replace(acquisition, geometry=geometry), whole):
        measured, noise = (part[left] for part in read)
        predicted = used.unit_length * projected.numpy()
        live = np.isfinite(noise)
        predicted, measured, noise = predicted[:, live], measured[live], noise[live]
        hits = inside_interval(predicted, measured, noise) if len(predicted) > 1 else 0 * noise
        columns = np.stack([np.ones(len(noise)), (predicted.mean(0) - measured) ** 2, hits])
        totals += [columns.sum(1), columns[:, np.abs(measured) > SHADOW * noise].sum(1)]
    (_, error, coverage), (_, _, in_shadow) = totals / np.maximum(totals[:, :1], 1)
    result = {"views": len(left), "rms_error": float(np.sqrt(error)), "noise": whole.sigma_y}
    line = (
        "Check on {views} views left out: rms error {rms_error:.3g}, against noise of {noise:.3g}"
    )
    if store.shape[1] > 1:
        result |= {"coverage_90": float(coverage), "coverage_90_in_shadow": float(in_shadow)}
        line += (
            "; {coverage_90:.0%} of readings lie in the 90% interval "
            "({coverage_90_in_shadow:.0%} behind the object)"
        )
    say(line.format(**result))
    return result
