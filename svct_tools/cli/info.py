import json
import math
from collections.abc import Iterator
from typing import Annotated, Any

import typer

from svct_tools.cli import options
from svct_tools.cli.pipes import input_names
from svct_tools.cli.reading import reads_scans
from svct_tools.data.scans import as_scans
from svct_tools.jobs.info import Description, describe
from svct_tools.scan.options import ScanOptions

# These are in the heading, or folded into another line, or of use only to programs.
_UNLISTED = {"path", "type", "kind", "axes", "items_done", "hounsfield"}
_UNLISTED |= {"recipe", "format", "svct_format", "option", "trial_psnr", "with_noise", "stream"}
_UNLISTED |= {"likeness"}
_SECTIONS = {"as_sinograms": "to `svct reconstruct`", "as_images": "to `svct import`"}


@reads_scans
def info(
    paths: Annotated[
        list[str] | None,
        options.inputs("PATH", "Stores, priors, tuned weights, or sinogram or image files."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")] = False,
    *,
    scan: ScanOptions,
) -> None:
    """Describe a store, a prior or a file. For a file, that includes what svct would make of it.

    \b
    Examples:
      svct info tooth.h5 ct
      svct phantoms ellipses | svct project --views 6 | svct info --json
    """
    names, scan = as_scans(input_names(paths), scan)
    for number, name in enumerate(names):
        found = describe(name, scan)
        typer.echo(json.dumps(found) if as_json else "\n" * (number > 0) + _text(found))


def _text(found: Description) -> str:
    what = f"{found['type']} of {found['kind']}" if "kind" in found else found["type"]
    lines = [f"{found['path']}: {what}", *_table(found, "  ")]
    for key, reader in _SECTIONS.items():
        if key in found:
            lines += [f"  {key.replace('_', ' ')}, {reader}", *_table(found[key], "    ")]
    return "\n".join(lines)


def _table(found: Description, indent: str) -> Iterator[str]:
    listed = [
        key
        for key, value in found.items()
        if key not in _UNLISTED and key not in _SECTIONS and value not in (None, [], {})
    ]
    width = max(map(len, listed), default=0)
    for key in listed:
        for number, line in enumerate(_lines(key, found)):
            yield f"{indent}{'' if number else key:<{width}}  {line}"


def _lines(key: str, found: Description) -> list[str]:
    value = found[key]
    match key:
        case "shape":
            axes = f" ({', '.join(found['axes'])})" if found.get("axes") else ""
            return [_dimensions(value) + axes]
        case "complete" if not value:
            items = math.prod(found["shape"][: 2 if "frames" in (found["axes"] or ()) else 1])
            done = f"{found['items_done']:,} of {items:,} items"
            return [f"no, {done}. Run the last command of its history again to resume."]
        case "angles":
            low, high = math.degrees(min(value)), math.degrees(max(value))
            return [f"{len(value):,}, from {low:.4g}° to {high:.4g}°"]
        case "vectors":
            return [f"12 numbers for each of {len(value):,} views"]
        case "groups":
            return [f"{len(set(value)):,}"]
        case "pixel_size" | "spacing":
            return [f"{value:g} mm"]
        case "frames" if isinstance(value, list):
            return [f"{len(value):,}, numbered {value[0]:,} to {value[-1]:,}"]
        case "frame_rate":
            return [f"{value:g} Hz"]
        case "findings":
            return [finding["line"] for finding in value.values()]
        case "inputs":
            return ["{}: {path} ({state})".format(role, **link) for role, link in value.items()]
        case "arrays":
            return [", ".join(f"{name} {_dimensions(shape)}" for name, shape in value.items())]
        case "trials":
            qualities = found.get("trial_psnr") or [None] * len(value)
            return [
                f"{found.get('option', 'weight')} {tried:g}: "
                + (f"NMC {fit:.3g}" if fit else "diverged")
                + (f", PSNR {quality:.1f} dB" if quality else "")
                for (tried, fit), quality in zip(value, qualities, strict=False)
            ]
        case "history" | "credits" | "warnings" | "notes":
            return value
    if isinstance(value, dict):
        return [f"{name}: {_plain(part)}" for name, part in value.items() if part != []]
    return _plain(value).splitlines()


def _plain(value: Any) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            return f"{value:.5g}"
        case [first, *between, last] if len(between) > 10:
            return f"{len(value):,} values, from {_plain(first)} to {_plain(last)}"
        case list() | tuple():
            return f"[{', '.join(map(_plain, value))}]"
    return str(value)


def _dimensions(shape: list[int]) -> str:
    return " x ".join(map(str, shape))
