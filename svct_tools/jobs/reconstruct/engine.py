"""Run a method on sinograms, one block at a time: a batch of slices, or a slab of a volume."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np
import torch
from torch import Tensor

from svct_tools.console import Advance, say
from svct_tools.data.priors import PriorFile
from svct_tools.data.sinograms import Sinograms
from svct_tools.errors import SvctError
from svct_tools.jobs.hardware import Hardware, keep_freed_memory
from svct_tools.jobs.reconstruct.meter import Meter
from svct_tools.jobs.reconstruct.prior_units import PriorUnits
from svct_tools.methods.draw import draw_posterior
from svct_tools.methods.settings import Settings
from svct_tools.physics.acquisition import Acquisition
from svct_tools.physics.blocks import Block, blocks, max_slices
from svct_tools.physics.region import Region
from svct_tools.priors.files import load_prior
from svct_tools.priors.prior import Prior
from svct_tools.sampling.measurement import Measurement
from svct_tools.sampling.noise import Label, Noise
from svct_tools.sampling.volume import Place, Shares, Volume, VolumeNoise

MAX_SAMPLED_SIZE = 2048
# In the prior's units, for each pixel of width: about 2% of the paper's noise.
MIN_NOISE = 1e-4
# The background is sampled on a grid with this fraction of the region's pixels across.
BACKGROUND_FRACTION = 0.5


class Reconstructor:
    """With a `region`, the whole grid is first sampled coarsely, to give the background around it.

    With a `volume`, nearby slices get correlated random numbers.
    """

    def __init__(
        self,
        sinograms: Sinograms,
        file: PriorFile | None,
        settings: Settings,
        hardware: Hardware,
        backend: str = "torch",
        region: Region | None = None,
        volume: Volume | None = None,
    ) -> None:
        keep_freed_memory()
        self.sinograms, self.volume, self.device = sinograms, volume, hardware.device()
        self.prior = load_prior(file.path, self.device) if file else None
        self.units = _prior_units(sinograms, self.prior, region)
        self.background_units = region and _background_units(self.units)
        self.meter, self.effective_sizes = Meter(), list[float]()
        self.batch_size = hardware.batch(self.units.size)
        if self.prior:
            slab = max_slices(sinograms.acquisition) if settings.declared.solves_slabs else 1
            prior, self.batch_size = hardware.batched(
                self.prior,
                self.units.size,
                slab * settings.copies,
                settings.declared.needs_gradient,
            )
            self.prior = self.meter.watching(prior)
        # One for the result's grid, one for the region and one for the background.
        self.operator = lru_cache(3)(
            partial(Acquisition.operator, device=self.device, backend=backend)
        )

    def draw(
        self,
        items: Sequence[int],
        samples: int,
        settings: Settings,
        stream: tuple[int, str],
        advance: Advance,
    ) -> np.ndarray:
        """Images (items, samples, N, N). `stream` is the seed and the command's name."""
        seed, command = stream
        label, method = (seed, f"{command} {self.sinograms.stream}"), settings.declared
        made: dict[int, np.ndarray] = {}
        for block in blocks(
            self.sinograms.acquisition,
            items,
            complete=method.fits_data,
            separate=not method.solves_slabs,
        ):
            share = len(set(items).intersection(block.items)) / len(block.slices)
            images = self._draw_block(block, samples, settings, label, _scaled(advance, share))
            made |= {item: images[at] for item, at in zip(block.items, block.kept, strict=True)}
        return np.stack([made[item] for item in items])

    def measurement(self, items: Sequence[int]) -> Measurement:
        """What a method is given for these slices, if each is a problem of its own."""
        (block,) = blocks(self.sinograms.acquisition, items)
        return self._to_prior(self.units, block, self._read(block))

    def _draw_block(
        self, block: Block, samples: int, settings: Settings, label: Label, advance: Advance
    ) -> np.ndarray:
        """Every slice that the block solves for: (slices, samples, N, N)."""
        taken, count, size = self._read(block), len(block.slices), self.sinograms.size
        images = np.empty((count, samples, size, size), np.float32)
        coupled, positions = block.acquisition.coupled, self._positions(block)
        at_once = count if coupled else max(1, self.batch_size // settings.copies)
        for batch in torch.arange(count * samples).split(at_once):
            slices, numbers = batch % count, batch // count
            which = [(positions[at], n) for at, n in zip(slices, numbers.tolist(), strict=True)]
            measured = taken if coupled else taken.select(slices.to(self.device))
            tick = _scaled(advance, len(batch) / samples)
            drawn = self._draw_batch(block, measured, which, settings, label, tick)
            images[slices.numpy(), numbers.numpy()] = drawn.cpu().numpy()
        return images

    def _draw_batch(
        self,
        block: Block,
        taken: Measurement,
        which: Sequence[tuple[float, int]],
        settings: Settings,
        label: Label,
        tick: Advance,
    ) -> Tensor:
        """`which` has each image's position along the axis and the number of its sample."""

        def solve(units: PriorUnits, y: Tensor, label: Label, tick: Advance | None) -> Tensor:
            measurement = self._to_prior(units, block, replace(taken, y=y))
            noise = self._noise(units, block, which, label)
            drawn = draw_posterior(self.prior, measurement, noise, settings, tick)
            if drawn.effective_size is not None:
                self.effective_sizes += drawn.effective_size.tolist()
            return units.from_prior(drawn.images)

        if not self.background_units:
            return solve(self.units, taken.y, label, tick)
        background = solve(self.background_units, taken.y, (*label, "background"), None)
        region = self.units.region
        background[:, region.top :, region.left :][:, : region.size, : region.size] = 0
        return background + solve(self.units, taken.y - taken.A(background), label, tick)

    def _read(self, block: Block) -> Measurement:
        """The block's measurements, in the store's units."""
        y, levels = block.arrange(*self.sinograms.read_with_noise(block.rows))
        acquisition, relative = block.acquisition, None
        sigma_y = acquisition.sigma_y or 0.0
        if levels is not None:
            noise = torch.from_numpy(levels).to(self.device)
            relative = noise / sigma_y if sigma_y else noise.where(noise.isinf(), 1)
        A, measured = self.operator(acquisition), torch.from_numpy(y).to(self.device)
        return Measurement(A, measured, sigma_y, relative, acquisition.smooth_share)

    def _to_prior(self, units: PriorUnits, block: Block, taken: Measurement) -> Measurement:
        A = self.operator(units.regridding(block.acquisition).target)
        return units.to_prior(taken, block.acquisition, A)

    def _positions(self, block: Block) -> list[float]:
        """The place along the axis of each slice that the block solves for."""
        if not self.sinograms.acquisition.coupled:
            return [self.sinograms.positions[item] for item in block.items]
        pitch = self.sinograms.acquisition.operator().slice_pitch
        return [number * pitch for number in block.slices]

    def _noise(
        self, units: PriorUnits, block: Block, which: Sequence[tuple[float, int]], label: Label
    ) -> Noise:
        """Random numbers that depend on where a slice is, and not on which others were chosen."""
        labels = [(*label, int(z) if z == int(z) else f"{z:.6g}", sample) for z, sample in which]
        if self.volume is None:
            return Noise(labels, self.device)
        depth = units.zoom / self.volume.anisotropy
        places = [Place((*label, "volume", sample), z * depth) for z, sample in which]
        # Where rays cross several slices, no slice has measurement noise of its own.
        white = 0.0 if block.acquisition.coupled else 1 - block.acquisition.smooth_share
        shares = Shares(self.volume.constant_fraction, self.sinograms.views, white)
        return VolumeNoise(labels, self.device, places, units.size, shares)


def _prior_units(sinograms: Sinograms, prior: Prior | None, region: Region | None) -> PriorUnits:
    """Choose what the method sees, and tell the user where that is not the result's own grid."""
    grid, prepared = sinograms.size, sinograms.prepared
    region = region or Region.around(grid, prepared.field)
    if prior is None:
        return PriorUnits(grid, region, region.size, prepared.sign)
    size = region.size
    if not prior.any_size:
        region, size = Region.around(grid, 0), prior.size
    if size > MAX_SAMPLED_SIZE:
        raise SvctError(
            f"Sampling stops at {MAX_SAMPLED_SIZE:,} pixels across, and there are {size:,}. "
            f"Give --bin {-(-size // MAX_SAMPLED_SIZE)} or a smaller --size, or use --method fbp."
        )
    units = PriorUnits(grid, region, size, prepared.sign * prepared.scale, MIN_NOISE * size)
    if size != region.size:
        detectors = units.regridding(sinograms.acquisition).target.geometry.detectors
        say(
            f"The prior is for {size} x {size} images: the {sinograms.array.shape[2]} detectors "
            f"are resampled to {detectors}, and the result back to {grid}."
        )
    if (least := units.sigma_y(sinograms.acquisition)) > (sinograms.sigma_y or 0):
        say(f"Noise: sampling with sigma_y = {least:.3g}, the least that is stable.")
    return units


def _background_units(units: PriorUnits) -> PriorUnits:
    size = round(BACKGROUND_FRACTION * units.size)
    return PriorUnits(units.grid, Region.around(units.grid, 0), size, units.scale, MIN_NOISE * size)


def _scaled(advance: Advance, share: float) -> Advance:
    return lambda done: advance(done * share)
