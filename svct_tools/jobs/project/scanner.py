"""The simulated scanner behind `svct project`."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from svct_tools.console import progress, say
from svct_tools.data.arrays import Array, read_rows
from svct_tools.errors import SvctError
from svct_tools.jobs.hardware import Hardware
from svct_tools.physics.acquisition import Acquisition
from svct_tools.physics.noise import NOISE_FRACTION, USUAL_DEPTH, Photons, ranges, reference_scan
from svct_tools.physics.operator import Operator
from svct_tools.sampling.noise import Noise
from svct_tools.store.fill import Work

if TYPE_CHECKING:
    from svct_tools.jobs.project.job import Rig


class Scanner:
    def __init__(
        self, images: Array, rig: "Rig", backend: str, seed: int, hardware: Hardware
    ) -> None:
        size = images.shape[1]
        self._images, self._seed, self._backend = images, seed, backend
        self._batch = hardware.batch_size or 2 * hardware.batch(size)
        self._shape = rig.shape(size)
        stated = {"size": size, "angles": rig.angles, "values": rig.values, "source": rig.source}
        self._acquisition = Acquisition.from_attributes(stated, *self._shape)
        self._A = self._acquisition.operator(hardware.device(), backend)
        self._photons = self._counting(rig.photons, rig.attenuation) if rig.photons else None
        self._sigma_y = self._typical_noise() if rig.sigma_y is None else rig.sigma_y

    def readings(self) -> Work:
        attributes = replace(self._acquisition, sigma_y=self._sigma_y).as_attributes()
        if photons := self._photons:
            attributes |= {"photons": photons.incident, "attenuation": photons.attenuation}
            return self._work(lambda *given: photons.integrals(photons.counts(*given)), attributes)
        return self._work(lambda clean, normal: clean + self._sigma_y * normal, attributes)

    def levels(self) -> Work:
        """The noise of each of those readings, when photons are counted."""
        photons = self._photons
        assert photons is not None
        return self._work(lambda *given: photons.deviation(photons.counts(*given)), {})

    def _work(self, measure: Callable[[Tensor, Tensor], Tensor], attributes: dict) -> Work:
        def values(rows: Sequence[int]) -> Tensor:
            noise = Noise([(self._seed, "project", row) for row in rows], self._A.device)
            return measure(self._A(self._read(rows)), noise.normal(*self._shape))

        return Work(lambda rows, _: values(rows).cpu().numpy(), self._batch, attributes)

    def _read(self, rows: Sequence[int]) -> Tensor:
        return torch.from_numpy(read_rows(self._images, rows)).to(self._A.device)

    def _mean(self, A: Operator, figure: Callable[[Tensor], Tensor]) -> float:
        """Over the images, of a figure of each one's sinogram."""
        count, total = len(self._images), 0.0
        with progress("noise level", count) as advance:
            for first in range(0, count, self._batch):
                rows = range(count)[first : first + self._batch]
                total += float(figure(A(self._read(rows))).double().sum())
                advance(len(rows))
        return total / count

    def _mean_range(self) -> float:
        reference = reference_scan(self._acquisition).operator(self._A.device, self._backend)
        return self._mean(reference, ranges)

    def _counting(self, incident: float, attenuation: float | None) -> Photons:
        if attenuation is None:
            if not (span := self._mean_range()):
                raise SvctError("These images are blank, so they set no scale. Give --attenuation.")
            attenuation = _rounded(USUAL_DEPTH / span)
            say(f"Attenuation: {attenuation:g} a pixel of value 1 (--attenuation)")
        return Photons(incident, attenuation)

    def _typical_noise(self) -> float:
        if photons := self._photons:

            def variance(clean: Tensor) -> Tensor:
                return photons.deviation(photons.expected(clean)).square().mean((1, 2))

            return _rounded(math.sqrt(self._mean(self._A, variance)))
        level = _rounded(NOISE_FRACTION * self._mean_range())
        say(f"Noise: sigma_y = {level:g} (1% of the mean range at 180 views; --sigma-y)")
        return level


def _rounded(value: float) -> float:
    """So that the last bits of a sum do not depend on the batch size."""
    return float(f"{value:.5g}")
