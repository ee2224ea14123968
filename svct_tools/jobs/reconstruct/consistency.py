"""Tell the user whether reconstructions fit their sinograms."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from svct_tools.console import say, warn
from svct_tools.data.sinograms import Sinograms
from svct_tools.methods.declaration import Method
from svct_tools.metrics.fidelity import diverged, nmc, nmc_range, top_value
from svct_tools.physics.projector import Projector
from svct_tools.store.store import Store

# A noise level that was estimated is itself off by some percent, so chance is not the only margin.
NMC_MARGIN = 1.3
# Projecting this many pixels times views back takes longer than FBP itself.
MOST_CHECKED_FBP = 2**28


@dataclass(frozen=True)
class Consistency:
    """`nmc` is None without a noise level. It covers the samples that did not diverge."""

    nmc: float | None
    diverged: int


class ConsistencyCheck:
    def __init__(self, sinograms: Sinograms, device: torch.device) -> None:
        self.sinograms, self.A = sinograms, Projector(sinograms.geometry, device)

    def __call__(self, rows: Sequence[int], images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The NMC of images (rows, samples, N, N), and which of them have diverged."""
        y, deviation = self.sinograms.read(rows)
        x, measured = (torch.from_numpy(a).to(self.A.device) for a in (images, y[:, None]))
        sigma = self.sinograms.sigma_y or 0.0
        fit = nmc(
            self.A(x), measured, sigma if deviation is None else x.new_tensor(deviation)[:, None]
        )
        scale = self.sinograms.array.attributes.get("scale", 1.0)
        tops = [[top_value(scale, None, sinogram)] for sinogram in torch.from_numpy(y)]
        return fit.cpu().numpy(), diverged(x, x.new_tensor(tops)).cpu().numpy()


def report_consistency(
    store: Store, sinograms: Sinograms, method: Method, device: torch.device
) -> Consistency:
    _, views, detectors = sinograms.array.shape
    if not method.fits_data and views * detectors**2 > MOST_CHECKED_FBP:
        return Consistency(None, 0)
    check = ConsistencyCheck(sinograms, device)
    results = [
        check(rows, store.read(rows.start, rows.stop)) for rows in map(store.rows, store.chunks)
    ]
    fits, lost = (np.concatenate(parts) for parts in zip(*results, strict=True))
    if lost.any():
        items = np.flatnonzero(lost.any(1))
        listed = ", ".join(map(str, items[:8])) + (", ..." if len(items) > 8 else "")
        warn(
            f"{lost.sum()} of {lost.size} samples diverged (items {listed}), and are stored as is."
        )
    if not sinograms.sigma_y or lost.all():
        return Consistency(None, int(lost.sum()))
    fit = float(fits[~lost].mean())
    say(f"NMC {fit:.3g} (1 is a fit to the level of the noise)")
    low, high = nmc_range(len(store) * views * detectors, 0.01)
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
