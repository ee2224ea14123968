"""Images -> sinograms."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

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

    from svct_tools.physics.geometry import Geometry
    from svct_tools.physics.projector import Operator


def project(
    path: Path,
    views: int | Sequence[float],
    sigma_y: float | None,
    backend: str,
    seed: int,
    hardware: Hardware,
    output: Output,
) -> Path | None:
    """`views` is a count, evenly spaced, or angles in radians. No `sigma_y` means Eq. 8."""
    images = open_array(path, "images")
    count, size, width = images.shape
    if size != width:
        raise SvctError(f"{path} holds {size} x {width} images. `svct import` makes them square.")
    if sigma_y is not None:
        check_sigma_y(sigma_y)
    angles = [i * math.pi / views for i in range(views)] if isinstance(views, int) else views

    def start() -> Work:
        import torch

        from svct_tools.physics.geometry import Geometry
        from svct_tools.physics.projector import Projector
        from svct_tools.physics.torch_radon import TorchRadonProjector
        from svct_tools.sampling.noise import Noise

        device, batch = hardware.device(), hardware.batch_size or 2 * hardware.batch(size)

        def operator(geometry: Geometry) -> "Operator":
            return (TorchRadonProjector if backend == "torch-radon" else Projector)(
                geometry, device
            )

        def read(rows: Sequence[int]) -> "Tensor":
            return torch.from_numpy(read_rows(images, rows)).to(device)

        A = operator(Geometry.of(size, angles))
        level = _paper_noise(images, read, operator, batch) if sigma_y is None else sigma_y

        def compute(rows: Sequence[int], advance: Advance) -> "np.ndarray":
            noise = Noise([(seed, "project", row) for row in rows], device)
            return (A(read(rows)) + level * noise.normal(len(angles), size)).cpu().numpy()

        return Work(compute, batch, {"angles": list(angles), "sigma_y": level})

    options = {
        "views" if isinstance(views, int) else "angles": views,
        "sigma_y": sigma_y,
        "backend": None if backend == "torch" else backend,
        "seed": seed,
    }
    plan = Plan(
        f"{short_name(images)}-p{len(angles)}",
        "sinograms",
        (count, len(angles), size),
        Recipe("project", options, {"images": images.id}),
        images.links | {"images": images.link},
        images.history,
    )
    return fill(plan, start, output)


def _paper_noise(
    images: Array,
    read: Callable[[Sequence[int]], "Tensor"],
    operator: Callable[["Geometry"], "Operator"],
    batch: int,
) -> float:
    from svct_tools.physics.geometry import Geometry
    from svct_tools.physics.noise import NOISE_FRACTION, REFERENCE_VIEWS, sinogram_ranges

    A = operator(Geometry.even(images.shape[1], REFERENCE_VIEWS))
    total = 0.0
    with progress("noise level", len(images)) as advance:
        for first in range(0, len(images), batch):
            rows = range(len(images))[first : first + batch]
            total += float(sinogram_ranges(A, read(rows)).double().sum())
            advance(len(rows))
    # Rounded, so that the last bits of a sum do not depend on the batch size.
    level = float(f"{NOISE_FRACTION * total / len(images):.5g}")
    say(f"Noise: sigma_y = {level:g} (1% of the mean range at 180 views; --sigma-y)")
    return level
