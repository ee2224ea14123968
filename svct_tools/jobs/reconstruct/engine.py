"""Reconstruct rows of a sinograms store, in the units and on the grid that the prior needs."""

import math
from collections.abc import Sequence

import numpy as np
import torch

from svct_tools.console import Advance, say
from svct_tools.data.priors import PriorFile
from svct_tools.data.sinograms import Sinograms
from svct_tools.jobs.hardware import Hardware, keep_freed_memory
from svct_tools.methods.draw import draw_posterior, sample_labels
from svct_tools.methods.settings import Settings
from svct_tools.physics.projector import Projector
from svct_tools.physics.resample import noise_gain, resize, resize_sinograms, resized_geometry
from svct_tools.priors.files import load_prior
from svct_tools.sampling.measurement import Measurement
from svct_tools.sampling.noise import Noise

# In the prior's units, for each pixel of width: about 2% of the paper's noise.
LEAST_NOISE = 1e-4
# How far an estimated scale may be from a power of ten that is taken to be meant.
UNIT_RANGE = (0.4, 2.0)


class Reconstructor:
    def __init__(self, sinograms: Sinograms, file: PriorFile | None, hardware: Hardware) -> None:
        keep_freed_memory()
        self.sinograms, self.device = sinograms, hardware.device()
        self.prior = load_prior(file.path, self.device) if file else None
        self.detectors = self.size = sinograms.array.shape[2]
        self.scale: float = sinograms.array.attributes.get("scale", 1.0) if file else 1.0
        if self.prior and not self.prior.any_size:
            self.size, self.scale = self.prior.size, self._scale_in_units()
        if self.size != self.detectors:
            say(
                f"The prior is for {self.size} x {self.size} images: the {self.detectors} "
                f"detectors are resampled to {self.size}, and the result back to {self.detectors}."
            )
        self.A = Projector(resized_geometry(sinograms.geometry, self.size), self.device)
        self.batch_size = hardware.batch(self.size)
        self.sigma_y = (sinograms.sigma_y or 0) * noise_gain(self.detectors, self.size) / self.scale
        if self.prior and self.sigma_y < LEAST_NOISE * self.size:
            self.sigma_y = LEAST_NOISE * self.size
            least = self.sigma_y * self.scale / noise_gain(self.detectors, self.size)
            say(f"Noise: sampling with sigma_y = {least:.3g}, the least that is stable.")
        self.effective_sizes: list[float] = []

    def _scale_in_units(self) -> float:
        """A prior for one kind of object knows its values, so data in its units keep them."""
        attributes = self.sinograms.array.attributes
        if "scale" not in attributes or attributes["findings"]["scale"]["given"]:
            return self.scale
        pixel = attributes.get("pixel_size") or 1
        unit = 10.0 ** round(math.log10(self.scale * pixel))
        if not UNIT_RANGE[0] < self.scale * pixel / unit < UNIT_RANGE[1]:
            return self.scale
        say(f"Scale: rounded to {unit:g}, as for data in this prior's own units (--scale)")
        return unit / pixel

    def measurement(self, rows: Sequence[int]) -> Measurement:
        y, deviation = self.sinograms.read(rows)
        resized = resize_sinograms(torch.from_numpy(y).to(self.device), self.size)
        relative, smooth = None, 0.0
        if deviation is not None:
            typical = self.sinograms.sigma_y or 0
            precision = (typical / torch.from_numpy(deviation).to(self.device)) ** 2
            relative = resize(precision, y.shape[1], self.size, "bilinear").rsqrt()
            smooth = self.sinograms.array.attributes["smooth_share"]
        return Measurement(self.A, resized / self.scale, self.sigma_y, relative, smooth)

    def draw(
        self,
        rows: Sequence[int],
        samples: int,
        settings: Settings,
        stream: tuple[int, str],
        advance: Advance,
    ) -> np.ndarray:
        """(rows, samples, N, N). `stream` is the seed and the command."""
        measured = self.measurement(rows)
        labels = sample_labels(*stream, rows, samples)
        images = np.empty((len(labels), self.detectors, self.detectors), np.float32)
        at_once = max(1, self.batch_size // settings.copies)
        for batch in torch.arange(len(labels)).split(at_once):
            first, share = int(batch[0]), len(batch) / samples
            drawn = draw_posterior(
                self.prior,
                measured.select((batch // samples).to(self.device)),
                Noise(labels[first : first + len(batch)], self.device),
                settings,
                lambda done, share=share: advance(done * share),  # type: ignore[misc]
            )
            restored = resize(drawn.images, self.detectors, self.detectors) * self.scale
            images[first : first + len(batch)] = restored.cpu().numpy()
            if drawn.effective_size is not None:
                self.effective_sizes += drawn.effective_size.tolist()
        return images.reshape(len(rows), samples, *images.shape[1:])
