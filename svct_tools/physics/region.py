"""The region of interest: the square that is solved for, in or around the result's grid."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from svct_tools.physics.geometry import Geometry

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class Region:
    """Its top left corner is at this pixel of the grid, and may lie outside it."""

    top: int
    left: int
    size: int

    @classmethod
    def around(cls, grid: int, size: int) -> "Region":
        """A region of at least the grid's size, with the same middle."""
        margin = max(0, (size - grid) // 2)
        return cls(-margin, -margin, grid + 2 * margin)

    def of(self, geometry: Geometry) -> Geometry:
        """The same views, with this region as their image."""
        shift = (self.size - geometry.size) / 2
        return replace(geometry, size=self.size, origin=(self.left + shift, self.top + shift))

    def on_grid(self, images: "Tensor", grid: int) -> "Tensor":
        """Images of the region on the whole grid, with zero where it does not reach."""
        from torch.nn.functional import pad

        spare = grid - self.size
        return pad(images, (self.left, spare - self.left, self.top, spare - self.top))
