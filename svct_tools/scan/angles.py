"""Angles in either unit."""

import numpy as np
from numpy.typing import ArrayLike

from svct_tools.errors import SvctError
from svct_tools.formats.scans.raw_scan import AngleUnit

_TWO_TURNS = 4 * np.pi * 1.01
"""The most that is believed in radians, with room for rounding."""
_NARROW_SPAN = np.pi / 4
"""Few scans cover less, so a wrong unit is the likelier cause."""


def to_radians(
    angles: ArrayLike, unit: AngleUnit | None = None
) -> tuple[np.ndarray, AngleUnit, str | None]:
    """Return the angles in radians (float64), the unit they were read in, and any doubt."""
    values = np.asarray(angles, dtype=np.float64).ravel()
    if values.size == 0 or not np.isfinite(values).all():
        raise SvctError("The angles are empty or not all finite. Give them with --angles.")
    if unit not in (None, "degrees", "radians"):
        raise SvctError(f"--angle-unit must be degrees or radians, not {unit!r}.")
    unit = unit or _guess_unit(values)
    radians = np.deg2rad(values) if unit == "degrees" else values
    return radians, unit, _question_span(radians, unit)


def _guess_unit(values: np.ndarray) -> AngleUnit:
    largest = np.abs(values).max()
    whole = (values == np.round(values)).all()
    return "degrees" if largest > (2 * np.pi if whole else _TWO_TURNS) else "radians"


def _question_span(radians: np.ndarray, unit: AngleUnit) -> str | None:
    span = np.ptp(radians)
    narrow = radians.size > 1 and span < _NARROW_SPAN
    if not narrow and not (unit == "radians" and span > _TWO_TURNS):
        return None
    extent = f"only {np.rad2deg(span):.3g}°" if narrow else f"{span / (2 * np.pi):.3g} turns"
    return f"Read as {unit}, the angles span {extent}. Check --angles and --angle-unit."
