"""The map from a scan's units and grid to those that a prior expects, and back."""

from dataclasses import dataclass, replace

from torch import Tensor

from svct_tools.physics.acquisition import Acquisition
from svct_tools.physics.operator import Operator
from svct_tools.physics.region import Region
from svct_tools.physics.resample import Regridding, resize
from svct_tools.sampling.measurement import Measurement


@dataclass(frozen=True)
class PriorUnits:
    """A method sees `region` of the result's `grid` as `size` x `size` pixels, divided by `scale`.

    `scale` is negative for a negative object, since priors and TV expect a positive one.
    `min_noise` is the least noise, in the prior's units, that the method is told of.
    """

    grid: int
    region: Region
    size: int
    scale: float
    min_noise: float = 0.0

    @property
    def zoom(self) -> float:
        return self.size / self.region.size

    def regridding(self, acquisition: Acquisition) -> Regridding:
        geometry = self.region.of(acquisition.geometry)
        return Regridding(replace(acquisition, geometry=geometry), self.size)

    def sigma_y(self, acquisition: Acquisition) -> float:
        """The noise that the method assumes, in the scan's units."""
        least = self.min_noise * abs(self.scale) / self.regridding(acquisition).noise_gain
        return max(acquisition.sigma_y or 0.0, least)

    def to_prior(self, taken: Measurement, acquisition: Acquisition, A: Operator) -> Measurement:
        """`A` is the operator of `regridding(acquisition).target`."""
        regridding, relative = self.regridding(acquisition), taken.relative_noise
        return Measurement(
            A,
            regridding.measurements(taken.y) / self.scale,
            self.sigma_y(acquisition) * regridding.noise_gain / abs(self.scale),
            None if relative is None else regridding.relative_noise(relative),
            taken.smooth_share,
        )

    def from_prior(self, images: Tensor) -> Tensor:
        """The images in the result's units and on its grid, with zeros outside the region."""
        return self.scale * self.region.on_grid(resize(images, self.region.size), self.grid)
