"""Pictures of a user's sinogram file."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from matplotlib.figure import Figure

from svct_tools.report.figure_grids import images_figure, sinograms_figure
from svct_tools.report.records import views_label
from svct_tools.scan.options import ScanOptions
from svct_tools.scan.scan import Scan
from svct_tools.scan.shadows import find_frame


def draw_sinograms(name: str, scan: Scan, items: Sequence[int]) -> Figure:
    read = {item: scan.read(item) for item in items}
    live = {item: np.where(np.isinf(noise), np.nan, y) for item, (y, noise) in read.items()}
    title = f"{name}: {views_label(len(scan.angles))}, corrected as for reconstruction"
    return sinograms_figure(title, live, scan.acquisition, None)


def draw_centers(name: str, scan: Scan, centers: Sequence[float], options: ScanOptions) -> Figure:
    """The panels show the object alone, so that its edges are as large as they can be."""
    import torch

    item = scan.count // 2
    y, _ = scan.read(item)
    frame = find_frame([y], scan.geometry, scan.sigma_y)
    geometry = frame.of(scan.geometry) if frame else scan.geometry
    images = {}
    for center in centers:
        moved = replace(geometry, center=options.binned(center))
        A = replace(scan.acquisition, geometry=moved).operator()
        images[f"{center:g}"] = A.inverse(torch.from_numpy(y)).numpy() / scan.unit_length
    own = options.unbinned(scan.center)
    title = f"{name}, row {scan.slices[item]}: FBP about each axis. svct would take {own:g}"
    return images_figure(title, images)
