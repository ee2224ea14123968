"""The whole of `svct reconstruct`: from a store or a user's file, to a store or an image file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from svct_tools.console import is_leader, say
from svct_tools.data.tuned import with_weight
from svct_tools.errors import SvctError
from svct_tools.formats.export.files import is_export_path
from svct_tools.jobs.export import export, export_recipe, is_exported
from svct_tools.jobs.hardware import Hardware
from svct_tools.jobs.reconstruct.job import Reconstruction
from svct_tools.jobs.reconstruct.reading import Reading, read_input
from svct_tools.methods.settings import Settings
from svct_tools.store.output import Output
from svct_tools.store.shard import Shard
from svct_tools.store.store import Store

SAMPLES_FOR_ERROR_BARS = 8
PICTURES = (".tif", ".tiff", ".png")
# Pixels times views, over all samples: some ten minutes of a CPU. The network counts as views.
LONG_JOB, NETWORK_VIEWS = 2**31, 300


@dataclass(frozen=True)
class Request:
    """`weight` is a number or a file from `tune`. None leaves a choice to the defaults."""

    settings: Settings
    prior: str | None = None
    weight: str | None = None
    samples: int | None = None
    summary: bool | None = None
    seed: int = 0
    backend: str = "torch"
    crop: bool = True
    volume: bool | None = None


def reconstruct_file(
    path: Path,
    request: Request,
    reading: Reading,
    hardware: Hardware,
    output: Output,
    shard: Shard | None = None,
) -> Path | None:
    target = _export_target(output, request.summary)
    sinograms, scan, whole = read_input(path, reading)
    if scan:
        output.spare(scan.files)
    picture = bool(scan and target and target.suffix.lower() in PICTURES)
    samples, summary = _samples_and_summary(request, picture, reading.check)
    settings = with_weight(request.settings, request.weight, sinograms.views)
    job = Reconstruction.of(
        sinograms, request.prior, settings, samples, request.seed, request.backend, request.crop
    ).as_volume(request.volume)

    # Whether the image file may be written is settled before the long part, not after it.
    recipe = export_recipe(job.plan.recipe.id, summary)
    done = target and is_exported(target, recipe, output, job.plan.links.values())
    if done and whole is None:
        return target
    if scan and job.prior:
        _advise_if_long(job)
    made = job.run(hardware, Output() if target else output, shard)
    if made is None or not is_leader():
        return None
    notes: dict[str, Any] = {}
    if scan and whole:
        from svct_tools.jobs.reconstruct.left_out import check_left_out

        notes["left_out"] = check_left_out(Store(made), sinograms.acquisition, whole, scan)
    if target is None:
        return made
    say(f"The full result is kept in {made}")
    return export(made, summary, output, notes | vars(job.consistency(made, hardware)))


def _samples_and_summary(request: Request, picture: bool, check: bool) -> tuple[int, bool]:
    """A `picture` of a user's own scan has error bars unless they ask otherwise."""
    sampled, summary = request.settings.declared.samples, request.summary
    if summary is None:
        summary = sampled and picture and request.samples is None
    samples = request.samples or (SAMPLES_FOR_ERROR_BARS if sampled and (summary or check) else 1)
    if summary and (samples < 2 or not sampled):
        raise SvctError("--summary needs a method that samples, and --samples 2 or more.")
    return samples, summary


def _export_target(output: Output, summary: bool | None) -> Path | None:
    if output.path and is_export_path(output.path):
        return output.path
    if summary or (output.path and _is_other_format(output.path)):
        raise SvctError(
            "For an image file, and for --summary, end -o in .tif, .npy, .nii.gz or .png. "
            "For a store, end it in .zarr."
        )
    return None


def _is_other_format(path: Path) -> bool:
    """A suffix such as .nrrd or .h5 is one, but not the end of a name such as run_0.5."""
    return path.suffix[1:2].isalpha() and path.suffix.lower() != ".zarr"


def _advise_if_long(job: Reconstruction) -> None:
    slices, views = job.sinograms.count, job.sinograms.views
    size = job.frame.size if job.frame else job.sinograms.size
    if slices * job.samples * (views + NETWORK_VIEWS) * size**2 > LONG_JOB:
        say(
            f"Drawing {slices * job.samples:,} samples of {size} x {size} from {views:,} views "
            "may take hours on a CPU. For a first look, give --slices 0 --bin 2, or "
            "--method fbp."
        )
