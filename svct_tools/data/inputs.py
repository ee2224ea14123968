"""Open what a user gives as sinograms: a store, an export of one, or a scan to prepare."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from svct_tools.console import Advance
from svct_tools.data.arrays import Array, open_array, read_rows, refuse_series, short_name
from svct_tools.data.exported import exported_record, recorded_options
from svct_tools.data.scans import Report, prepare_scan
from svct_tools.data.sinograms import Sinograms
from svct_tools.data.units import slice_step
from svct_tools.errors import SvctError
from svct_tools.scan.options import ScanOptions, Selection
from svct_tools.store.fill import Work, fill
from svct_tools.store.output import Output
from svct_tools.store.plan import Plan
from svct_tools.store.recipe import Recipe, flag
from svct_tools.store.store import Store, is_store

# The options for reading a scan that also apply to sinograms which are prepared already.
FOR_STORES = ("views", "slices", "frames", "frame_rate", "sigma_y", "scale", "units")
# The attributes that a part of a store has in common with the whole.
SHARED = (
    "scale",
    "sign",
    "field",
    "pixel_size",
    "spacing",
    "bin",
    "units",
    "findings",
    "warnings",
    "credits",
    "frame_rate",
    "likeness",
)


def is_scan(path: Path) -> bool:
    return not is_store(path) and exported_record(path) is None


def open_sinograms(
    path: Path,
    options: ScanOptions,
    size: int | None = None,
    report: Report = "full",
    series: bool = False,
) -> Sinograms:
    """A series is refused, unless the caller says with `series` that it takes one."""

    def as_scan(size: int | None) -> Sinograms:
        prepared = prepare_scan(path, recorded_options(path, options), report=report)
        if not series:
            refuse_series(prepared)
        return Sinograms.of(prepared, size=size)

    if is_scan(path):
        return as_scan(size)
    stored = Sinograms.of(open_array(path, "sinograms", series))
    if others := _reading_options(path, options, stored):
        if is_store(path) or options.like or not _reads_as_scan(stored, options):
            raise SvctError(
                f"{path} is prepared already, and knows its own geometry. Leave out "
                f"{' and '.join(map(flag, others))}, or give the scan's own file."
            )
        own_grid = "size" in stored.array.attributes
        return as_scan(size or (stored.size // (options.bin or 1) if own_grid else None))
    array = part_of(stored, options.views, options.slices, options.frames, options.frame_rate)
    return Sinograms.of(array, options.sigma_y, size=size, scale=options.scale, units=options.units)


def _reading_options(path: Path, options: ScanOptions, stored: Sinograms) -> list[str]:
    """The options that were given, and that would read these sinograms otherwise."""
    same = {"values": stored.acquisition.values, "pixel_size": stored.prepared.pixel_size}
    given = {name: value for name, value in vars(options).items() if value is not None}
    given.pop("other_cameras", None)  # It stands for paths, and comes with --axes.
    history = " ".join((exported_record(path) or {}).get("history", stored.array.history))
    for name in ("cameras", "vectors"):  # A history names a table by its hash.
        if f"{flag(name)} {options.as_recipe()[name]}" in history:
            same[name] = given[name]
    return [n for n in given if n not in FOR_STORES and (n not in same or given[n] != same[n])]


def _reads_as_scan(export: Sinograms, options: ScanOptions) -> bool:
    """Whether options can state its geometry: evenly spaced slices of a circle or of their rig."""
    even = export.count == 1 or slice_step(export.array) is not None
    taken = export.acquisition
    plain = options.cameras or (taken.geometry.is_circle and not taken.gains)
    return bool(even and not export.frames and (options.vectors or (plain and not taken.coupled)))


def part_of(
    whole: Sinograms,
    views: Selection | None,
    slices: Selection | None = None,
    frames: Selection | None = None,
    frame_rate: float | None = None,
) -> Array:
    """A store with these views, slices and frames alone."""
    if views is None and slices is None and frames is None and frame_rate is None:
        return whole.array
    from svct_tools.scan.layout import select

    if not whole.frames and (frames is not None or frame_rate):
        raise SvctError(f"{whole.array.path} is no series. Leave out --frames and --frame-rate.")
    times = sorted(set(select(frames, len(whole.frames) or 1, "--frames").tolist()))
    numbers = [whole.frames[time] for time in times] if whole.frames else []
    source, chosen = whole.array, sorted(select(views, whole.views, "--views").tolist())
    items = select(slices, whole.count, "--slices").tolist()
    acquisition, rows = whole.acquisition.with_views(chosen).with_slices(items)
    attributes = {name: source.attributes[name] for name in SHARED if name in source.attributes}
    attributes |= acquisition.as_attributes() | {"stream": whole.stream}
    attributes["views"] = [(whole.prepared.views or range(whole.views))[view] for view in chosen]
    attributes["positions"] = [whole.row_positions[row] for row in rows]
    attributes |= {"frame_rate": frame_rate} if frame_rate else {}

    def compute(some: Sequence[int], advance: Advance) -> Any:
        wanted = [times[at // len(rows)] * whole.rows + rows[at % len(rows)] for at in some]
        y = whole.read(wanted)[:, chosen]
        return (y, read_rows(whole.noise, wanted, finite=False)[:, chosen]) if whole.noise else y

    # The true images go with all the slices, and the noise levels are copied.
    dropped = ("noise",) if slices is None else ("noise", "images")
    links = {role: link for role, link in source.links.items() if role not in dropped}
    options = {
        "views": chosen,
        "slices": items,
        "frames": numbers or None,
        "frame_rate": frame_rate,
    }
    plan = Plan(
        short_name(source),
        "sinograms",
        (len(rows), len(chosen), source.shape[-1]),
        Recipe("prepare", options, {"sinograms": source.id}),
        links | {"sinograms": source.link},
        source.history,
        with_noise=bool(whole.noise),
        frames=numbers,
    )
    made = fill(plan, lambda: Work(compute, plan.chunk_rows, attributes), Output())
    assert made is not None
    return Store(made)
