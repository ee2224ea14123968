"""The whole of `svct reconstruct`: from a store or a user's file, to a store or an image file."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from svct_tools.console import is_leader, say
from svct_tools.data.arrays import open_array
from svct_tools.data.sinograms import Sinograms
from svct_tools.data.tuned import with_weight
from svct_tools.errors import SvctError
from svct_tools.formats.export.files import is_export_path
from svct_tools.jobs.export import export, export_recipe, is_exported
from svct_tools.jobs.hardware import Hardware
from svct_tools.jobs.reconstruct.job import Reconstruction
from svct_tools.methods.settings import Settings
from svct_tools.scan.options import ScanOptions
from svct_tools.store.output import Output
from svct_tools.store.shard import Shard
from svct_tools.store.store import Store, is_store

if TYPE_CHECKING:
    from svct_tools.scan.prepare import Scan

SAMPLES_FOR_ERROR_BARS = 8
PICTURES = (".tif", ".tiff", ".png")
# Pixels times views, over all samples: some ten minutes of a CPU.
LONG_JOB = 2**27


@dataclass(frozen=True)
class FileOptions:
    """How to read a file that svct did not make. Only `scan.sigma_y` applies to a store too."""

    scan: ScanOptions = field(default_factory=ScanOptions)
    array: str | None = None
    pixel_size: float | None = None
    check: bool = False


@dataclass(frozen=True)
class Request:
    """`weight` is a number or a file from `tune`. None leaves a choice to the defaults."""

    settings: Settings
    prior: str | None = None
    weight: str | None = None
    samples: int | None = None
    summary: bool | None = None
    seed: int = 0


def reconstruct_file(
    path: Path,
    request: Request,
    reading: FileOptions,
    hardware: Hardware,
    output: Output,
    shard: Shard | None = None,
) -> Path | None:
    sampled = request.settings.declared.samples
    target = _export_target(output, request.summary)
    foreign = not is_store(path)
    if foreign:
        sinograms, used, whole = _read_foreign(path, reading)
        output.spare(used.files)
    else:
        sinograms, whole = _read_store(path, reading), None
    picture = foreign and target is not None and target.suffix.lower() in PICTURES
    summary = request.summary
    if summary is None:
        summary = sampled and picture and request.samples is None
    wants_spread = sampled and (summary or reading.check)
    samples = request.samples or (SAMPLES_FOR_ERROR_BARS if wants_spread else 1)
    if summary and (samples < 2 or not sampled):
        raise SvctError("--summary needs a method that samples, and --samples 2 or more.")
    settings = with_weight(request.settings, request.weight, sinograms.array.shape[1])
    job = Reconstruction.of(sinograms, request.prior, settings, samples, request.seed)

    # Whether the image file may be written is settled before the long part, not after it.
    recipe = export_recipe(job.plan.recipe.id, summary)
    done = target and is_exported(target, recipe, output, job.plan.links.values())
    if done and whole is None:
        return target
    if foreign and sampled:
        _advise_if_long(job)
    made = job.run(hardware, Output() if target else output, shard)
    if made is None or not is_leader():
        return None
    notes: dict[str, Any] = {}
    if whole is not None:
        from svct_tools.jobs.reconstruct.left_out import check_left_out

        notes["left_out"] = check_left_out(Store(made), whole, used)
    if target is None:
        return made
    say(f"The full result is kept in {made}")
    return export(made, summary, output, notes | vars(job.consistency(made, hardware)))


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
    slices, views, size = job.sinograms.array.shape
    if slices * job.samples * views * size**2 > LONG_JOB:
        say(
            f"Drawing {slices * job.samples:,} samples of {size} x {size} from {views:,} views "
            "may take hours on a CPU. For a first look, give --slices 0 --views ::10, or "
            "--method fbp."
        )


def _read_store(path: Path, reading: FileOptions) -> Sinograms:
    scan = replace(reading.scan, sigma_y=None, angles=None)
    if reading.scan.angles is not None or replace(reading, scan=scan) != FileOptions():
        raise SvctError(
            f"{path} is a store, and knows its own geometry. Leave out --angles, --center and the "
            "other options for reading a file."
        )
    return Sinograms.of(open_array(path, "sinograms"), reading.scan.sigma_y)


def _read_foreign(path: Path, reading: FileOptions) -> tuple[Sinograms, "Scan", "Scan | None"]:
    """The sinograms to use, their scan and, for --check, the scan with all its views."""
    from svct_tools.jobs.reconstruct.prepare import read_scan, store_scan

    if reading.pixel_size is not None and not 0 < reading.pixel_size < float("inf"):
        raise SvctError(f"--pixel-size must be above zero, not {reading.pixel_size}.")
    noiseless = reading.scan.sigma_y == 0
    options = replace(reading.scan, sigma_y=None) if noiseless else reading.scan
    whole = None
    if reading.check:
        from svct_tools.jobs.reconstruct.left_out import left_out_views, views_to_keep

        whole = read_scan(path, reading.array, replace(options, views=None))
        options = replace(options, views=options.views or views_to_keep(whole))
    used = read_scan(path, reading.array, options)
    if noiseless:
        used.findings[:] = [finding for finding in used.findings if finding.name != "sigma_y"]
    if whole is not None:
        left_out_views(whole, used)
    store = store_scan(used, path, reading.array, options, reading.pixel_size)
    return Sinograms.of(store, 0.0 if noiseless else None), used, whole
