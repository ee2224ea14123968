"""Tell the user whether reconstructions fit their sinograms and, if they do not, why."""

import math
from dataclasses import dataclass

import numpy as np
import torch

from svct_tools.console import say, warn
from svct_tools.data.projections import Batch, projected_batches
from svct_tools.data.sinograms import TOO_THIN, Sinograms
from svct_tools.methods.declaration import Method
from svct_tools.metrics.fidelity import diverged, nmc, nmc_range
from svct_tools.physics.operator import Operator
from svct_tools.store.store import Store

# An estimated noise level is itself off by some percent, so chance is not the only margin.
NMC_MARGIN = 1.3
# In pixels times views. Projecting more than this again takes longer than FBP itself.
MAX_CHECKED_FBP = 2**28
PIXELS_AT_A_TIME = 2**18


@dataclass(frozen=True)
class Consistency:
    """`nmc` is that of the samples which did not diverge, or None if it cannot be computed."""

    nmc: float | None
    diverged: int


def nmc_and_diverged(batch: Batch, sinograms: Sinograms) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's NMC, which is NaN where it has no measurements, and whether it diverged."""
    fits = np.full(batch.samples.shape[:2], np.nan)
    for own, measured in zip(fits, batch.measured, strict=True):
        if measured:
            own[:] = nmc(measured.projections, measured.sinogram, measured.sigma_y).numpy()
    scale, pairs = (
        sinograms.prepared.scale,
        zip(batch.samples, sinograms.integrals(batch.items), strict=True),
    )
    return fits, torch.stack([diverged(x, scale, None, y) for x, y in pairs]).numpy()


def report_consistency(
    store: Store, sinograms: Sinograms, method: Method, A: Operator
) -> Consistency:
    _, views, detectors = sinograms.array.shape
    if not method.fits_data and views * sinograms.size**2 > MAX_CHECKED_FBP:
        return Consistency(None, 0)
    # Filled in place: small arrays that outlive each chunk would keep its freed memory from reuse.
    fits, lost = np.empty(store.shape[:2]), np.empty(store.shape[:2], bool)
    step = max(1, PIXELS_AT_A_TIME // math.prod(store.shape[1:]))
    for batch in projected_batches(store, step, sinograms, A):
        fits[batch.items], lost[batch.items] = nmc_and_diverged(batch, sinograms)
    if lost.any():
        items = np.flatnonzero(lost.any(1))
        listed = ", ".join(map(str, items[:8])) + (", ..." if len(items) > 8 else "")
        warn(
            f"{lost.sum()} of {lost.size} samples diverged (items {listed}), and are stored as is."
        )
    # If a part of the object lies outside the result, the rest cannot fit the data.
    if not sinograms.sigma_y or lost.all() or sinograms.prepared.field > sinograms.size:
        return Consistency(None, int(lost.sum()))
    known = ~np.isnan(fits) & ~lost
    if not known.any():
        if sinograms.too_thin:
            say(f"No NMC: {TOO_THIN}.")
        return Consistency(None, int(lost.sum()))
    fit = float(fits[known].mean())
    say(f"NMC {fit:.3g} (1 is a fit to the level of the noise)")
    low, high = nmc_range(int(known.any(1).sum()) * views * detectors, 0.01)
    spread = ", so do not trust their spread" if method.samples else ""
    # FBP does not try to fit the data, and one best image may well fit the noise.
    if method.fits_data and fit >= high * NMC_MARGIN:
        cause = _cause_of_misfit(store, sinograms) or _remedy(method)
        warn(f"the results do not fit the data{spread}. {cause}")
    elif method.samples and fit <= low / NMC_MARGIN:
        warn(f"the results fit the noise too{spread}. {_remedy(method)}")
    return Consistency(fit, int(lost.sum()))


def _cause_of_misfit(store: Store, sinograms: Sinograms) -> str | None:
    """A reason for which no method could have fitted these data, if one is known."""
    sampled, geometry = store.attributes["sampled"], sinograms.acquisition.geometry
    if sampled["sigma_y"] > NMC_MARGIN**0.5 * (sinograms.sigma_y or 0):
        return (
            f"Their noise is below {sampled['sigma_y']:.3g}, the least at which sampling is stable."
        )
    if sampled["zoom"] < 1:
        return "The prior's grid is coarser than the detector. Give --bin, or another --prior."
    if "size" in sinograms.changes and geometry.size < geometry.detectors:
        return "The object may reach outside the image. Give a larger --size."
    if sinograms.array.attributes.get("warnings"):
        return "The likely cause is in the warnings about the scan."
    return None


def _remedy(method: Method) -> str:
    if not method.samples:
        return "Check --sigma-y, or give a smaller --weight."
    first = "Try `svct tune`" if method.tuning else "Check --sigma-y and --prior"
    return f"{first}, or another --method."
