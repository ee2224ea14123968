"""The whole of `svct reconstruct`: from a store or a scan, to a store or an image file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from svct_tools.console import is_leader, say
from svct_tools.data.inputs import is_scan, open_sinograms
from svct_tools.data.scans import Report, scan_files
from svct_tools.data.tuned import with_weight
from svct_tools.errors import SvctError
from svct_tools.formats.export.files import check_export, is_export_path
from svct_tools.jobs.export import export, export_recipe, is_exported
from svct_tools.jobs.hardware import Hardware
from svct_tools.jobs.reconstruct.job import Reconstruction
from svct_tools.methods.settings import Settings
from svct_tools.scan.options import ScanOptions
from svct_tools.store.output import Output
from svct_tools.store.shard import Shard
from svct_tools.store.store import Store, is_store

SAMPLES_FOR_ERROR_BARS = 8
PICTURES = (".tif", ".tiff", ".png")


@dataclass(frozen=True)
class Request:
    """The user's options, with None for a default. `weight` is a number or a file from `tune`."""

    settings: Settings
    scan: ScanOptions
    prior: str | None
    weight: str | None
    samples: int | None
    summary: bool | None
    size: int | None
    crop: bool
    volume: bool | None
    check: bool
    seed: int
    backend: str
    report: Report


def reconstruct_file(
    path: Path, request: Request, hardware: Hardware, output: Output, shard: Shard | None = None
) -> Path | None:
    target = _export_target(output, request.summary)
    output.spare(scan_files(path, request.scan) if is_scan(path) else [path])
    if request.check:
        from svct_tools.jobs.reconstruct.left_out import check_left_out, split_views

        sinograms, left_out = split_views(path, request.scan, request.size, request.report)
    else:
        sinograms = open_sinograms(path, request.scan, request.size, request.report)
    own_file = sinograms.measured or not is_store(path)
    samples, summary = _samples_and_summary(request, target if own_file else None)
    settings = with_weight(request.settings, request.weight, sinograms.views)
    job = Reconstruction(
        sinograms, settings, samples, request.seed, request.backend, request.crop, request.volume
    ).checked(request.prior)

    if target:  # Whether the image file can be written is settled before the long part.
        plan = job.plan
        check_export(target, (sinograms.count, 2 if summary else job.samples, *plan.shape[2:]))
        recipe = export_recipe(plan.recipe.id, summary)
        if is_exported(target, recipe, output, plan.links.values()) and not request.check:
            return target
    made = job.run(hardware, Output() if target else output, shard)
    if made is None or not is_leader():
        return None
    notes: dict[str, Any] = {}
    if request.check:
        notes["left_out"] = check_left_out(Store(made), left_out)
    if target is None:
        return made
    say(f"The full result is kept in {made}")
    return export(made, summary, output, notes | vars(job.consistency(made, hardware)))


def _samples_and_summary(request: Request, target: Path | None) -> tuple[int, bool]:
    """A TIFF or PNG `target` gets a mean with error bars, unless the user asks otherwise."""
    sampled, summary = request.settings.declared.samples, request.summary
    if summary is None:
        picture = target is not None and target.suffix.lower() in PICTURES
        summary = sampled and picture and request.samples is None
    error_bars = sampled and (summary or request.check)
    samples = request.samples or (SAMPLES_FOR_ERROR_BARS if error_bars else 1)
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
    """A suffix such as .nrrd or .h5 names a format, but the end of run_0.5 does not."""
    return path.suffix[1:2].isalpha() and path.suffix.lower() != ".zarr"
