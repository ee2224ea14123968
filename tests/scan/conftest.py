"""Sinograms of ellipses in closed form, so that no test here depends on a projector."""

from pathlib import Path

import numpy as np
import pytest

from svct_tools.formats.scans.raw_scan import RawScan
from svct_tools.formats.scans.sinograms import open_scan
from svct_tools.scan.options import ScanOptions
from svct_tools.scan.steps import prepare

# Density, centre and semi-axes in pixels.
BODY = [(0.02, 4, -3, 42, 30), (-0.012, -12, 2, 10, 14), (0.01, 20, -8, 7, 5)]


def _simulate(angles, ellipses=BODY, *, detectors=128, center=None, noise=0.01, zoom=1, seed=0):
    center = (detectors - 1) / 2 if center is None else center
    cos, sin = np.cos(angles)[:, None], np.sin(angles)[:, None]
    positions = (np.arange(4 * detectors) - 1.5) / 4 - center
    fine = np.zeros((len(angles), 4 * detectors))
    for density, *lengths in ellipses:
        x, y, a, b = zoom * np.array(lengths)
        reach = (a * cos) ** 2 + (b * sin) ** 2
        inside = np.maximum(reach - (positions - x * cos + y * sin) ** 2, 0)
        fine += 2 * density * a * b * np.sqrt(inside) / reach
    sinogram = fine.reshape(len(angles), detectors, 4).mean(axis=2)
    return sinogram + noise * np.random.default_rng(seed).normal(size=sinogram.shape)


@pytest.fixture(scope="session")
def simulate():
    return _simulate


@pytest.fixture(scope="session")
def turn():
    """Evenly spaced angles, over half a turn by default."""
    return lambda views, turns=0.5: np.arange(views) * 2 * np.pi * turns / views


class Prepared:
    """A scan, with short names for what the tests look at."""

    def __init__(self, raw, options):
        self.scan = scan = prepare(raw, options)
        self.read, self.geometry, self.warnings = scan.read, scan.circle, scan.report.warnings
        self.angles, self.center = np.array(scan.circle.angles), scan.circle.center
        self.sigma_y, self.scale, self.count = scan.noise.typical, scan.scale, len(scan.rows)
        self.found = {name: finding.value for name, finding in scan.report.findings.items()}

    def warned(self, *words):
        return any(all(word in warning for word in words) for warning in self.warnings)


@pytest.fixture(scope="session")
def scan_of():
    def scan_of(data, angles=None, flats=None, darks=None, stated=None, **options):
        """`data` is an array or a file, and `stated` has more of what the file says."""
        if isinstance(data, Path):
            return Prepared(open_scan(data, options.get("array")), ScanOptions(**options))
        raw = RawScan("scan.npy", data, angles=angles, flats=flats, darks=darks, **stated or {})
        return Prepared(raw, ScanOptions(**options))

    return scan_of
