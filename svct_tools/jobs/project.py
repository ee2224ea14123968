"""Images -> sinograms."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from svct_tools.console import Advance, progress, say
from svct_tools.data.arrays import Array, open_array, read_rows, short_name
from svct_tools.data.sinograms import check_sigma_y
from svct_tools.errors import SvctError
from svct_tools.jobs.hardware import Hardware
from svct_tools.store.fill import Work, fill
from svct_tools.store.output import Output
from svct_tools.store.plan import Plan
from svct_tools.store.recipe import Recipe

if TYPE_CHECKING:
    import numpy as np
    from torch import Tensor

    from svct_tools.physics.operator import Operator

MOST_SIZE = 8192


@dataclass(frozen=True)
class Rig:
    """The user's options. `views` is a count, evenly spaced, or angles in radians.

    With no `sigma_y`, the noise follows the paper's Eq. 8.
    """

    views: int | Sequence[float]
    detectors: int | None = None
    values: str = "integrals"
    sigma_y: float | None = None

    @property
    def angles(self) -> list[float]:
        if isinstance(self.views, int):
            return [i * math.pi / self.views for i in range(self.views)]
        return list(self.views)

    def as_recipe(self, size: int) -> dict[str, Any]:
        return {
            "views" if isinstance(self.views, int) else "angles": self.views,
            "detectors": None if self.detectors == size else self.detectors,
            "values": None if self.values == "integrals" else self.values,
            "sigma_y": self.sigma_y,
        }


def project(
    path: Path, rig: Rig, backend: str, seed: int, hardware: Hardware, output: Output
) -> Path | None:
    images = open_array(path, "images")
    count, size, width = images.shape
    if size != width:
        raise SvctError(f"{path} holds {size} x {width} images. `svct import` makes them square.")
    if size > MOST_SIZE:
        raise SvctError(
            f"{path} holds {size:,} x {size:,} images, and projecting stops at {MOST_SIZE:,}. "
            "`svct import --size` makes them smaller."
        )
    if rig.sigma_y is not None:
        check_sigma_y(rig.sigma_y)
    shape = (len(rig.angles), rig.detectors or size)

    def start() -> Work:
        import torch

        from svct_tools.physics.acquisition import Acquisition
        from svct_tools.physics.noise import reference_scan
        from svct_tools.sampling.noise import Noise

        device, batch = hardware.device(), hardware.batch_size or 2 * hardware.batch(size)

        def read(rows: Sequence[int]) -> "Tensor":
            return torch.from_numpy(read_rows(images, rows)).to(device)

        stated = {"size": size, "angles": rig.angles, "values": rig.values}
        acquisition, level = Acquisition.from_attributes(stated, *shape), rig.sigma_y
        A = acquisition.operator(device, backend)
        if level is None:
            reference = reference_scan(acquisition).operator(device, backend)
            level = _paper_noise(images, read, reference, batch)

        def compute(rows: Sequence[int], advance: Advance) -> "np.ndarray":
            noise = Noise([(seed, "project", row) for row in rows], device)
            return (A(read(rows)) + level * noise.normal(*shape)).cpu().numpy()

        return Work(compute, batch, replace(acquisition, sigma_y=level).as_attributes())

    options = {"backend": None if backend == "torch" else backend, "seed": seed}
    plan = Plan(
        f"{short_name(images)}-p{shape[0]}",
        "sinograms",
        (count, *shape),
        Recipe("project", rig.as_recipe(size) | options, {"images": images.id}),
        images.links | {"images": images.link},
        images.history,
    )
    return fill(plan, start, output)


def _paper_noise(
    images: Array, read: Callable[[Sequence[int]], "Tensor"], reference: "Operator", batch: int
) -> float:
    from svct_tools.physics.noise import NOISE_FRACTION, ranges

    total = 0.0
    with progress("noise level", len(images)) as advance:
        for first in range(0, len(images), batch):
            rows = range(len(images))[first : first + batch]
            total += float(ranges(reference(read(rows))).double().sum())
            advance(len(rows))
    # Rounded, so that the last bits of a sum do not depend on the batch size.
    level = float(f"{NOISE_FRACTION * total / len(images):.5g}")
    say(f"Noise: sigma_y = {level:g} (1% of the mean range at 180 views; --sigma-y)")
    return level
