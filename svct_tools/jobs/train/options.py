"""The options of `svct train` that decide what prior comes out."""

import math
from dataclasses import dataclass, replace

from svct_tools.data.priors import PriorFile
from svct_tools.errors import SvctError

DEFAULT_STEPS = {"small": 7000, "ncsnpp": 500_000}
ADAPTING_STEPS = 1000
DEFAULT_WIDTH, DEFAULT_RANK = 64, 96


@dataclass(frozen=True)
class Training:
    """In the result of `resolved`, None means that an option does not apply."""

    arch: str | None = None
    steps: int | None = None
    minutes: float | None = None
    augment: bool = True
    rotation: float | None = 10
    rigid: bool | None = None
    gain: float | None = 1
    noisy: bool | None = None
    width: int | None = None
    rank: int | None = None
    components: int | None = 16
    batch_size: int | None = None
    seed: int = 0

    def resolved(self, start: PriorFile | None, size: int) -> "Training":
        """For images of this size, and the prior of `--from` if there is one."""
        if not math.isfinite((self.minutes or 0) + (self.rotation or 0) + (self.gain or 0)):
            raise SvctError("--minutes, --rotation and --gain must be finite numbers.")
        self = self._like(start, size) if start else self
        arch, rank = self.arch or "small", DEFAULT_RANK if self.rank is None else self.rank
        self = replace(self, arch=arch, rank=rank, rigid=self.rigid or None)
        if not self.augment:
            self = replace(self, rotation=None, rigid=None, gain=None)
        if arch in DEFAULT_STEPS:
            usual_steps = ADAPTING_STEPS if start else DEFAULT_STEPS[arch]
            return replace(
                self,
                steps=self.steps or (None if self.minutes else usual_steps),
                noisy=self.noisy or None,
                width=self.width or DEFAULT_WIDTH,
                components=None,
                batch_size=self.batch_size or 16,
            )
        components = self.components if arch == "mixture" else None
        unused = dict.fromkeys(("steps", "minutes", "noisy", "width", "batch_size"))
        return replace(self, components=components, **unused)  # type: ignore[arg-type]

    def _like(self, start: PriorFile, size: int) -> "Training":
        """The same, with the network and the rank of a prior that is to be trained further."""
        card = start.card
        if card["arch"] not in DEFAULT_STEPS:
            raise SvctError(
                f"--from needs a network that `svct train` made, and {start.name} is of the kind "
                f"{card['arch']!r}."
            )
        for name, given in (("arch", self.arch), ("width", self.width)):
            if given not in (None, card[name]):
                raise SvctError(f"{start.name} has --{name} {card[name]}. Leave out --{name}.")
        if card["arch"] == "ncsnpp" and size != card["size"]:
            raise SvctError(
                f"{start.name} is for images of {card['size']} pixels a side, not {size}. "
                f"`svct import --size {card['size']}` converts them."
            )
        rank = card["rank"] if self.rank is None else self.rank
        return replace(self, arch=card["arch"], width=card["width"], rank=rank)
