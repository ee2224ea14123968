"""The findings about a rig's cameras."""

import numpy as np
from numpy.typing import ArrayLike

from svct_tools.physics.geometry import Geometry
from svct_tools.scan.angles import Angles
from svct_tools.scan.cameras.fit import Fitted
from svct_tools.scan.findings import Finding, Found
from svct_tools.scan.options import ScanOptions

_MAX_LISTED = 12
_VAGUE = {"center": 0.5, "magnification": 0.015, "gain": 0.03}
"""Larger errors, in pixels or as shares, can show in the image."""


def describe_cameras(
    geometry: Geometry, angles: Angles, gains: ArrayLike, options: ScanOptions
) -> Found:
    """The finding's value is a whole table of --cameras, in the file's own pixels."""
    if not options.cameras:
        return []
    columns = {"gain": np.broadcast_to(gains, geometry.views)}
    if not options.vectors:
        centers, magnifications = geometry.coordinates(0.0, 0.0)
        columns = {
            "angle_deg": np.rad2deg(angles.radians),
            "center": np.array([*map(options.unbinned, centers)]),
            "magnification": magnifications,
        } | columns
    parts = [f"{n} {_listed(values)}" for n, values in columns.items() if n != "angle_deg"]
    table = {name: values.round(7).tolist() for name, values in columns.items()}
    given = options.cameras != "auto"
    return [Finding("cameras", table, f"Cameras: {'; '.join(parts)}", "--cameras", given)]


def _listed(values: np.ndarray) -> str:
    if np.ptp(values) < 1e-6:
        return f"{values[0]:.4g}"
    if len(values) > _MAX_LISTED:
        return f"{values.min():.4g} to {values.max():.4g}"
    return ", ".join(f"{value:.4g}" for value in values)


def describe_fit(fitted: Fitted, options: ScanOptions) -> Found:
    """How well the data show the cameras, and what they cannot show."""
    errors = fitted.errors | {
        n: e * (options.bin or 1) for n, e in fitted.errors.items() if n == "center"
    }
    within = {
        name: f"{name} ±{f'{error:.2f} pixels' if name == 'center' else f'{error:.1%}'}"
        for name, error in errors.items()
    }
    unseen = "a gain that all cameras share, so the gains average 1"
    if not options.vectors:
        unseen = (
            "a shift of the whole flow, or a magnification or gain that all cameras share, so "
            "those average 1"
        )
    text = f"Camera fit: {', '.join(within.values())}. No data can show {unseen}"
    found: Found = [Finding("camera_errors", errors, text, "--cameras")]
    if vague := [within[name] for name, error in fitted.errors.items() if error > _VAGUE[name]]:
        cause = (
            "The views are few, or the flow changes too little: a steady oval looks like a round "
            "flow seen at unequal magnifications."
            if "magnification" in errors
            else "The views are few, or disagree in other ways too."
        )
        found.append(
            f"The data hardly fix the cameras ({', '.join(vague)}). {cause} Only clear differences "
            "are corrected. If you can, calibrate them and give --cameras FILE."
        )
    return found
