"""A scan whose views are given by --vectors: its rows, its geometry, and level sections of it."""

from dataclasses import replace

import numpy as np

from svct_tools.errors import SvctError
from svct_tools.physics.acquisition import Acquisition
from svct_tools.physics.geometry import DECIMALS, Geometry
from svct_tools.physics.rebin import slice_noise, slice_sinograms
from svct_tools.physics.vectors import length
from svct_tools.physics.world import World
from svct_tools.scan.beam import Beam
from svct_tools.scan.findings import Finding, Found
from svct_tools.scan.layout import ScanFrames
from svct_tools.scan.measures import peak, shadow_ends, white_noise
from svct_tools.scan.options import ScanOptions
from svct_tools.scan.rows import Rows, choose_rows
from svct_tools.scan.stack import Stack

_NEAR = 0.1
"""Of the detector's height. An origin further from what the cameras face is not the middle."""
_SHOWS = 0.25
"""Of the strongest slice's peak."""
_MAX_SECTIONS, _CLIMBS = 16, 4
"""A section is this many times as thick as its rays climb, so that few of them leave it."""


def place_vectors(frames: ScanFrames, options: ScanOptions) -> tuple[tuple[Beam, Rows], Found]:
    """A voxel is as wide and as high as a typical camera's binned pixel, seen at the axis."""
    assert options.vectors
    table, bin = options.vectors.select(frames.views, frames.size["v"]), options.bin or 1
    world = World.of(table.name, table.columns["vectors"])
    rows, _ = choose_rows(frames, None, options)
    pixel, height, detectors = world.pixel, world.row_height, frames.detectors // bin
    lowered = round(world.middle_height / height)
    lowered = lowered if abs(lowered) > _NEAR * rows.count else 0
    middle = options.unbinned((detectors - 1) / 2) - (frames.size["d"] - 1) / 2
    binned = world.lowered(lowered * height).binned(middle, bin, rows.height)
    geometry = binned.geometry(detectors, detectors, pixel * bin, height * rows.height)
    rows = replace(rows, pitch=round(height / pixel / bin, DECIMALS))
    if rows.count == 1:
        geometry = geometry.planar
    elif options.values == "deflections":
        raise SvctError("A cone beam, as --vectors gives, is for line integrals.")
    else:
        rows = replace(rows, source_row=(rows.count - 1) / 2)
    text = (
        f"Vectors: {len(table)} cameras, and voxels of {pixel * bin:.4g} mm. Columns, rows and "
        f"slices run along {', '.join(world.axes)}, and the origin is level with row "
        f"{(rows.count - 1) / 2 - lowered:g} of --slices"
    )
    finding = Finding("vectors", table.columns, text, "--vectors", given=True)
    return (Beam(geometry.source, False, True, pixel * bin, geometry), rows), [finding]


def level_sections(stack: Stack, geometry: Geometry) -> np.ndarray:
    """Sinograms of `geometry.planar`, each the mean of many chosen slices that all cameras see.

    They are (sections, views, detectors), and there may be none.
    """
    acquisition, firsts = stack.rows.stored(Acquisition(geometry), geometry.size, 0)
    y = np.zeros((len(firsts), geometry.views, geometry.detectors), np.float32)
    levels = y + np.inf
    for index, first in enumerate(firsts):
        if row := stack.slice(first):
            y[index], levels[index, ~row.dead.all(axis=1)] = row.sinogram, 1
    if cone := acquisition.cone:
        y, levels = slice_sinograms(geometry, cone, y), slice_noise(geometry, cone, levels)
    y = y[np.isfinite(levels).mean(axis=2).min(axis=1) > 1 / 2]
    peaks = np.array([*map(peak, y)])
    y = y[peaks > _SHOWS * peaks.max(initial=0)]
    if not len(y):
        return y
    first, last = shadow_ends(y.mean(axis=0), white_noise(y))
    rays = geometry.unturned.rays(np.zeros(1), 0)[1][:, 0]
    slope = np.abs(rays[:, 2] / length(rays)).max() + len(y) / 2 * geometry.curvature
    climb = slope * np.nan_to_num(last - first).max() / 2
    count = int(np.clip(len(y) / max(_CLIMBS * climb, 1), 1, _MAX_SECTIONS))
    return np.array([part.mean(axis=0) for part in np.array_split(y, count)])
