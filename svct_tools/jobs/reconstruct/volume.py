"""Whether a stack is sampled as one volume, and how alike its slices are then."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from svct_tools.console import say, warn
from svct_tools.data.sinograms import Sinograms
from svct_tools.store.recipe import Recipe

if TYPE_CHECKING:
    from svct_tools.sampling.volume import Place

REVISION = 1
"""Of the numbers in `sampling/volume.py`."""


@dataclass(frozen=True)
class Volume:
    """`positions` are in pixels of the result."""

    stretch: float
    positions: Sequence[float]
    steady: float = 0.0

    @property
    def id(self) -> str:
        """For a recipe. The sinograms' own id is the same whether or not they state positions."""
        return Recipe("volume", asdict(self)).id

    def places(
        self, stream: tuple[int, str], positions: Sequence[float], samples: int, zoom: float
    ) -> list["Place"]:
        """Of each sample at each position, on a grid `zoom` times as fine as the result's."""
        from svct_tools.sampling.volume import Place

        return [
            Place((*stream, "volume", sample), position * zoom / self.stretch)
            for position in positions
            for sample in range(samples)
        ]


def find_volume(sinograms: Sinograms, wanted: bool | None) -> Volume | None:
    """None for slices that are sampled independently. Unless told, it is `wanted` for a scan."""
    if len(sinograms.array) < 2 or not (sinograms.measured if wanted is None else wanted):
        return None
    import numpy as np

    from svct_tools.scan.stretch import find_steady_share, find_stretch

    white = (sinograms.sigma_y or 0.0) * (1 - sinograms.acquisition.smooth_share) ** 0.5
    positions = sinograms.positions
    stack = (lambda row: sinograms.read([row])[0]), np.array(positions), white
    if (stretch := find_stretch(*stack)) is not None:
        steady = 0.0 if sinograms.stated("cone") else find_steady_share(*stack, stretch)
        found = f"a stretch of {stretch:g} and {steady:.0%} in common"
        say(f"Volume: slices are sampled as one object, with {found} (--no-volume)")
        return Volume(stretch, positions, steady)
    unrelated = "the sinograms show no likeness between neighbours, so each is sampled on its own"
    if wanted:
        warn(f"{unrelated}. --volume needs the slices of one object, in order and close together.")
    else:
        say(f"Volume: {unrelated}")
    return None
