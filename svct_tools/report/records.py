"""Metrics records: reading them from JSON lines, and writing their figures as text."""

import json
import math
from collections.abc import Iterable
from typing import Any

from svct_tools.errors import SvctError

Record = dict[str, Any]

# The figures of Table 2, in order, with their headings.
HEADINGS = {
    "psnr": "PSNR",
    "ssim": "SSIM",
    "nmc": "NMC",
    "spread_skill": "Spread-skill",
    "spread_skill_4": "4x4",
    "spread_skill_16": "16x16",
    "crps": "CRPS",
    "fid": "FID",
    "kid": "KID",
    "cmmd": "CMMD",
    "fd_dinov2": "FD-DINOv2",
    "kd_dinov2": "KD-DINOv2",
    "evaluations": "Evaluations",
    "seconds": "Seconds",
}
COSTS = ("evaluations", "seconds")
# What a true posterior gives. Any other figure is best when low, unless it is in BEST_HIGH.
IDEALS = dict.fromkeys(("nmc", "spread_skill", "spread_skill_4", "spread_skill_16"), 1)
IDEALS |= {"kid": 0, "kd_dinov2": 0}
BEST_HIGH = ("psnr", "ssim")
PAIRING_CAVEAT = "Each sample has its own truth in the other set, which can take a distance lower."

_NUMBER, _NULL = (int, float), type(None)
_TYPES: dict[str, tuple[type, ...]] = {
    "n": (int,),
    "method": (str,),
    "dataset": (str, _NULL),
    "verdict": (str, _NULL),
    "verdict_scale": (str, _NULL),
    "acquisition": (str, _NULL),
    **dict.fromkeys(("options", "tuned", "unavailable"), (dict, _NULL)),
    **dict.fromkeys(("views", "samples", "diverged", "group"), (int, _NULL)),
    **{key + end: (*_NUMBER, _NULL) for key in HEADINGS for end in ("", "_se", "_reference")},
}


def parse_records(lines: Iterable[str], source: str) -> list[Record]:
    """The records in the output of `svct metrics --json`. `source` names it in errors."""
    records = []
    remedy = "Give the output of `svct metrics --json`."
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        try:
            # NaN and Infinity are not JSON, but Python writes them for a figure that failed.
            record = json.loads(line, parse_constant=lambda _: None)
        except ValueError:
            record = None
        if not isinstance(record, dict):
            raise SvctError(f"{source}, line {number}: not a JSON object. {remedy}")
        for key, types in _TYPES.items():
            if not isinstance(record.get(key), types):
                raise SvctError(f"{source}, line {number}: '{key}' is missing or wrong. {remedy}")
        records.append(record)
    if not records:
        raise SvctError(f"{source} holds no metrics. {remedy}")
    return records


def shortfall(key: str, value: float) -> float:
    """How far a figure is from the best that it could be, so that a lower result is better."""
    if IDEALS.get(key) == 1:
        return abs(math.log(value)) if value > 0 else math.inf
    return -value if key in BEST_HIGH else abs(value)


def format_figure(value: float, se: float | None = None) -> str:
    """`27.5±0.3`: as many digits as the standard error supports, or a few without one."""
    if not se:
        return f"{value:.4g}" if 1 <= abs(value) < 1e4 else f"{value:.3g}"
    # An error that starts with 1 gets a second digit, since rounding it would change it by half.
    decimals = max(0, -math.floor(math.log10(abs(se) / 2)))
    if decimals > 6 or abs(value) >= 1e6:
        return f"{value:.3g}±{se:.1g}"
    return f"{value:z.{decimals}f}±{se:.{decimals}f}"


def full_verdict(record: Record) -> str:
    """`too narrow (4x4, 16x16)`: the verdict, and the scales at which it holds."""
    scale = record.get("verdict_scale")
    return f"{record['verdict']} ({scale})" if scale else record["verdict"]


def printable(text: str) -> str:
    """A user's text on one line, with no control characters."""
    return "".join(c if c.isprintable() else " " for c in text)


def views_label(count: int) -> str:
    return "1 view" if count == 1 else f"{count:,} views"
