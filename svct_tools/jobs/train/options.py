"""The options of `svct train` that decide what prior comes out."""

import math
from dataclasses import dataclass, replace

from svct_tools.errors import SvctError

DEFAULT_STEPS = {"small": 7000, "ncsnpp": 500_000}


@dataclass(frozen=True)
class Training:
    """In the result of `resolved`, None means that an option does not apply."""

    arch: str = "small"
    steps: int | None = None
    minutes: float | None = None
    augment: bool = True
    rotation: float | None = 10
    rigid: bool | None = None
    width: int | None = 64
    rank: int = 96
    components: int | None = 16
    batch_size: int | None = None
    seed: int = 0

    def resolved(self) -> "Training":
        if not math.isfinite((self.minutes or 0) + (self.rotation or 0)):
            raise SvctError("--minutes and --rotation must be finite numbers.")
        rotation = float(self.rotation or 0) if self.augment else None
        self = replace(self, rotation=rotation, rigid=(self.augment and self.rigid) or None)
        if self.arch in DEFAULT_STEPS:
            steps = self.steps or (None if self.minutes else DEFAULT_STEPS[self.arch])
            return replace(self, steps=steps, components=None, batch_size=self.batch_size or 16)
        components = self.components if self.arch == "mixture" else None
        unused = {"steps": None, "minutes": None, "width": None, "batch_size": None}
        return replace(self, components=components, **unused)  # type: ignore[arg-type]
