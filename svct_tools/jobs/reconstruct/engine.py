"""Reconstruct rows of a sinograms store, in the units and on the grid that the prior needs."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from svct_tools.console import Advance, say
from svct_tools.data.priors import PriorFile
from svct_tools.data.sinograms import Sinograms
from svct_tools.jobs.hardware import Hardware, keep_freed_memory
from svct_tools.jobs.reconstruct.meter import Meter
from svct_tools.jobs.reconstruct.volume import Volume
from svct_tools.methods.draw import draw_posterior, sample_labels
from svct_tools.methods.settings import Settings
from svct_tools.physics.frame import Frame
from svct_tools.physics.operator import Operator
from svct_tools.physics.resample import Regridding, resize
from svct_tools.priors.files import load_prior
from svct_tools.priors.prior import Prior
from svct_tools.sampling.measurement import Measurement
from svct_tools.sampling.noise import Noise
from svct_tools.sampling.surroundings import surroundings
from svct_tools.sampling.volume import Shares, VolumeNoise

# In the prior's units, for each pixel of width: about 2% of the paper's noise.
LEAST_NOISE = 1e-4
# How far an estimated scale may be from a power of ten that is taken to be meant.
UNIT_RANGE = (0.4, 2.0)


class Reconstructor:
    def __init__(
        self,
        sinograms: Sinograms,
        file: PriorFile | None,
        hardware: Hardware,
        backend: str = "torch",
        frame: Frame | None = None,
        volume: Volume | None = None,
    ) -> None:
        keep_freed_memory()
        self.sinograms, self.volume, self.device = sinograms, volume, hardware.device()
        prior = load_prior(file.path, self.device) if file else None
        whole, self.scale = sinograms.acquisition, sinograms.scale if file else 1.0
        self.frame = frame or Frame.around(sinograms.size, sinograms.stated("field") or 0)
        size = self.frame.size
        if prior and not prior.any_size:
            self.frame = Frame.around(sinograms.size, 0)
            size, self.scale = prior.size, self._scale_in_units()
        if frame:
            say(f"Object: within {size} x {size} pixels, which alone are sampled (--no-crop)")
        self.regridding = Regridding(replace(whole, geometry=self.frame.of(whole.geometry)), size)
        # Priors and TV expect a positive object.
        self.sign = sinograms.stated("sign") or 1
        target = self.regridding.target
        if size != self.frame.size:
            say(
                f"The prior is for {size} x {size} images: the {sinograms.array.shape[2]} "
                f"detectors are resampled to {target.geometry.detectors}, and the result back to "
                f"{sinograms.size}."
            )
        self.A = target.operator(self.device, backend)
        self.batch_size, self.meter = hardware.batch(size), Meter()
        self.prior = self.meter.watching(self._batched(prior)) if prior else None
        self.sigma_y = (target.sigma_y or 0) / self.scale
        if self.prior and self.sigma_y < LEAST_NOISE * size:
            self.sigma_y = LEAST_NOISE * size
            least = self.sigma_y * self.scale / self.regridding.noise_gain
            say(f"Noise: sampling with sigma_y = {least:.3g}, the least that is stable.")
        self.effective_sizes: list[float] = []

    def _batched(self, prior: Prior) -> Prior:
        """One that takes all the images that `draw` gives it at once."""
        return prior

    def _scale_in_units(self) -> float:
        """A prior for one kind of object knows its values, so data in its units keep them."""
        findings = self.sinograms.stated("findings") or {}
        if "scale" not in findings or findings["scale"]["given"]:
            return self.scale
        pixel = self.sinograms.acquisition.unit_length(self.sinograms.stated("pixel_size"))
        unit = 10.0 ** round(math.log10(self.scale * pixel))
        if not UNIT_RANGE[0] < self.scale * pixel / unit < UNIT_RANGE[1]:
            return self.scale
        say(f"Scale: rounded to {unit:g}, as for data in this prior's own units (--scale)")
        return unit / pixel

    def measurement(self, rows: Sequence[int]) -> Measurement:
        return self._split(rows)[0]

    def _split(self, rows: Sequence[int]) -> tuple[Measurement, torch.Tensor | None]:
        """That of the frame and, if it is only a part of the grid, the images around it."""
        whole = self.sinograms.acquisition
        taken, around = self.sinograms.measurement(rows, whole.operator(self.device)), None
        if self.frame.size < self.sinograms.size:
            around = surroundings(taken.y, whole, self.frame)
        return self._in_units(taken, around, self.A), around

    def _in_units(
        self, taken: Measurement, around: torch.Tensor | None, A: Operator
    ) -> Measurement:
        y, relative = taken.y if around is None else taken.y - taken.A(around), taken.relative_noise
        y = self.regridding.readings(self.sign * y) / self.scale
        relative = None if relative is None else self.regridding.relative_noise(relative)
        return Measurement(A, y, self.sigma_y, relative, taken.smooth_share)

    def _restored(self, images: torch.Tensor, around: torch.Tensor | None) -> np.ndarray:
        """On the result's grid, and in its units."""
        restored = self.frame.on_grid(resize(images, self.frame.size), self.sinograms.size)
        restored *= self.sign * self.scale
        return (restored if around is None else restored + around).cpu().numpy()

    def _noise(
        self, rows: Sequence[int], samples: int, stream: tuple[int, str], batch: slice
    ) -> Noise:
        labels = sample_labels(*stream, rows, samples)[batch]
        if self.volume is None:
            return Noise(labels, self.device)
        places = self.volume.places(stream, self._positions(rows), samples, self.regridding.zoom)
        taken = self.sinograms.acquisition
        # A cone's rays cross several slices, so none has readings of its own.
        white = 0.0 if taken.cone else 1 - taken.smooth_share
        shares = Shares(self.volume.steady, taken.geometry.views, white)
        return VolumeNoise(labels, self.device, places[batch], self.regridding.size, shares)

    def _positions(self, rows: Sequence[int]) -> Sequence[float]:
        assert self.volume
        return [self.volume.positions[row] for row in rows]

    def draw(
        self,
        rows: Sequence[int],
        samples: int,
        settings: Settings,
        stream: tuple[int, str],
        advance: Advance,
    ) -> np.ndarray:
        """(rows, samples, N, N). `stream` is the seed and the command."""
        (measured, around), size = self._split(rows), self.sinograms.size
        images = np.empty((len(rows) * samples, size, size), np.float32)
        at_once = max(1, self.batch_size // settings.copies)
        for batch in torch.arange(len(images)).split(at_once):
            first, share = int(batch[0]), len(batch) / samples
            drawn = draw_posterior(
                self.prior,
                measured.select((batch // samples).to(self.device)),
                self._noise(rows, samples, stream, slice(first, first + len(batch))),
                settings,
                lambda done, share=share: advance(done * share),  # type: ignore[misc]
            )
            haze = None if around is None else around[batch // samples]
            images[first : first + len(batch)] = self._restored(drawn.images, haze)
            if drawn.effective_size is not None:
                self.effective_sizes += drawn.effective_size.tolist()
        return images.reshape(len(rows), samples, *images.shape[1:])
