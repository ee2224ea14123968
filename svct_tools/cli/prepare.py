from dataclasses import replace
from pathlib import Path
from typing import Annotated

from svct_tools.cli import options
from svct_tools.cli.pipes import for_each, input_names
from svct_tools.cli.reading import reads_scans
from svct_tools.data.scans import Report, prepare_scan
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
    """
    names, stated = input_names(scans), replace(scan, sigma_y=sigma_y)
    report: Report = "brief" if len(names) > 1 else "full"
    destination = Output(output, force)
    for_each(names, output, lambda name: prepare_scan(Path(name), stated, destination, report).path)
