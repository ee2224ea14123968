"""The input of `svct reconstruct`: a store as it is, or a user's file made into one."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from svct_tools.data.arrays import open_array
from svct_tools.data.sinograms import Sinograms
from svct_tools.data.slabs import TOO_THIN, too_thin
from svct_tools.errors import SvctError
from svct_tools.scan.options import ScanOptions
from svct_tools.store.store import is_store

if TYPE_CHECKING:
    from svct_tools.scan.scan import Scan


@dataclass(frozen=True)
class Reading:
    """The user's options. Only `size` and `scan.sigma_y` apply to a store too."""

    scan: ScanOptions = field(default_factory=ScanOptions)
    size: int | None = None
    check: bool = False


class Input(NamedTuple):
    """For a file, also its scan and, with --check, the scan with all its views."""

    sinograms: Sinograms
    scan: "Scan | None" = None
    whole: "Scan | None" = None


def read_input(path: Path, reading: Reading) -> Input:
    return Input(_read_store(path, reading)) if is_store(path) else _read_file(path, reading)


def _read_store(path: Path, reading: Reading) -> Sinograms:
    sinograms = Sinograms.of(open_array(path, "sinograms"), reading.scan.sigma_y, size=reading.size)
    scan = replace(reading.scan, sigma_y=None, angles=None)
    if scan.values == (sinograms.stated("values") or "integrals"):
        scan = replace(scan, values=None)
    if reading.scan.angles is not None or replace(reading, scan=scan, size=None) != Reading():
        raise SvctError(
            f"{path} is a store, and knows its own geometry. Leave out --angles, --center and the "
            "other options for reading a file."
        )
    return sinograms


def _read_file(path: Path, reading: Reading) -> Input:
    from svct_tools.data.scans import places_of_slices, read_scan, report_scan, store_scan

    noiseless = reading.scan.sigma_y == 0
    options = replace(reading.scan, sigma_y=None) if noiseless else reading.scan
    whole = None
    if reading.check:
        from svct_tools.jobs.reconstruct.left_out import left_out_views, views_to_keep

        whole = read_scan(path, replace(options, views=None))
        options = replace(options, views=options.views or views_to_keep(whole))
    used = read_scan(path, options)
    if noiseless or used.noiseless:
        used.findings[:] = [finding for finding in used.findings if finding.name != "sigma_y"]
    if whole is not None:
        left_out_views(whole, used)
        if used.whole > max(used.geometry.size, reading.size or 0):
            raise SvctError(
                "The object is wider than the image, which alone cannot predict a view. "
                f"For --check, give --size {used.whole}."
            )
        grid = replace(used.geometry, size=reading.size or used.geometry.size)
        if too_thin(replace(used.acquisition, geometry=grid, cone=used.cone)):
            raise SvctError(f"--check cannot predict a view, since {TOO_THIN}.")
    report_scan(used)
    store = store_scan(used, path, options)
    # The store may be one that an earlier release made, without positions.
    sigma_y, positions = 0.0 if noiseless else None, places_of_slices(used, options)
    return Input(Sinograms.of(store, sigma_y, size=reading.size, positions=positions), used, whole)
