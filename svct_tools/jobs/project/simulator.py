"""The simulated scanner behind `svct project`."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch

from svct_tools.console import progress, say
from svct_tools.data.arrays import Array, read_rows
from svct_tools.data.units import slice_step
from svct_tools.errors import SvctError
from svct_tools.jobs.hardware import Hardware
from svct_tools.jobs.project.rig import Rig
from svct_tools.physics.acquisition import Acquisition
from svct_tools.physics.angles import even_angles
from svct_tools.physics.cone import Cone
from svct_tools.physics.operator import Operator
from svct_tools.physics.photons import Photons
from svct_tools.physics.world import World
from svct_tools.sampling.noise import Noise
from svct_tools.seeds import stream_of
from svct_tools.store.fill import Work

# The paper's Eq. 8: σ_y is this fraction of the mean range of the sinograms at this many views.
NOISE_FRACTION, REFERENCE_VIEWS = 0.01, 180
# By default, the longest ray through a typical image lets e⁻³ of its photons through.
USUAL_DEPTH = 3.0
# Line integrals may be below zero by this share of the largest, as those of a prior's draws can.
MAX_NEGATIVE = 0.5
# The images' attributes that tell `reconstruct` that they are the slices of one volume.
INHERITED = ("spacing", "positions")


class Simulator:
    """It sets the noise level from all the images, and then projects them batch by batch."""

    def __init__(
        self, images: Array, rig: Rig, backend: str, seed: int, hardware: Hardware
    ) -> None:
        size = images.shape[1]
        self._images, self._backend = images, backend
        self._batch = hardware.batch_size or 2 * hardware.batch(size)
        # Other images get other noise. The first slices of two volumes may both be empty.
        self._stream = (seed, "project", stream_of(read_rows(images, [len(images) // 2])))
        self._inherited = {n: value for n in INHERITED if (value := images.attributes.get(n))}
        self._acquisition = Acquisition.from_attributes(rig.as_attributes(size), *rig.shape(size))
        if rig.vectors:
            self._place(World.of(rig.vectors.name, rig.vectors.columns["vectors"]))
        elif rig.cameras:
            geometry = rig.cameras.apply(self._acquisition.geometry)
            self._acquisition = replace(self._acquisition, geometry=geometry)
        if rig.cameras:
            self._acquisition = self._acquisition.with_gains(rig.cameras.column("gain", 1))
        self._A = self._acquisition.operator(hardware.device(), backend)
        self._unit = self._acquisition.unit_length(self._inherited.get("pixel_size"))
        self._photons: Photons | None = None
        if rig.photons:
            self._photons = Photons(rig.photons, rig.attenuation or self._usual_attenuation())
            self._sigma_y = self._counting_noise(self._photons)
        else:
            stated = self._papers_noise() if rig.sigma_y is None else rig.sigma_y
            self._sigma_y = stated / self._unit

    def work(self) -> Work:
        taken = replace(self._acquisition, sigma_y=self._sigma_y, photons=self._photons)
        attributes = taken.as_attributes() | self._inherited
        return Work(lambda rows, _: self._measure(rows), self._batch, attributes)

    def _place(self, world: World) -> None:
        """The images are a volume about the origin, and the detectors have a row for each."""
        count, circle = len(self._images), self._acquisition.geometry
        if (pitch := slice_step(self._images) if count > 1 else 1.0) is None:
            raise SvctError(f"--vectors needs evenly spaced slices, unlike {self._images.path}'s.")
        pixel = self._inherited.get("spacing") or world.pixel
        say(
            f"Vectors: voxels of {pixel:.4g} mm. Columns, rows and slices run along "
            f"{', '.join(world.axes)}"
        )
        geometry = world.geometry(circle.size, circle.detectors, pixel, pixel * pitch)
        cone = Cone((count - 1) / 2, (*range(count),), (*range(count),), pitch)
        placed = replace(self._acquisition, geometry=geometry, cone=cone)
        self._acquisition = placed if count > 1 else placed.planar
        self._inherited |= {"spacing": pixel, "pixel_size": pixel}

    def _measure(self, rows: Sequence[int]) -> np.ndarray:
        clean = self._project(self._A, rows)
        noise = Noise([(*self._stream, row) for row in rows], self._A.device)
        normal = noise.normal(*clean.shape[1:]).cpu().numpy()
        if self._photons:
            return self._photons.measured(clean, normal)
        return clean + self._sigma_y * normal

    def _project(self, A: Operator, rows: Sequence[int]) -> np.ndarray:
        if A.cone is None:
            return A(torch.from_numpy(read_rows(self._images, rows)).to(A.device)).cpu().numpy()
        # These rows see a slab of the volume, and air beyond its ends.
        geometry, count = A.geometry, len(self._images)
        cone = replace(A.cone, rows=tuple(rows)).with_crossed_slices(geometry, geometry.reach + 1)
        slices = np.array(cone.slices)
        x = read_rows(self._images, slices.clip(0, count - 1).tolist())
        x[(slices < 0) | (slices >= count)] = 0
        slab = replace(self._acquisition, cone=cone).operator(A.device)
        return slab(torch.from_numpy(x).to(A.device)).cpu().numpy()

    def _sinograms(self, A: Operator) -> Iterator[np.ndarray]:
        """The sinogram of each image in turn, without noise."""
        count = len(self._images)
        with progress("noise level", count) as advance:
            for first in range(0, count, self._batch):
                rows = range(count)[first : first + self._batch]
                yield from self._project(A, rows)
                advance(len(rows))

    def _mean_range(self) -> float:
        geometry = self._acquisition.geometry
        angles = tuple(even_angles(REFERENCE_VIEWS, fan=geometry.source is not None))
        circle = replace(geometry, angles=angles, cameras=None)
        reference = Acquisition(circle, self._acquisition.values)
        sinograms = self._sinograms(reference.operator(self._A.device, self._backend))
        return float(np.mean([np.ptp(sinogram) for sinogram in sinograms], dtype=float))

    def _papers_noise(self) -> float:
        level = _rounded(NOISE_FRACTION * self._mean_range() * self._unit)
        say(f"Noise: sigma_y = {level:g} (1% of the mean range at 180 views; --sigma-y)")
        return level

    def _usual_attenuation(self) -> float:
        if not (span := self._mean_range()):
            raise SvctError("These images are blank, so they set no scale. Give --attenuation.")
        attenuation = _rounded(USUAL_DEPTH / span)
        say(f"Attenuation: {attenuation:g} a pixel of value 1 (--attenuation)")
        return attenuation

    def _counting_noise(self, photons: Photons) -> float:
        """The root mean square of all measurements' noise. Negative attenuation is refused."""
        lowest, highest, variance = 0.0, 0.0, 0.0
        for sinogram in self._sinograms(self._A):
            lowest, highest = min(lowest, sinogram.min()), max(highest, sinogram.max())
            variance += np.mean(photons.deviation(sinogram.clip(min=0)) ** 2) / len(self._images)
        if lowest < -MAX_NEGATIVE * highest:
            raise SvctError(
                f"--photons needs images of attenuation, but line integrals of {self._images.path} "
                f"go down to {lowest:.3g}. `svct import` maps Hounsfield units to the range 0 to 1."
            )
        return _rounded(math.sqrt(variance))


def _rounded(value: float) -> float:
    """So that the last bits of a sum do not depend on the batch size."""
    return float(f"{value:.5g}")
