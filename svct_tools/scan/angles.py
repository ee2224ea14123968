"""The angles that a scan may have, from what is stated of them."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from svct_tools.errors import SvctError
from svct_tools.formats.scans.raw_scan import AngleUnit, RawScan
from svct_tools.scan.judge import UNLIKELY, UNUSUAL, USUAL
from svct_tools.scan.options import ScanOptions

_TWO_TURNS = 4 * np.pi * 1.01
"""The most that is usual in radians, with room for rounding."""
_NARROW_SPAN = np.pi / 4
"""Few scans cover less, so a wrong unit is the likelier cause."""
_GOLDEN = np.outer([np.pi, 2 * np.pi], [0.618034, 0.381966])
"""Steps that divide a half or a full turn in the golden ratio. They run on for many turns."""
_MAX_LISTS = 4


@dataclass(frozen=True, eq=False)
class Angles:
    """One for each view, in radians. They were read in `unit` from the list `name`, or guessed."""

    radians: np.ndarray
    name: str
    unit: AngleUnit | None = None
    doubt: float = USUAL
    given: bool = False
    unit_given: bool = False
    warning: str | None = None

    @property
    def guessed(self) -> bool:
        return self.unit is None


def possible_angles(
    raw: RawScan, options: ScanOptions, views: np.ndarray, total: int
) -> list[Angles]:
    """Those of the chosen `views`, of `total` in the file, with the most usual ones first."""
    stated = raw.angles if options.angles is None else options.angles
    unit = options.angle_unit or (raw.angle_unit if options.angles is None else None)
    found = [] if stated is None else _in_either_unit(stated, "its angles", unit, given=True)
    if options.angles is None:
        lists = {name: each for name, each in raw.other_angles.items() if len(each) == total}
        for name, values in list(lists.items())[:_MAX_LISTS]:
            if np.isfinite(values).all() and np.ptp(values):
                found += _in_either_unit(values, name, unit, given=False)
    for turn, name in (
        ((np.pi, "a half turn"), (2 * np.pi, "a full turn")) if stated is None else ()
    ):
        doubt = UNUSUAL if any(each.doubt == USUAL and each.unit for each in found) else USUAL
        found.append(Angles(np.arange(total) * turn / total, name, doubt=doubt))
        found.append(Angles(np.linspace(0, turn, total), f"{name} with its end", doubt=doubt))
    return [
        replace(each, radians=each.radians[views]) if len(each.radians) == total else each
        for each in found
    ]


def to_radians(
    angles: ArrayLike, unit: AngleUnit | None = None
) -> tuple[np.ndarray, AngleUnit | None, str | None]:
    """With no views to test them by: the angles in radians, the unit taken, and any doubt."""
    usual = _in_either_unit(angles, "", unit, given=True)[0]
    return usual.radians, usual.unit, usual.warning


def _in_either_unit(
    angles: ArrayLike, name: str, unit: AngleUnit | None, given: bool
) -> list[Angles]:
    """In the stated unit, or else in the usual one for such numbers and then in the other."""
    values = np.asarray(angles, dtype=np.float64).ravel()
    if values.size == 0 or not np.isfinite(values).all():
        raise SvctError("The angles are empty or not all finite. Give them with --angles.")
    degrees = Angles(np.deg2rad(values), name, "degrees", given=given)
    radians = Angles(values, name, "radians", given=given)
    whole, round_ = (np.allclose(values * n, np.round(values * n), 0, 1e-3) for n in (1, 20))
    small = np.abs(values).max() <= (2 * np.pi if whole else _TWO_TURNS)
    golden = len(values) > 1 and np.isclose(abs(values[1] - values[0]), _GOLDEN, 1e-3).any()
    if unit is None and golden and not round_:
        return [radians]
    usual = radians if unit == "radians" or (unit is None and small) else degrees
    usual = replace(usual, unit_given=unit is not None, warning=_question_span(usual))
    return [usual] if unit or small or round_ else [usual, replace(radians, doubt=UNLIKELY)]


def _question_span(angles: Angles) -> str | None:
    span = np.ptp(angles.radians)
    narrow = angles.radians.size > 1 and span < _NARROW_SPAN
    if not narrow and not (angles.unit == "radians" and span > _TWO_TURNS):
        return None
    extent = f"only {np.rad2deg(span):.3g}°" if narrow else f"{span / (2 * np.pi):.3g} turns"
    return f"Read as {angles.unit}, the angles span {extent}. Check --angles and --angle-unit."
