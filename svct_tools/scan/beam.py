"""The beam and the size of a pixel, from the options and what the file states."""

import math
from dataclasses import dataclass

from svct_tools.errors import SvctError
from svct_tools.formats.scans.raw_scan import RawScan
from svct_tools.physics.geometry import Geometry
from svct_tools.scan.options import ScanOptions, check_distances


@dataclass(frozen=True)
class Beam:
    """Lengths are in pixels of the result. Each is one binned detector pixel, seen at the axis."""

    source: float | None
    curved: bool
    stated: bool
    """Whether the beam is known, be it a fan or parallel."""
    spacing: float | None
    """A pixel's width in mm."""
    geometry: Geometry | None = None
    """All of it, if --vectors states it."""


def find_beam(raw: RawScan, options: ScanOptions) -> Beam:
    lengths, bin = raw.lengths, options.bin or 1
    width = options.pixel_size or lengths.detector
    to_axis, to_detector = options.source_to_axis, options.source_to_detector
    curved = lengths.is_curved if options.curved is None else options.curved
    unit = options.pixel_size or 1.0
    if to_axis is None and width and lengths.source_to_axis:
        to_axis = lengths.source_to_axis / width * unit
        to_detector = to_detector or (lengths.source_to_detector or 0) / width * unit
    if to_axis is None and (to_detector or curved or lengths.diverges or lengths.source_to_axis):
        raise SvctError(_missing(raw, options))
    if to_axis is None or to_axis == math.inf:
        return Beam(None, False, to_axis is not None or lengths.is_parallel, width and width * bin)
    to_detector = to_detector or to_axis
    check_distances(to_axis, to_detector)
    spacing = width and width * bin * to_axis / to_detector
    return Beam(to_detector / unit / bin, curved, True, spacing)


def _missing(raw: RawScan, options: ScanOptions) -> str:
    if raw.lengths.source_to_axis:
        return (
            f"{raw.name} gives the source's distance, but not a detector pixel's width. Give "
            "--pixel-size in the same unit, or --source-to-axis inf for a parallel beam."
        )
    if options.source_to_detector or options.curved:
        return "--source-to-detector and --curved go with --source-to-axis."
    return (
        f"The rays of {raw.name} fan out from a source, but it does not say where that is. "
        "Give --source-to-axis and --source-to-detector."
    )
