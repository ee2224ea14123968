"""The mean of a series' sinograms, which is the sinogram of the mean flow."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from svct_tools.console import Advance, say
from svct_tools.data.arrays import short_name
from svct_tools.data.inputs import SHARED
from svct_tools.data.sinograms import Sinograms
from svct_tools.physics.acquisition import Acquisition
from svct_tools.seeds import derive_seed
from svct_tools.store.fill import Work, fill
from svct_tools.store.output import Output
from svct_tools.store.plan import Plan
from svct_tools.store.recipe import Recipe
from svct_tools.store.store import Store

if TYPE_CHECKING:
    import numpy as np

    from svct_tools.scan.corrections.row import CleanRow

REVISION = 2
SURVEYED_ROWS, PROBED_ROWS = 32, 5
SHOWS = 0.25  # Of the strongest row's peak.


def mean_sinograms(series: Sinograms, as_frame: bool = False) -> Sinograms:
    """`as_frame` adds one frame's noise, to give what the cameras would see of a steady flow."""
    source = series.array
    options = {"revision": REVISION, "rms": as_frame or None} | series.changes
    plan = Plan(
        f"{short_name(source)}-mean",
        "sinograms",
        source.shape[1:],
        Recipe("average", options, {"sinograms": source.id}),
        {"sinograms": source.link},
        source.history,
        with_noise=True,
    )

    def start() -> Work:
        import numpy as np

        taken = series.acquisition if as_frame else _acquisition_of_mean(series)
        white = ((1 - taken.smooth_share) * (1 - 1 / len(series.frames))) ** 0.5
        stated = source.attributes | series.changes | {"scale": series.prepared.scale}
        attributes = {name: stated[name] for name in (*SHARED, "views") if name in stated}
        attributes |= taken.as_attributes() | {"positions": list(series.row_positions)}

        def compute(rows: Sequence[int], advance: Advance) -> Any:
            y, levels = _mean(series, rows)
            if as_frame:
                rngs = (np.random.default_rng(derive_seed(series.stream, row)) for row in rows)
                normal = np.stack([rng.standard_normal(y.shape[1:]) for rng in rngs])
                y += white * np.nan_to_num(levels, posinf=0) * normal
            if series.sigma_y:
                return y, levels * (taken.sigma_y or 0) / series.sigma_y
            return y, np.where(np.isinf(levels), np.inf, taken.sigma_y or 0)

        return Work(compute, plan.chunk_rows, attributes | {"stream": series.stream})

    made = fill(plan, start, Output())
    assert made is not None
    return Sinograms.of(Store(made))


def _mean(series: Sinograms, rows: Sequence[int]) -> "tuple[np.ndarray, np.ndarray]":
    """The mean of these rows, and one frame's typical noise. Dead in most frames is dead."""
    import numpy as np

    count, shape = len(series.frames), (len(rows), *series.array.shape[-2:])
    sums, (variance, live, filmed) = np.zeros((2, *shape)), np.zeros((3, *shape))
    for index in range(count):
        y, levels = series.read_with_noise([index * series.rows + row for row in rows])
        levels = np.full_like(y, series.sigma_y or 0) if levels is None else levels
        # A dead pixel holds the values beside it, but a dead row holds those of other cameras.
        own = np.isfinite(levels).any(axis=-1, keepdims=True)
        sums += y, own * y
        filmed += own
        variance += np.nan_to_num(levels, posinf=0) ** 2
        live += np.isfinite(levels)
    typical = np.sqrt(variance / live.clip(1))
    mean = np.where(filmed, sums[1] / filmed.clip(1), sums[0] / count)
    return mean, np.where(2 * live > count, typical, np.inf)


def _acquisition_of_mean(series: Sinograms) -> Acquisition:
    """Random noise falls as the root of the frames, but a camera's fixed errors do not fall.

    So the noise is estimated again, from the mean itself.
    """
    from svct_tools.scan.estimates.noise import find_noise

    taken, probes = series.acquisition, _probes(series)
    planar, deflected = [] if taken.coupled else probes, taken.values == "deflections"
    relative = series.prepared.findings.get("contradiction", {}).get("value", 0.0)
    noise, _ = find_noise(
        probes, planar, taken.geometry, None, deflected, taken.gains or 1.0, relative
    )
    # Rows that cross slices cannot be tested against each other, so a frame's smooth errors stay.
    kept = (series.sigma_y or 0) * taken.smooth_share**0.5 if taken.coupled else 0.0
    least = (series.sigma_y or 0) / len(series.frames) ** 0.5
    sigma_y, smooth = max(math.hypot(noise.typical, kept), least), noise.smooth or kept
    say(f"Noise: {sigma_y * series.unit_length:.3g} in the mean of {len(series.frames):,} frames")
    return replace(taken, sigma_y=sigma_y, smooth_share=(smooth / (sigma_y or 1)) ** 2)


def _probes(series: Sinograms) -> "list[CleanRow]":
    """A few rows of the mean that show the flow. Air would hide the cameras' fixed errors."""
    import numpy as np

    from svct_tools.scan.corrections.row import CleanRow
    from svct_tools.scan.measures import peak

    def spread(count: int, most: int) -> list[int]:
        return sorted({int((place + 0.5) * count / most) for place in range(most)})

    y, levels = _mean(series, spread(series.rows, SURVEYED_ROWS))
    rows = [CleanRow.of(*row) for row in zip(y, np.isinf(levels), strict=True) if not row[1].all()]
    least = SHOWS * max(peak(row.sinogram) for row in rows)
    showing = [row for row in rows if peak(row.sinogram) >= least]
    return [showing[place] for place in spread(len(showing), PROBED_ROWS)]
