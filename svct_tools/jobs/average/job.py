"""A series -> reconstructions of its mean, or of its standard deviation over time."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from svct_tools.console import Advance, say
from svct_tools.data.arrays import Array, each_frame, follow, open_array, read_rows, short_name
from svct_tools.data.priors import prior_that_made
from svct_tools.data.sinograms import Sinograms
from svct_tools.errors import SvctError
from svct_tools.jobs.average.mean import mean_sinograms
from svct_tools.jobs.hardware import Hardware
from svct_tools.jobs.reconstruct.job import INHERITED, Reconstruction
from svct_tools.jobs.reconstruct.request import Request
from svct_tools.methods.settings import Settings
from svct_tools.seeds import derive_seed
from svct_tools.store.fill import Work, fill
from svct_tools.store.output import Output
from svct_tools.store.plan import Plan
from svct_tools.store.recipe import Recipe
from svct_tools.store.store import Store, is_store

if TYPE_CHECKING:
    import numpy as np

REVISION = 1
# What the RMS takes over from the samples of the mean flow.
KEPT = (*INHERITED, "positions", "volume", "unrelated", "method", "prior")


def average(
    path: Path,
    rms: bool,
    prior: str | None,
    samples: int,
    seed: int,
    hardware: Hardware,
    output: Output,
) -> Path | None:
    given = _open_series(path)
    output.spare([path])
    series, request = _as_reconstructed(given, prior)
    of_mean = replace(request, samples=samples, seed=seed)
    if not request.settings.declared.samples:
        of_mean = replace(of_mean, samples=1)
    mean = Reconstruction(mean_sinograms(series, as_frame=rms), of_mean, hardware)
    if not rms:
        return mean.run(output)
    # Only two samples of a frame tell what its views show from what they leave open.
    needed = 2 if mean.prior else 1
    enough = given.kind == "reconstructions" and given.shape[2] >= needed and prior is None
    redraw = None if enough else Reconstruction(series, replace(request, samples=needed), hardware)
    return _rms(given, redraw, mean, output)


def _open_series(path: Path) -> Array:
    if path.exists() and not is_store(path):
        raise SvctError(f"{path} is not a store. Give it to `svct prepare` or `svct reconstruct`.")
    kind = "sinograms" if is_store(path) and Store(path).kind == "sinograms" else "reconstructions"
    given = open_array(path, kind, series=True)
    if len(given.frames) < 2:
        raise SvctError(
            f"{path} is not a series of two or more frames. Say which axis of the scan is time, "
            "as in --axes tvsd."
        )
    return given


def _as_reconstructed(given: Array, prior: str | None) -> tuple[Sinograms, Request]:
    """The series' sinograms, and the options that its frames were reconstructed with."""
    if given.kind == "sinograms":
        return Sinograms.of(given), Request(Settings(), prior)
    options = given.attributes["recipe"]["options"]
    changes = {name: options.get(name) for name in ("sigma_y", "size", "scale", "units")}
    series = Sinograms.of(follow(given, "sinograms", "the sinograms themselves"), **changes)
    request = Request.from_recipe(options)
    return series, replace(request, prior=prior or prior_that_made(given))


def _rms(
    given: Array, redraw: Reconstruction | None, steady: Reconstruction, output: Output
) -> Path | None:
    request = steady.request
    options = {"rms": True, "samples": request.samples, "seed": request.seed, "revision": REVISION}
    inputs = {"series": given.id, "steady": steady.plan.recipe.id}
    plan = Plan(
        f"{short_name(given)}-rms",
        "reconstructions",
        steady.plan.shape,
        Recipe("average", options, inputs),
        {"series": given.link},
        given.history,
    )

    def start() -> Work:
        import numpy as np

        from svct_tools.metrics.fluctuation import rms_samples

        if redraw:
            say(f"Reconstructing the frames, with {redraw.request.samples} samples of each")
        frames = _made(redraw) if redraw else given
        say("Reconstructing the mean flow as one frame, to tell what a steady flow would show")
        mean = _made(steady)

        def compute(rows: Sequence[int], advance: Advance) -> Any:
            # Every slice gets the same random numbers, so that a sample is one volume.
            rng = np.random.default_rng(derive_seed(request.seed, "rms"))
            each = (_sound(frame, rows) for frame in each_frame(frames))
            return rms_samples(each, _sound(mean, rows), rng)

        kept = {name: mean.attributes[name] for name in KEPT if name in mean.attributes}
        return Work(compute, plan.chunk_rows, kept | {"spread": True})

    return fill(plan, start, output)


def _sound(frame: Array, rows: Sequence[int]) -> "np.ndarray":
    """The samples of these rows. One that diverged would swamp the RMS, so another stands in."""
    import torch

    from svct_tools.metrics.fidelity import diverged

    values, scale = read_rows(frame, rows, finite=False), frame.attributes.get("scale") or 1.0
    for row, samples in zip(rows, values, strict=True):
        lost = diverged(torch.from_numpy(samples), scale).numpy()
        if lost.all():
            raise SvctError(
                f"All samples of slice {row} diverged in a frame of {frame.path}, so it has no "
                "RMS. Reconstruct it with another --method or --seed."
            )
        samples[lost] = samples[lost.argmin()]
    return values


def _made(job: Reconstruction) -> Store:
    path = job.run(Output())
    assert path is not None
    return Store(path)
