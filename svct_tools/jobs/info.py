"""Anything that svct reads or writes -> a description that fits in JSON. Nothing is written."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from svct_tools.data.arrays import AXES
from svct_tools.data.scans import describe_scan, open_raw
from svct_tools.data.tuned import read_tuned
from svct_tools.errors import SvctError
from svct_tools.formats.export.files import read_record
from svct_tools.priors.card import SUFFIX, find_prior, read_card, shipped_names
from svct_tools.scan.options import ScanOptions
from svct_tools.store.links import Link
from svct_tools.store.store import Store, is_store, leads_to

if TYPE_CHECKING:
    from svct_tools.formats.scans.raw_scan import RawScan

Description = dict[str, Any]

_IMAGES_ONLY = (".dcm", ".nii", ".nii.gz", ".jpg", ".jpeg", "")


def describe(name: str, options: ScanOptions) -> Description:
    """`options` apply to a sinogram file."""
    path = Path(name)
    if name in shipped_names() or path.suffix == SUFFIX:
        return {"path": name} | _prior(find_prior(name))
    if not path.exists():
        raise SvctError(
            f"{name} does not exist, and is not a shipped prior ({', '.join(shipped_names())})."
        )
    if is_store(path):
        return {"path": name} | _store(Store(path))
    return {"path": name} | (_tuned(path) or _export(path) or _foreign(path, options))


def _store(store: Store) -> Description:
    missing = store.missing()
    attributes = {key: value for key, value in store.attributes.items() if key != "links"}
    return {
        "type": "store",
        "kind": store.kind,
        "shape": store.shape,
        "axes": ("frames", *AXES[store.kind]) if store.frames else AXES.get(store.kind),
        "complete": not missing,
        "items_done": store.row_count - sum(len(store.rows(chunk)) for chunk in missing),
        **attributes,
        "inputs": {role: _whereabouts(link) for role, link in store.links.items()},
    }


def _whereabouts(link: Link) -> Description:
    """An input's state: found, unfinished, changed (something else is in its place) or missing."""
    places = [find_prior(link.name)] if link.name in shipped_names() else link.places
    present = [place for place in places if place.exists()]
    for place in present:
        if leads_to(link, place):
            state = "unfinished" if is_store(place) and Store(place).missing() else "found"
            return {"id": link.id, "path": link.name or str(place), "state": state}
    where = link.name or str([*present, *places][0])
    return {"id": link.id, "path": where, "state": "changed" if present else "missing"}


def _prior(path: Path) -> Description:
    return {"type": "prior", "bytes": path.stat().st_size} | read_card(path)


def _tuned(path: Path) -> Description | None:
    if path.suffix != ".json":
        return None
    if tuned := read_tuned(path):
        return {"type": "tuned weight"} | tuned
    raise SvctError(f"{path} is not a file made by `svct tune`. `svct table` reads metrics.")


def _export(path: Path) -> Description | None:
    record = read_record(path)
    if record is None:
        return None
    layout: Description = {k: record[k] for k in ("shape", "channels", "ranges") if k in record}
    return {"type": "export", **layout, "pixel_size": record["pixel_size_mm"], **record["metadata"]}


def _foreign(path: Path, options: ScanOptions) -> Description:
    """An array may be sinograms or images, so it is described as each that it could be."""
    from svct_tools.formats.containers.arrays import suffix_of

    found: Description = {}
    refusals = []
    raw = None
    try:
        raw = open_raw(path, options)
    except SvctError as error:
        if "t" in (options.axes or ""):
            raise
        refusals.append(error)
    if raw is None or (
        raw.angles is None and raw.flats is None and not any(options.as_recipe().values())
    ):
        try:
            found |= _as_images(path)
        except SvctError as error:
            refusals.append(error)
    if raw is not None and not found.get("as_images", {}).get("hounsfield"):
        found["as_sinograms"] = _as_sinograms(raw, path, options)
    if not found:
        raise refusals[-1 if suffix_of(path) in _IMAGES_ONLY else 0]
    return {"type": "folder" if path.is_dir() else "file"} | found


def _as_sinograms(raw: "RawScan", path: Path, options: ScanOptions) -> Description:
    held = {"data": raw.data, "angles": raw.angles, "flats": raw.flats, "darks": raw.darks}
    shapes = {name: list(part.shape) for name, part in held.items() if part is not None}
    if raw.series:
        shapes["data"].insert(0, raw.series.count)
    found = {"source": raw.name, "arrays": shapes}
    try:
        return found | describe_scan(path, options)
    except SvctError as error:
        return found | {"problem": str(error)}


def _as_images(path: Path) -> Description:
    """What `svct import` would find. Like a store, it names no patient."""
    from svct_tools.formats.containers.arrays import describe as dimensions
    from svct_tools.formats.images.image_files import find_volumes
    from svct_tools.formats.images.window import choose_window

    volumes, skipped = find_volumes([path])
    if not volumes:
        reasons = "".join(f"; skipped {reason}: {count:,}" for reason, count in skipped.items())
        raise SvctError(f"{path} holds no images or sinograms that svct reads{reasons}.")
    slices: Counter[str] = Counter()
    for volume in volumes:
        slices[f"{volume.kind}, {dimensions(volume.shape[1:])}"] += volume.shape[0]
    found: Description = {
        "count": slices.total(),
        "slices": dict(slices),
        "patients": len({patient for volume in volumes for patient in volume.patients}),
        "hounsfield": all(volume.hounsfield for volume in volumes),
        "skipped": dict(skipped),
        "notes": list(dict.fromkeys(note for volume in volumes for note in volume.notes)),
        "credits": list(dict.fromkeys(volume.credit for volume in volumes if volume.credit)),
    }
    try:
        found["window"], found["values"] = choose_window(volumes)
    except SvctError as error:
        found["problem"] = str(error)
    return {"as_images": found}
