"""Move a scan between grids that cover the same field of view."""

from dataclasses import dataclass, replace

from torch import Tensor
from torch.nn.functional import interpolate

from svct_tools.errors import SvctError
from svct_tools.physics.acquisition import Acquisition


def resize(planes: Tensor, size: int) -> Tensor:
    """(B, N, N) -> (B, size, size)."""
    if planes.shape[-1] == size:
        return planes
    return interpolate(planes[:, None], (size, size), mode="bicubic", antialias=True)[:, 0]


@dataclass(frozen=True)
class Regridding:
    """From an acquisition to the one with `size` pixels across, and detector pixels as wide."""

    source: Acquisition
    size: int

    @property
    def zoom(self) -> float:
        return self.size / self.source.geometry.size

    @property
    def gain(self) -> float:
        """What measurements are multiplied by, since their lengths are in pixels."""
        return self.source.unit_length(self.zoom)

    @property
    def noise_gain(self) -> float:
        """What independent noise is multiplied by, counted per new detector pixel."""
        return self.gain * self.zoom**0.5

    @property
    def target(self) -> Acquisition:
        old = self.source.geometry
        if old.detectors * self.size < 2 * old.size:
            raise SvctError("The grid is far wider than the detector. Give a smaller --size.")
        geometry = old.resampled(self.size, old.detectors * self.size // old.size, self.zoom)
        sigma_y = (self.source.sigma_y or 0) * self.noise_gain
        cone = self.source.cone
        cone = cone and replace(cone, pitch=cone.pitch * self.zoom)
        return replace(self.source, geometry=geometry, sigma_y=sigma_y, cone=cone, photons=None)

    def measurements(self, y: Tensor) -> Tensor:
        return self._along_detector(y, "bicubic") * self.gain

    def relative_noise(self, levels: Tensor) -> Tensor:
        return self._along_detector(levels**-2, "bilinear").rsqrt()

    def _along_detector(self, sinograms: Tensor, mode: str) -> Tensor:
        if self.zoom == 1:
            return sinograms
        # Given a size, torch would stretch the detector to fill it. It also rounds this one down.
        factors = (1.0, self.zoom + 1e-9)
        return interpolate(sinograms[:, None], None, factors, mode, antialias=True)[:, 0]
