"""Tell the user whether reconstructions fit their sinograms and, if they do not, why."""

import math
from dataclasses import dataclass

import numpy as np
import torch

from svct_tools.console import caution, say, warn
from svct_tools.data.projections import Batch, projected_batches
from svct_tools.data.sinograms import TOO_THIN, Sinograms
from svct_tools.jobs.reconstruct.view_misfits import ViewMisfits
from svct_tools.methods.settings import Settings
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
    store: Store, sinograms: Sinograms, settings: Settings, A: Operator
) -> Consistency:
    method, (views, detectors) = settings.declared, sinograms.array.shape[-2:]
    if not method.fits_data and views * sinograms.size**2 > MAX_CHECKED_FBP:
        return Consistency(None, 0)
    summed, counted, rows, lost, spoilt = 0.0, 0, 0, 0, set[int]()
    step = max(1, PIXELS_AT_A_TIME // math.prod(store.row_shape))
    misfits = ViewMisfits(sinograms)
    for batch in projected_batches(store, step, sinograms, A):
        fits, bad = nmc_and_diverged(batch, sinograms)
        misfits.add(batch, bad)
        known = ~np.isnan(fits) & ~bad
        summed, counted = summed + float(fits[known].sum()), counted + int(known.sum())
        rows, lost = rows + int(known.any(1).sum()), lost + int(bad.sum())
        for item in np.compress(bad.any(1), batch.items).tolist():
            spoilt.add(store.frames[item // sinograms.count] if store.frames else item)
    samples = store.row_count * store.shape[-3]
    if lost:
        listed = ", ".join(map(str, sorted(spoilt)[:8])) + (", ..." if len(spoilt) > 8 else "")
        where = f"{'frames' if store.frames else 'items'} {listed}"
        warn(f"{lost} of {samples} samples diverged ({where}), and are stored as is.")
    # If a part of the object lies outside the result, the rest cannot fit the data.
    if not sinograms.sigma_y or lost == samples or sinograms.prepared.field > sinograms.size:
        return Consistency(None, lost)
    if not counted:
        if sinograms.too_thin:
            say(f"No NMC: {TOO_THIN}.")
        return Consistency(None, lost)
    fit = summed / counted
    say(f"NMC {fit:.3g} (1 is a fit to the level of the noise)")
    misfits.report()
    low, high = nmc_range(rows * views * detectors, 0.01)
    spread = ", so do not trust their spread" if method.samples else ""
    # FBP does not try to fit the data, and one best image may well fit the noise.
    if method.fits_data and fit >= high * NMC_MARGIN:
        cause = _cause_of_misfit(store, sinograms) or _remedy(settings)
        caution(f"the results do not fit the data{spread}. {cause}")
    elif method.samples and fit <= low / NMC_MARGIN:
        caution(f"the results fit the noise too{spread}. {_remedy(settings)}")
    return Consistency(fit, lost)


def _cause_of_misfit(store: Store, sinograms: Sinograms) -> str | None:
    """A reason for which no method could have fitted these data, if one is known."""
    sampled, geometry = store.attributes["sampled"], sinograms.acquisition.geometry
    if sampled["sigma_y"] > NMC_MARGIN**0.5 * (sinograms.sigma_y or 0):
        least = sampled["sigma_y"] * sinograms.unit_length
        return f"Their noise is below {least:.3g}, the least at which sampling is stable."
    if sampled["zoom"] < 1:
        return "The prior's grid is coarser than the detector. Give --bin, or another --prior."
    if "size" in sinograms.changes and geometry.size < geometry.detectors:
        return "The object may reach outside the image. Give a larger --size."
    if sinograms.array.attributes.get("warnings"):
        return "The likely cause is in the warnings about the scan."
    return None


def _remedy(settings: Settings) -> str:
    method = settings.declared
    if not method.samples:
        return "Check --sigma-y, or give a smaller --weight."
    hurried = settings.steps and settings.steps < settings.usual_steps
    steps = f"Give more --steps: the default is {settings.usual_steps}. " if hurried else ""
    first = "Try `svct tune`" if method.tuning else "Check --sigma-y and --prior"
    return f"{steps}{first}, or another --method."
