"""The whole of `svct reconstruct`: from a store or a scan, to a store or an image file."""

from dataclasses import dataclass, replace
from pathlib import Path

from svct_tools.console import is_leader, say
from svct_tools.data.inputs import is_scan, open_sinograms
from svct_tools.data.scans import Report, scan_files
from svct_tools.errors import SvctError
from svct_tools.formats.export.files import check_export, is_export_path, is_netcdf_path
from svct_tools.jobs.export import export, export_recipe, is_exported
from svct_tools.jobs.hardware import Hardware
from svct_tools.jobs.reconstruct.job import Reconstruction
from svct_tools.jobs.reconstruct.request import Request
from svct_tools.scan.options import ScanOptions
from svct_tools.store.output import Output
from svct_tools.store.shard import Shard
from svct_tools.store.store import Store, is_store

SAMPLES_FOR_ERROR_BARS = 8
PICTURES = (".tif", ".tiff", ".png")


@dataclass(frozen=True)
class Command:
    """The user's options. `samples` and `summary` are None to leave them to the defaults."""

    request: Request
    scan: ScanOptions
    size: int | None
    samples: int | None
    summary: bool | None
    check: bool
    report: Report

    def run(
        self, path: Path, hardware: Hardware, output: Output, shard: Shard | None
    ) -> Path | None:
        target = _export_target(output, self.summary)
        output.spare(scan_files(path, self.scan) if is_scan(path) else [path])
        if self.check:
            from svct_tools.jobs.reconstruct.left_out import check_left_out, split_views

            sinograms, left_out = split_views(path, self.scan, self.size, self.report)
        else:
            sinograms = open_sinograms(path, self.scan, self.size, self.report, series=True)
        own_data = sinograms.measured or not is_store(path)
        samples, summary = self._samples_and_summary(target, own_data)
        job = Reconstruction(sinograms, replace(self.request, samples=samples), hardware)

        if target:  # Whether the image file can be written is settled before the long part.
            count, samples, *grid = job.plan.shape
            shape = (count, 2 if summary else samples, *grid)
            check_export(target, shape, sinograms.positions, bool(sinograms.frames))
            recipe = export_recipe(job.plan.recipe.id, summary)
            if is_exported(target, recipe, output, job.plan.links.values()) and not self.check:
                return target
        made = job.run(Output() if target else output, shard)
        if made is None or not is_leader():
            return None
        notes = {"left_out": check_left_out(Store(made), left_out)} if self.check else {}
        if target is None:
            return made
        say(f"The full result is kept in {made}")
        return export(made, summary, output, notes | vars(job.consistency(Store(made))))

    def _samples_and_summary(self, target: Path | None, own_data: bool) -> tuple[int, bool]:
        """A file for a viewer gets a mean with error bars, unless the user asks otherwise."""
        sampled, summary = self.request.settings.declared.samples, self.summary
        if summary is None:
            picture = own_data and target is not None and target.suffix.lower() in PICTURES
            volume = is_netcdf_path(target) and self.samples != 1
            summary = sampled and (volume or (picture and self.samples is None))
        error_bars = sampled and (summary or self.check)
        samples = self.samples or (SAMPLES_FOR_ERROR_BARS if error_bars else 1)
        if summary and (samples < 2 or not sampled):
            raise SvctError("--summary needs a method that samples, and --samples 2 or more.")
        return samples, summary


def _export_target(output: Output, summary: bool | None) -> Path | None:
    if output.path and is_export_path(output.path):
        return output.path
    if summary or (output.path and _is_other_format(output.path)):
        raise SvctError(
            "For an image file, and for --summary, end -o in .tif, .npy, .nii.gz, .png, .vtkhdf "
            "or .nc. For a store, end it in .zarr."
        )
    return None


def _is_other_format(path: Path) -> bool:
    """A suffix such as .nrrd or .h5 names a format, but the end of run_0.5 does not."""
    return path.suffix[1:2].isalpha() and path.suffix.lower() != ".zarr"
