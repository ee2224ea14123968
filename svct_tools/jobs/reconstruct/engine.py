"""Run a method on sinograms, one block at a time: a batch of slices, or a slab of a volume."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np
import torch
from torch import Tensor

from svct_tools.console import Advance
from svct_tools.data.blocks import making
from svct_tools.data.priors import PriorFile
from svct_tools.data.sinograms import Sinograms
from svct_tools.jobs.hardware import Hardware, keep_freed_memory
from svct_tools.jobs.reconstruct.meter import Meter
from svct_tools.jobs.reconstruct.prior_units import PriorUnits
from svct_tools.jobs.reconstruct.request import Request
from svct_tools.methods.draw import draw_posterior
from svct_tools.physics.acquisition import Acquisition
from svct_tools.physics.blocks import Block, blocks, max_slices
from svct_tools.priors.files import load_prior
from svct_tools.sampling.measurement import Measurement
from svct_tools.sampling.noise import Noise
from svct_tools.sampling.volume import Likeness, Place, Shares, VolumeNoise

# A solver holds about this many copies of a slab, beside the samples that it has made.
SOLVER_COPIES = 30
Image = tuple[str, float, int]
"""One image of a batch: its frame's stream, its position along the axis, and its sample."""


class Reconstructor:
    """It holds what every block needs: the prior, its units, the operators and the batch size."""

    def __init__(
        self,
        sinograms: Sinograms,
        file: PriorFile | None,
        request: Request,
        hardware: Hardware,
        volume: Likeness | None = None,
    ) -> None:
        keep_freed_memory()
        self.sinograms, self.volume, self.device = sinograms, volume, hardware.device()
        self.prior = load_prior(file.path, self.device) if file else None
        self.units = PriorUnits.choose(sinograms, self.prior, bool(request.crop))
        self.meter, self.effective_sizes = Meter(), list[float]()
        # One operator for the result's grid, one for the prior's and one for the background's.
        build = partial(Acquisition.operator, device=self.device, backend=request.backend)
        self.operator = lru_cache(3)(build)

        method, size = request.settings.declared, self.units.size
        if (slices := max_slices(sinograms.acquisition)) > 1:
            copies = request.samples + SOLVER_COPIES * method.fits_data
            remedy = "Give --bin, fewer --samples, or --slices nearer to the source's plane."
            hardware.require(4 * copies * slices * sinograms.size**2, "One slab", remedy)
        self.batch_size = hardware.batch(size)
        if self.prior:
            held = slices * request.settings.copies
            prior, self.batch_size = hardware.batched(self.prior, size, held, method.needs_gradient)
            self.prior = self.meter.watching(prior)

    def draw(self, items: Sequence[int], request: Request, advance: Advance) -> np.ndarray:
        """These slices of the result: (items, samples, N, N)."""
        complete, made = request.settings.declared.fits_data, dict[int, np.ndarray]()
        for block in making(self.sinograms, items, complete):
            share = len(set(items).intersection(block.items)) / len(block.slices)
            images = self._draw_block(block, request, _scaled(advance, share))
            made |= {item: images[at] for item, at in zip(block.items, block.kept, strict=True)}
        return np.stack([made[item] for item in items])

    def measurement(self, items: Sequence[int]) -> Measurement:
        """What a method is given for these slices, if each is a problem of its own."""
        (block,) = blocks(self.sinograms.acquisition, items)
        return self.units.to_prior(self._read(block), block.acquisition, self.operator)

    def _draw_block(self, block: Block, request: Request, advance: Advance) -> np.ndarray:
        """Every slice that the block solves for. One sample of a slab is one batch."""
        taken, positions, coupled = (
            self._read(block),
            self._positions(block),
            block.acquisition.coupled,
        )
        count, size = len(positions), self.sinograms.size
        images = np.empty((request.samples * count, size, size), np.float32)
        at_once = count if coupled else max(1, self.batch_size // request.settings.copies)
        for batch in torch.arange(len(images)).split(at_once):
            which = [(*positions[at % count], at // count) for at in batch.tolist()]
            measured = taken if coupled else taken.select((batch % count).to(self.device))
            tick = _scaled(advance, len(batch) / request.samples)
            images[batch.numpy()] = self._draw_batch(block, measured, which, request, tick).cpu()
        return images.reshape(-1, count, size, size).swapaxes(0, 1)

    def _draw_batch(
        self, block: Block, taken: Measurement, which: list[Image], request: Request, tick: Advance
    ) -> Tensor:
        """With `--crop`, the background is drawn first, and then the region given it."""

        def solve(units: PriorUnits, y: Tensor, name: str, tick: Advance | None) -> Tensor:
            measurement = units.to_prior(replace(taken, y=y), block.acquisition, self.operator)
            noise = self._noise(units, block.acquisition, which, request.seed, name)
            drawn = draw_posterior(self.prior, measurement, noise, request.settings, tick)
            if drawn.effective_size is not None:
                self.effective_sizes += drawn.effective_size.tolist()
            return units.from_prior(drawn.images)

        if self.units.background is None:
            return solve(self.units, taken.y, "reconstruct", tick)
        background = solve(self.units.background, taken.y, "background", None)
        region = self.units.region
        background[:, region.top :, region.left :][:, : region.size, : region.size] = 0
        return background + solve(self.units, taken.y - taken.A(background), "reconstruct", tick)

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

    def _positions(self, block: Block) -> list[tuple[str, float]]:
        """The stream and the place along the axis of each slice that the block solves for."""
        sinograms, count = self.sinograms, self.sinograms.count

        def stream(item: int) -> str:
            frame = f" frame {sinograms.frames[item // count]}" if sinograms.frames else ""
            return f"{sinograms.stream}{frame}"

        if slab := block.acquisition.positions:
            return [(stream(block.items[0]), z) for z in slab]
        return [(stream(item), sinograms.positions[item % count]) for item in block.items]

    def _noise(
        self, units: PriorUnits, taken: Acquisition, which: list[Image], seed: int, name: str
    ) -> Noise:
        """Random numbers that depend on where a slice is, and not on which others were chosen."""
        images = [((seed, f"{name} {stream}"), z, sample) for stream, z, sample in which]
        labels = [
            (*own, int(z) if z == int(z) else f"{z:.6g}", sample) for own, z, sample in images
        ]
        if self.volume is None:
            return Noise(labels, self.device)
        depth = units.zoom / self.volume.anisotropy
        places = [Place((*own, "volume", sample), z * depth) for own, z, sample in images]
        # Where rays cross several slices, no slice has measurement noise of its own.
        white = 0.0 if taken.coupled else 1 - taken.smooth_share
        shares = Shares(self.volume.constant_fraction, self.sinograms.views, white)
        return VolumeNoise(labels, self.device, places, units.size, shares)


def _scaled(advance: Advance, share: float) -> Advance:
    return lambda done: advance(done * share)
