"""How well a result fits each view. With a few cameras, that shows which of them is off."""

import numpy as np

from svct_tools.console import say
from svct_tools.data.projections import Batch
from svct_tools.data.sinograms import Sinograms

MAX_VIEWS = 12


class ViewMisfits:
    """Sums of squares over the live measurements, of the samples that did not diverge."""

    def __init__(self, sinograms: Sinograms) -> None:
        self._sinograms = sinograms
        self._wanted = sinograms.measured and sinograms.views <= MAX_VIEWS
        self._sums = np.zeros((2, sinograms.views))

    def add(self, batch: Batch, diverged: np.ndarray) -> None:
        for measured, lost in zip(batch.measured, diverged, strict=True):
            if measured and self._wanted:
                y, live = (
                    measured.sinogram.double().numpy(),
                    np.isfinite(np.asarray(measured.sigma_y)),
                )
                for projections in measured.projections.numpy()[~lost]:
                    self._sums += (live * np.square([projections - y, y])).sum(axis=-1)

    def report(self) -> None:
        if self._wanted and self._sums[1].all():
            shares = np.sqrt(self._sums[0] / self._sums[1])
            pairs = sorted(
                zip(self._sinograms.prepared.views or range(len(shares)), shares, strict=True)
            )
            listed = ", ".join(f"{view}: {share:.1%}" for view, share in pairs)
            say(f"Misfit of each view, over its root mean square: {listed}")
