"""Metrics records: reading them from JSON lines or CSV, and writing their figures as text."""

import csv
import json
import math
import re
from collections.abc import Iterable
from typing import Any

from svct_tools.errors import SvctError
from svct_tools.methods.settings import options_in_recipe

Record = dict[str, Any]

DISTANCES = {
    "fid": "FID",
    "kid": "KID",
    "cmmd": "CMMD",
    "fd_dinov2": "FD-DINOv2",
    "kd_dinov2": "KD-DINOv2",
    "fd_inception_tv": "FD-Inception-tv",
    "kd_inception_tv": "KD-Inception-tv",
}
KERNEL_DISTANCES = ("kid", "kd_dinov2", "kd_inception_tv")
MIN_FOR_ERROR = 4  # The standard error of fewer images is itself mostly chance.
# A biased distance needs more images than features. An unbiased one needs a standard error.
MIN_IMAGES = {"fid": 2049, "cmmd": 769, "fd_dinov2": 385, "fd_inception_tv": 2049}
MIN_IMAGES |= dict.fromkeys(KERNEL_DISTANCES, MIN_FOR_ERROR)
# The figures of Table 2, in order, with their headings.
HEADINGS = {
    "psnr": "PSNR",
    "ssim": "SSIM",
    "nmc": "NMC",
    "spread_skill": "Spread-skill",
    "spread_skill_4": "4x4",
    "spread_skill_16": "16x16",
    "crps": "CRPS",
    **DISTANCES,
    "evaluations": "Evaluations",
    "seconds": "Seconds",
}
COSTS = ("evaluations", "seconds")
# What a true posterior gives. Any other figure is best when low, unless it is in BEST_HIGH.
IDEALS = dict.fromkeys(("nmc", "spread_skill", "spread_skill_4", "spread_skill_16"), 1)
IDEALS |= dict.fromkeys(KERNEL_DISTANCES, 0)
BEST_HIGH = ("psnr", "ssim")
PAIRING_CAVEAT = "Each sample has its own truth in the other set, which can take a distance lower."
# A spreadsheet takes text that starts so for a formula, even after spaces.
FORMULA_STARTS = ("=", "+", "-", "@")

_NUMBER, _NULL = (int, float), type(None)
_TYPES: dict[str, tuple[type, ...]] = {
    "n": (int,),
    "method": (str,),
    **dict.fromkeys(("dataset", "path", "acquisition", "experiment"), (str, _NULL)),
    **dict.fromkeys(("verdict", "verdict_scale"), (str, _NULL)),
    **dict.fromkeys(("options", "tuned", "unavailable", "error_parts"), (dict, _NULL)),
    "sigma_y": (*_NUMBER, _NULL),
    **dict.fromkeys(("views", "samples", "diverged", "group"), (int, _NULL)),
    **{key + end: (*_NUMBER, _NULL) for key in HEADINGS for end in ("", "_se", "_reference")},
}
_REMEDY = "Give the output of `svct metrics --json`, or of `svct table --format csv`."


def parse_records(lines: Iterable[str], source: str) -> list[Record]:
    """The records in the output of `svct metrics --json`. `source` names it in errors."""
    numbered = enumerate(lines, start=1)
    return _checked({number: _json(line) for number, line in numbered if line.strip()}, source)


def parse_csv(lines: Iterable[str], source: str) -> list[Record]:
    """The records in the output of `svct table --format csv`."""
    reader = csv.DictReader(lines, restval="")
    try:
        rows = [(reader.line_num, row) for row in reader if any(row.values())]
    except csv.Error as error:
        raise SvctError(f"{source}, line {reader.line_num}: {error}. {_REMEDY}") from None
    if rows and not {"method", "n"} <= set(reader.fieldnames or ()):
        raise SvctError(f"{source} does not start with method and n between commas. {_REMEDY}")
    return _checked({line: None if None in r else _from_csv(r) for line, r in rows}, source)


def _json(text: str) -> object:
    """What the text encodes, or else the text itself."""
    try:
        # NaN and Infinity are not JSON, but Python writes them for a figure that failed.
        return json.loads(text, parse_constant=lambda _: None)
    except ValueError:
        return text


def _from_csv(row: dict[str, str]) -> Record:
    record: Record = {}
    for key, text in row.items():
        if text.startswith("'") and text[1:].lstrip().startswith(FORMULA_STARTS):
            text = text[1:]
        if text:
            record[key] = text if str in _TYPES.get(key, ()) else _json(text)
    options = dict(re.findall(r"(\S+?)=(.*?)(?= \S+=|$)", row.get("options", "")))
    record["options"], record["tuned"] = options_in_recipe(options | {"method": row["method"]})
    return record


def _checked(by_line: dict[int, Any], source: str) -> list[Record]:
    if not by_line:
        raise SvctError(f"{source} holds no metrics. {_REMEDY}")
    for number, record in by_line.items():
        if not isinstance(record, dict):
            raise SvctError(f"{source}, line {number}: not a record of metrics. {_REMEDY}")
        for key, types in _TYPES.items():
            if not isinstance(record.get(key), types):
                raise SvctError(f"{source}, line {number}: '{key}' is missing or wrong. {_REMEDY}")
        for parts in (record.get("error_parts") or {}).values():
            if not (isinstance(parts, list) and all(isinstance(p, _NUMBER) for p in parts)):
                raise SvctError(f"{source}, line {number}: 'error_parts' is wrong. {_REMEDY}")
    return list(by_line.values())


def supported(record: Record) -> Record:
    """The record without the figures for which it has too few images."""
    reasons = {
        key: f"needs {least:,} images or more"
        for key, least in MIN_IMAGES.items()
        if record.get(key) is not None and record["n"] < least
    }
    kept = {key: value for key, value in record.items() if not key.startswith(tuple(reasons))}
    return kept | {"unavailable": (record.get("unavailable") or {}) | reasons}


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
