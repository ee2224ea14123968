"""Random changes to training images, which make a few patients stand for many."""

import math
from dataclasses import dataclass
from functools import lru_cache

import torch
from torch import Tensor
from torch.nn import functional

SHIFT = 0.024  # of the image's side
LOG_ZOOM = 0.06
LOG_ANISOTROPY = 0.032
WARPS = {4: 0.008, 9: 0.0032}  # control points a side: their deviation, of the image's side
# Interpolation softens fine detail, which the low noise levels have to learn. So the share of
# images that are warped halves at DETAIL_LEVEL, and fades below it. The rest move by whole pixels.
MAX_WARPED, DETAIL_LEVEL = 0.8, 0.2


@dataclass(frozen=True)
class Augmentation:
    """Flips, turns of up to `rotation` degrees, and values multiplied or divided by up to `gain`.

    Unless it is `rigid`, it also shifts, zooms and bends the images.
    """

    rotation: float
    rigid: bool = False
    gain: float = 1.0

    def dice(self, sigmas: Tensor, generator: torch.Generator) -> Tensor:
        """The few numbers in [0, 1] that decide what happens to the image of each noise level."""
        dice = torch.rand(len(sigmas), 9 + sum(2 * side**2 for side in WARPS), generator=generator)
        dice[:, 0] = dice[:, 0] < MAX_WARPED / (1 + (DETAIL_LEVEL / sigmas) ** 2)
        return dice

    def apply(self, images: Tensor, dice: Tensor) -> Tensor:
        """Change images (B, N, N), on their device."""
        size = images.shape[-1]
        signed = (2 * dice - 1).split([1, 1, 1, 1, 1, 2, 2, *(2 * side**2 for side in WARPS)], 1)
        choice, flip, angle, gain, zoom, anisotropy, shift, *knots = signed
        loose = 0 if self.rigid else 1
        warped = (choice > 0) * loose
        angle = angle[:, 0] * math.radians(self.rotation) * (1 if self.rigid else warped[:, 0])
        lengths = torch.exp(warped * (LOG_ZOOM * zoom + LOG_ANISOTROPY * anisotropy))
        lengths[:, :1] *= torch.where(flip < 0, -1, 1)
        shift = (loose * SHIFT * size * shift).round() * 2 / size
        affine = torch.cat([lengths[..., None] * _rotation(angle), shift[..., None]], dim=2)
        grid = functional.affine_grid(affine, [len(images), 1, size, size], align_corners=False)
        for (side, deviation), moves in zip(WARPS.items(), knots, strict=True):
            # The grid spans 2, and a uniform number on ±√3 has a deviation of 1.
            moves = (warped * 2 * math.sqrt(3) * deviation * moves).view(-1, 2, side, side)
            spline = _spline(side, size, images.device)
            grid += (spline @ moves @ spline.T).movedim(1, -1)
        moved = functional.grid_sample(images[:, None], grid, mode="bicubic", align_corners=False)
        lowest = images.amin((1, 2), keepdim=True).clamp(max=0)
        return moved[:, 0].maximum(lowest) * self.gain ** gain[..., None]


def _rotation(angle: Tensor) -> Tensor:
    return torch.stack([angle.cos(), -angle.sin(), angle.sin(), angle.cos()], 1).view(-1, 2, 2)


@lru_cache(maxsize=len(WARPS))
def _spline(points: int, size: int, device: torch.device) -> Tensor:
    """The matrix (size, points) of cubic interpolation between evenly spaced points."""
    units = torch.eye(points, device=device)[None, None]
    return functional.interpolate(units, (size, points), mode="bicubic", align_corners=True)[0, 0]
