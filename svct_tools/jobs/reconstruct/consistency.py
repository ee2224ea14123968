"""Tell the user whether reconstructions fit their sinograms."""

import math
from dataclasses import dataclass

import numpy as np
import torch

from svct_tools.console import say, warn
from svct_tools.data.projections import Batch, projected_batches
from svct_tools.data.sinograms import Sinograms
from svct_tools.data.slabs import TOO_THIN
from svct_tools.methods.declaration import Method
from svct_tools.metrics.fidelity import diverged, nmc, nmc_range
from svct_tools.physics.operator import Operator
from svct_tools.store.store import Store

# A noise level that was estimated is itself off by some percent, so chance is not the only margin.
NMC_MARGIN = 1.3
# Projecting this many pixels times views back takes longer than FBP itself.
MOST_CHECKED_FBP = 2**28
CHECKED_PIXELS = 2**18  # at a time


@dataclass(frozen=True)
class Consistency:
    """`nmc` is None without a noise level. It covers the samples that did not diverge."""

    nmc: float | None
    diverged: int


def fits_and_losses(batch: Batch, sinograms: Sinograms) -> tuple[np.ndarray, np.ndarray]:
    """The NMC of each sample, or NaN where it has no readings, and which have diverged."""
    fits = np.full(batch.samples.shape[:2], np.nan)
    for own, measured in zip(fits, batch.measured, strict=True):
        if measured:
            own[:] = nmc(measured.projections, measured.sinogram, measured.sigma_y).numpy()
    pairs = zip(batch.samples, sinograms.integrals(batch.items), strict=True)
    return fits, torch.stack([diverged(x, sinograms.scale, None, y) for x, y in pairs]).numpy()


def report_consistency(
    store: Store, sinograms: Sinograms, method: Method, A: Operator
) -> Consistency:
    _, views, detectors = sinograms.array.shape
    if not method.fits_data and views * sinograms.size**2 > MOST_CHECKED_FBP:
        return Consistency(None, 0)
    # Filled in place: small arrays that outlive each chunk would keep its freed memory from reuse.
    fits, lost = np.empty(store.shape[:2]), np.empty(store.shape[:2], bool)
    step = max(1, CHECKED_PIXELS // math.prod(store.shape[1:]))
    for batch in projected_batches(store, step, sinograms, A):
        fits[batch.items], lost[batch.items] = fits_and_losses(batch, sinograms)
    if lost.any():
        items = np.flatnonzero(lost.any(1))
        listed = ", ".join(map(str, items[:8])) + (", ..." if len(items) > 8 else "")
        warn(
            f"{lost.sum()} of {lost.size} samples diverged (items {listed}), and are stored as is."
        )
    # What lies outside the result explains a part of the data, so the rest cannot fit them.
    cropped = (sinograms.stated("field") or 0) > sinograms.size
    if not sinograms.sigma_y or lost.all() or cropped:
        return Consistency(None, int(lost.sum()))
    known = ~np.isnan(fits) if sinograms.acquisition.cone else np.ones_like(lost)
    if not (known & ~lost).any():
        say(f"No NMC: {TOO_THIN}.")
        return Consistency(None, int(lost.sum()))
    fit = float(fits[known & ~lost].mean())
    say(f"NMC {fit:.3g} (1 is a fit to the level of the noise)")
    low, high = nmc_range(int(known.any(1).sum()) * views * detectors, 0.01)
    if not method.samples:
        # One best image may well fit the noise, and FBP does not try to fit the data.
        if method.fits_data and fit >= high * NMC_MARGIN:
            warn("the results do not fit the data. Check --sigma-y, or give a smaller --weight.")
    elif not low / NMC_MARGIN < fit < high * NMC_MARGIN:
        fault = "do not fit the data" if fit > 1 else "fit the noise too"
        remedy = "Try `svct tune`" if method.tuning else "Check --sigma-y and --prior"
        remedy += ", or another --method"
        warn(f"the results {fault}, so do not trust their spread. {remedy}.")
    return Consistency(fit, int(lost.sum()))
