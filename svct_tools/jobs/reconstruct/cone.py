"""Reconstruct a cone beam a slab at a time, since its rays tie each slice to its neighbours."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import torch

from svct_tools.console import Advance
from svct_tools.data.slabs import slabs
from svct_tools.jobs.reconstruct.engine import Reconstructor
from svct_tools.methods.draw import draw_posterior
from svct_tools.methods.settings import Settings
from svct_tools.physics.cone import Cone, nearest, spread_of
from svct_tools.priors.prior import Prior, with_denoiser
from svct_tools.sampling.linear import in_batches
from svct_tools.sampling.measurement import Measurement
from svct_tools.sampling.surroundings import surroundings


class ConeReconstructor(Reconstructor):
    """A slab is solved with all that its rays cross, and only its own slices are kept."""

    _last: tuple[list[int], np.ndarray] | None = None

    @cached_property
    def _slabs(self) -> list[list[int]]:
        return slabs(self.sinograms.acquisition)

    def _batched(self, prior: Prior) -> Prior:
        return with_denoiser(prior, in_batches(prior.denoise, self.batch_size))

    def draw(
        self,
        rows: Sequence[int],
        samples: int,
        settings: Settings,
        stream: tuple[int, str],
        advance: Advance,
    ) -> np.ndarray:
        size, places = self.sinograms.size, {item: i for i, item in enumerate(rows)}
        images = np.empty((len(rows), samples, size, size), np.float32)
        for items in self._slabs:
            if not (count := len(places.keys() & items)):
                continue
            # After an interruption, two calls in a row may each want a part of one slab.
            if self._last is None or self._last[0] != items:
                self._last = None
                tick = _scaled(advance, count / samples)
                self._last = items, self._draw_slab(items, samples, settings, stream, tick)
            for item, made in zip(*self._last, strict=True):
                if item in places:
                    images[places[item]] = made
        return images

    def _draw_slab(
        self,
        items: list[int],
        samples: int,
        settings: Settings,
        stream: tuple[int, str],
        tick: Advance,
    ) -> np.ndarray:
        whole, size = self.sinograms.acquisition, self.sinograms.size
        assert whole.cone
        wanted = [whole.cone.slices[item] for item in items]
        spread = min(spread_of(whole.geometry), spread_of(self.regridding.source.geometry))
        slab = whole.cone.only(wanted, spread)
        if settings.declared.fits_data:
            slab = slab.completed(spread)
        measured, around = self._split_slab(slab, nearest(whole.cone.rows, slab.rows))
        kept = nearest(slab.slices, wanted)
        images = np.empty((len(items), samples, size, size), np.float32)
        for sample in range(samples):
            # By the slices' numbers, so that slabs agree on the noise of those that they share.
            noise = self._noise(slab.slices, samples, stream, slice(sample, None, samples))
            drawn = draw_posterior(self.prior, measured, noise, settings, tick).images
            images[:, sample] = self._restored(
                drawn[kept], None if around is None else around[kept]
            )
        return images

    def _split_slab(self, slab: Cone, rows: list[int]) -> tuple[Measurement, torch.Tensor | None]:
        whole, around = replace(self.sinograms.acquisition, cone=slab), None
        taken = self.sinograms.measurement(rows, whole.operator(self.device))
        if self.frame.size < self.sinograms.size:
            # Haze is smooth enough for each row to show that of its own slice.
            haze = surroundings(taken.y, replace(whole, cone=None), self.frame)
            around = haze[nearest(slab.rows, slab.slices)]
        target = replace(self.regridding.target, cone=replace(slab, pitch=self.regridding.zoom))
        return self._in_units(taken, around, target.operator(self.device)), around

    def _positions(self, rows: Sequence[int]) -> Sequence[float]:
        """A slice's number is also its place along the axis."""
        return rows


def _scaled(advance: Advance, share: float) -> Advance:
    return lambda done: advance(done * share)
