"""Read sinograms that `svct export` wrote back into a store, or as a scan."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from svct_tools.console import Advance
from svct_tools.errors import SvctError
from svct_tools.formats.export.files import read_metadata
from svct_tools.formats.scans.export_record import sinograms_record, unit_length
from svct_tools.scan.options import IN_VECTORS, ScanOptions
from svct_tools.store.fill import Work, fill
from svct_tools.store.fingerprint import fingerprint
from svct_tools.store.migrations import states_acquisition
from svct_tools.store.output import Output
from svct_tools.store.plan import Plan
from svct_tools.store.recipe import Recipe
from svct_tools.store.store import Store

if TYPE_CHECKING:
    import numpy as np

# These keys of the record describe the file, and not its sinograms.
OF_THE_FILE = ("kind", "id", "recipe", "history", "dead", "noise_file", "frames")


def exported_record(path: Path) -> dict[str, Any] | None:
    """The record of sinograms that stand in for their store. Those of svct 0.1.0 lack the axis."""
    record = sinograms_record(path)
    return record if record and states_acquisition(record) else None


def recorded_options(path: Path, options: ScanOptions) -> ScanOptions:
    """The options for reading an export as a scan, with its record wherever they leave it open."""
    record = sinograms_record(path) or {}
    stated = {"pixel_size": record.get("pixel_size")}
    if stated["pixel_size"] or not options.pixel_size:  # A factor is per mm, or else per pixel.
        stated["units"] = record.get("units")
    if states_acquisition(record):
        source, width = record.get("source"), options.pixel_size or record["pixel_size"] or 1
        stated |= {
            "values": record.get("values") or "integrals",
            "center": record["center"],
            "source_to_axis": source * width if source else math.inf,
            "sense": "forward" if source else None,
            "curved": record.get("curved"),
            "scale": (record.get("scale") or 1.0) * unit_length(record),
            "dead": record.get("dead") or [],
        }
        stated |= {"keep_stripes": True, "align": False, "lean": 0.0, "cone": False}
    for name in IN_VECTORS if options.vectors else ["center"] if options.cameras else []:
        stated.pop(name, None)
    return replace(options, **{n: v for n, v in stated.items() if getattr(options, n) is None})


def store_export(path: Path, record: dict[str, Any]) -> Store:
    import numpy as np

    from svct_tools.formats.scans.any_container import open_container

    files = [path, *_noise_file(path, record)]
    values, *levels = (open_container(file).arrays[""] for file in files)
    frames = record.get("frames") or []
    count, rest = divmod(math.prod(values.shape[:-2]), len(frames) or 1)
    if rest:
        raise SvctError(f"{path} lacks some of the frames that its record lists. Export again.")
    shape = (count, *values.shape[-2:])

    def read(array: Any, rows: Sequence[int]) -> "np.ndarray":
        """TIFF leaves out the axes of length 1."""
        return np.stack([array[np.unravel_index(row, array.shape[:-2])] for row in rows])

    def compute(rows: Sequence[int], advance: Advance) -> Any:
        y = read(values, rows)
        if not plan.with_noise:
            return y
        relative = read(levels[0], rows) / record["noise_file"]["typical"] if levels else 1.0
        noise = np.full(y.shape, (record["sigma_y"] or 1.0) * relative)
        noise[..., record.get("dead") or []] = np.inf
        return y, noise

    # People edit the record, which may be a file of its own.
    inputs = {"file": fingerprint(files), "record": Recipe("export", record).id}
    name, recipe = path.name.partition(".")[0], Recipe("prepare", {}, inputs)
    plan = Plan(name, "sinograms", shape, recipe, with_noise="dead" in record, frames=frames)
    attributes = {key: value for key, value in record.items() if key not in OF_THE_FILE}
    made = fill(plan, lambda: Work(compute, plan.chunk_rows, attributes), Output())
    assert made is not None
    return Store(made)


def _noise_file(path: Path, record: dict[str, Any]) -> list[Path]:
    """The file with each measurement's noise, if the export has one."""
    if not (stated := record.get("noise_file")):
        return []
    beside = path.with_name(Path(stated["name"]).name)
    if (read_metadata(beside) or {}).get("id") == stated["id"]:
        return [beside]
    raise SvctError(
        f"{path.name} needs {beside.name}, which was exported with it and holds each measurement's "
        "noise. Put that file beside it, or export again."
    )
