"""The map from a scan's units and grid to those that a prior expects, and back."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

from torch import Tensor

from svct_tools.console import say
from svct_tools.data.sinograms import Sinograms
from svct_tools.errors import SvctError
from svct_tools.jobs.reconstruct.request import MAX_SAMPLED_SIZE
from svct_tools.jobs.reconstruct.support import region_of_interest
from svct_tools.physics.acquisition import Acquisition
from svct_tools.physics.operator import Operator
from svct_tools.physics.region import Region
from svct_tools.physics.resample import Regridding, resize
from svct_tools.priors.prior import Prior
from svct_tools.sampling.measurement import Measurement

# The least noise at which sampling is stable, in the prior's units and for each pixel of width.
MIN_NOISE = 1e-4


@dataclass(frozen=True)
class PriorUnits:
    """A method sees `region` of the result's `grid` as `size` x `size` pixels, divided by `scale`.

    `scale` is negative for a negative object, since priors and TV expect a positive one.
    """

    grid: int
    region: Region
    size: int
    scale: float
    min_noise: float = MIN_NOISE

    @classmethod
    def choose(cls, sinograms: Sinograms, prior: Prior | None, crop: bool) -> Self:
        """Choose what the method sees, and tell the user where that is not the result itself."""
        grid, prepared = sinograms.size, sinograms.prepared
        region = Region.around(grid, 0 if prior and not prior.any_size else prepared.field)
        if prior is None:
            return cls(grid, region, region.size, prepared.sign, min_noise=0)
        if crop and (found := region_of_interest(sinograms)):
            region = found
            say(
                f"Object: within {region.size} pixels across; the rest is sampled coarsely (--crop)"
            )
        if region.size > MAX_SAMPLED_SIZE:
            raise SvctError(
                f"Sampling stops at {MAX_SAMPLED_SIZE:,} pixels across, and there are "
                f"{region.size:,}. Give --bin {-(-region.size // MAX_SAMPLED_SIZE)} or a smaller "
                "--size, or use --method fbp."
            )
        size = region.size if prior.any_size else prior.size
        units = cls(grid, region, size, prepared.sign * prepared.scale)
        if size != region.size:
            detectors = units._regridding(sinograms.acquisition).target.geometry.detectors
            say(
                f"The prior is for {size} x {size} images: the {sinograms.array.shape[-1]} "
                f"detectors are resampled to {detectors}, and the result back to {grid}."
            )
        if (least := units.sigma_y(sinograms.acquisition)) > (sinograms.sigma_y or 0):
            least *= sinograms.unit_length
            say(f"Noise: sampling with sigma_y = {least:.3g}, the least that is stable.")
        return units

    @property
    def zoom(self) -> float:
        return self.size / self.region.size

    @property
    def background(self) -> Self | None:
        """A coarse view of the whole grid, if the region leaves a part of that out."""
        whole = Region.around(self.grid, 0)
        return (
            replace(self, region=whole, size=self.size // 2)
            if self.region.size < self.grid
            else None
        )

    def sigma_y(self, acquisition: Acquisition) -> float:
        """The noise that the method assumes, in the scan's units."""
        least = self.min_noise * self.size * abs(self.scale)
        return max(acquisition.sigma_y or 0.0, least / self._regridding(acquisition).noise_gain)

    def to_prior(
        self, taken: Measurement, acquisition: Acquisition, build: Callable[[Acquisition], Operator]
    ) -> Measurement:
        regridding, relative = self._regridding(acquisition), taken.relative_noise
        return Measurement(
            build(regridding.target),
            regridding.measurements(taken.y) / self.scale,
            self.sigma_y(acquisition) * regridding.noise_gain / abs(self.scale),
            None if relative is None else regridding.relative_noise(relative),
            taken.smooth_share,
        )

    def from_prior(self, images: Tensor) -> Tensor:
        """The images in the result's units and on its grid, with zeros outside the region."""
        return self.scale * self.region.on_grid(resize(images, self.region.size), self.grid)

    def _regridding(self, acquisition: Acquisition) -> Regridding:
        geometry = self.region.of(acquisition.geometry)
        return Regridding(replace(acquisition, geometry=geometry), self.size)
