from dataclasses import replace
from pathlib import Path
from typing import Annotated

from svct_tools.cli import options
from svct_tools.cli.pipes import for_each, input_names
from svct_tools.cli.reading import reads_scans
from svct_tools.data.inputs import is_scan
from svct_tools.data.scans import Report, as_scans, prepare_scan
from svct_tools.errors import SvctError
from svct_tools.scan.options import ScanOptions
from svct_tools.store.output import Output


@reads_scans
def prepare(
    scans: Annotated[
        list[str] | None, options.inputs("SCAN", "HDF5, TIFF, MRC, .npy, .mat, CSV, or a folder.")
    ] = None,
    sigma_y: options.SigmaY = None,
    output: options.OutputPath = None,
    force: options.Force = False,
    *,
    scan: ScanOptions,
) -> None:
    """Turn a measured scan into corrected sinograms, with their geometry and noise.

    Whatever the file does not state is estimated and reported, and has an option that states it.
    Of several scans, each gets one line, and `svct info` shows the rest.

    \b
    Examples:
      svct prepare tooth.h5 --views ::10 | svct reconstruct -o tooth.tif
      svct prepare first.h5 -o first.zarr && svct prepare run/*.h5 --like first.zarr
      svct prepare camera*.tif --axes tsd --angles 0:180:6 --frame-rate 2000
    """
    names, stated = as_scans(input_names(scans), replace(scan, sigma_y=sigma_y))
    report: Report = "brief" if len(names) > 1 else "full"

    def job(name: str) -> Path:
        if not is_scan(Path(name)):
            raise SvctError(f"{name} is prepared already. Give it to `svct reconstruct`.")
        return prepare_scan(Path(name), stated, Output(output, force), report).path

    for_each(names, output, job)
