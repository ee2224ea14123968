"""A store -> a file for other programs. One chunk is in memory at a time."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

from svct_tools.console import say, warn
from svct_tools.data.arrays import SPATIAL, follow, short_name, store_kind
from svct_tools.data.sinograms import Sinograms
from svct_tools.data.units import (
    Units,
    Wanted,
    as_recipe,
    kept_conversion,
    slice_positions,
    slice_step,
    time_axis,
)
from svct_tools.errors import SvctError
from svct_tools.formats.export.axis import Axis
from svct_tools.formats.export.files import (
    check_export,
    check_export_path,
    is_netcdf_path,
    levels_path,
    read_metadata,
)
from svct_tools.store.claim import Claim
from svct_tools.store.links import Link
from svct_tools.store.output import Output
from svct_tools.store.receipt import checksum_of, receipt_of, write_receipt
from svct_tools.store.recipe import Recipe
from svct_tools.store.scratch import scratch
from svct_tools.store.store import Store, is_store, leads_to
from svct_tools.store.work_folder import work_folder

if TYPE_CHECKING:
    import numpy as np

    from svct_tools.formats.export.writers import Export

REVISION = 1
KIND = "export"
# Paths, and the patient number of each slice, stay behind.
RECORDED: tuple[str, ...] = ("kind", "method", "prior", "sigma_y", "scale", "findings", "credits")
RECORDED += ("field", "volume", "positions", "stream", "spacing", "sign", "views", "bin")
RECORDED += ("frames", "frame_rate")
# What `svct reconstruct` adds to the record. The store does not have these.
NOTES = ("nmc", "diverged", "left_out")


def export_recipe(
    store_id: str, summary: bool, above: float | None = None, wanted: Wanted = None
) -> Recipe:
    options = {"summary": summary, "above": above, **as_recipe(wanted), "revision": REVISION}
    return Recipe("export", options, {"store": store_id})


def is_exported(path: Path, recipe: Recipe, output: Output, sources: Iterable[Link] = ()) -> bool:
    """Whether `path` is this export already. Raises if it may not be written."""
    return _claim(path, recipe, output, sources).held


def export(
    path: Path,
    summary: bool | None,
    output: Output,
    notes: dict[str, Any] | None = None,
    above: float | None = None,
    wanted: Wanted = None,
) -> Path:
    """Write a store to a file: whole, as a `summary` of its samples, or as P(value > `above`).

    With a `summary` of None, only the formats for ParaView and xarray get one.
    """
    if not is_store(path):
        raise SvctError(f"{path} is not a store. `svct import` makes one from images.")
    store = Store(path)
    store_kind(store)
    store.require_complete()
    store.remember()
    sampled = store.kind == "reconstructions" and store.shape[-3] > 1
    if summary is None:
        summary = sampled and above is None and is_netcdf_path(output.path)
    if is_netcdf_path(output.path) and store.kind not in ("images", "reconstructions"):
        raise SvctError(f"{path} holds {store.kind}, which are no volume. Write .tif or .npy.")
    if (summary or above is not None) and not sampled:
        option = "--summary" if summary else "--above"
        raise SvctError(f"{option} needs reconstructions with --samples 2 or more.")
    recipe = export_recipe(store.id, summary, above, wanted)
    place = output.place(short_name(store), recipe, ".tif")
    claim = _claim(place, recipe, output, [store.link])
    images = _images(store, recipe)
    check_export(place, images.frame_shape, slice_positions(store), images.is_series)
    notes = (notes or {}) | (_export_noise(store, place) if store.kind == "sinograms" else {})
    if claim.held and notes.keys() <= (read_metadata(place) or {}).keys():
        return place
    with claim.published(refresh=True) as new:
        replace(images, metadata=images.metadata | notes).write(new)
    if summary:
        say(f"{place.name} holds the mean and the standard deviation of {store.shape[-3]} samples.")
    return place


def _claim(path: Path, recipe: Recipe, output: Output, sources: Iterable[Link]) -> Claim:
    check_export_path(path)
    sources = list(sources)
    if path.is_file() and not receipt_of(path.resolve()).exists():
        with suppress(SvctError, OSError, KeyError, TypeError):  # Then it stays without proof.
            _renew_receipt(path.resolve(), sources)
    return output.claim(path, recipe, KIND, sources)


def _renew_receipt(path: Path, sources: list[Link]) -> None:
    """Prove that an export with no receipt is unchanged, by making it again from its store."""
    record = read_metadata(path) or {}
    recipe = Recipe(**record["recipe"])
    link = Link(recipe.inputs["store"])
    places = [place for source in sources for place in source.places]
    places += [*work_folder().glob(f"*-{link.id}.zarr"), *path.parent.glob("*.zarr")]
    if not (found := next((p for p in places if is_store(p) and leads_to(link, p)), None)):
        return
    images = _images(Store(found), recipe)
    metadata = {key: (record if key in NOTES else images.metadata)[key] for key in record}
    with scratch(path) as again:
        replace(images, metadata=metadata).write(again)
        if checksum_of(again) == checksum_of(path):
            options = {**recipe.options, "revision": REVISION}
            write_receipt(again, path, KIND, replace(recipe, options=options))


def _images(store: Store, recipe: Recipe) -> "Export":
    """All that an export takes from its store. The values are read only once it is written."""
    from svct_tools.formats.export.writers import Export

    summary, above = recipe.options.get("summary"), recipe.options.get("above")
    wanted: Wanted = "hu" if recipe.options.get("hu") else recipe.options.get("units")
    units, attributes = Units.of(store, wanted), store.attributes
    recorded = RECORDED + ((*SPATIAL, "spread") if store.kind == "reconstructions" else ("units",))
    metadata = {name: attributes[name] for name in recorded if name in attributes}
    if above is None and (wanted or (store.kind == "reconstructions" and kept_conversion(store))):
        metadata |= {
            "unit": units.name,
            "converted": {"factor": units.factor, "offset": units.offset},
        }
    metadata |= {
        "id": recipe.id,
        "recipe": recipe.as_json(),
        "history": [*store.history, str(recipe)],
    }
    pixel_size = attributes.get("pixel_size")
    if store.kind == "sinograms":  # For these, a pixel size says that their lengths are in mm.
        metadata |= Sinograms.of(store).acquisition.as_attributes()
    else:
        pixel_size = pixel_size or attributes.get("spacing")
    images, shape = _contents(store, bool(summary), above, units)
    channels = ("mean", "std") if summary else None
    step, unit = slice_step(store) or 1, units.name if above is None else ""
    return Export(images, shape, metadata, pixel_size, step, channels, _axes(store, units), unit)


def _axes(store: Store, units: Units) -> dict[str, Axis]:
    """The coordinates of the pixels' middles. x and y count from the axis of rotation."""
    pixels = {"z": slice_positions(store)}
    for name, length in zip("yx", store.shape[-2:], strict=True):
        pixels[name] = [place - (length - 1) / 2 for place in range(length)]
    unit = "mm" if units.pixel_size else "pixel"
    space = {name: Axis([units.width * at for at in own], unit) for name, own in pixels.items()}
    return ({"t": time_axis(store)} if store.frames else {}) | space


def _export_noise(store: Store, place: Path) -> dict[str, Any]:
    """What the record says of the noise: the dead pixels, and a file of levels if those vary."""
    import numpy as np

    if "noise" not in store.links or place.suffix.lower() == ".png":
        return {}
    try:
        levels = Store(follow(store, "noise", "").path)
    except SvctError:
        warn(f"the noise levels of {store.path} are lost, so the export has even noise.")
        return {}
    first = levels.read(0, 1)[0, 0]
    dead, even = np.isinf(first), True
    for image in _stored_images(levels):
        even = even and bool((image == np.where(dead, np.inf, first.min())).all())
        dead = dead & np.isinf(image).all(axis=0)
    stated: dict[str, Any] = {"dead": np.flatnonzero(dead).tolist()}
    if even:
        return stated
    identity = export_recipe(levels.id, False).id
    beside = export(levels.path, False, Output(levels_path(place, identity)))
    say(f"{beside.name} holds the noise of each measurement. Keep it beside {place.name}.")
    file = {"name": beside.name, "id": identity, "typical": store.attributes["sigma_y"]}
    return stated | {"noise_file": file}


def _contents(
    store: Store, summary: bool, above: float | None, units: Units
) -> tuple[Iterator["np.ndarray"], tuple[int, ...]]:
    """The images to write, and the shape that they make."""
    leading, image = store.shape[:-3], store.shape[-2:]
    sound = map(units.values, _sound_samples(store))
    if summary:
        pairs = ((kept.mean(0), kept.std(0, ddof=1)) for kept in sound)
        return chain.from_iterable(pairs), (*leading, 2, *image)
    if above is not None:
        shares = ((kept > above).mean(0) for kept in sound)
        return shares, image if leading == (1,) else (*leading, *image)
    return map(units.values, _warning_of_nan(_stored_images(store))), store.shape


def _warning_of_nan(images: Iterator["np.ndarray"]) -> Iterator["np.ndarray"]:
    import numpy as np

    warned = False
    for image in images:
        if not warned and (warned := bool(np.isnan(image).any())):
            warn("some of the exported images have NaN values, as they do in the store.")
        yield image


def _stored_images(store: Store) -> Iterator["np.ndarray"]:
    for rows in map(store.rows, store.chunks):
        yield from store.read(rows.start, rows.stop).reshape(-1, *store.shape[-2:])


def _sound_samples(store: Store) -> Iterator["np.ndarray"]:
    import torch

    from svct_tools.metrics.fidelity import diverged

    scale, sinograms = store.attributes.get("scale") or 1.0, _sinograms_of(store)
    slices = store.shape[-4]
    for rows in map(store.rows, store.chunks):
        chunk = iter(store.read(rows.start, rows.stop))
        for index, some in groupby(rows, lambda row: row // slices):
            items = [row % slices for row in some]
            data = sinograms.frame(index).integrals(items) if sinograms else [None] * len(items)
            frame = f" of frame {store.frames[index]}" if store.frames else ""
            for item, y, samples in zip(items, data, chunk, strict=False):
                lost = diverged(torch.from_numpy(samples), scale, None, y).numpy()
                yield _without_diverged(samples, lost, f"item {item}{frame}")


def _sinograms_of(store: Store) -> Sinograms | None:
    """The sinograms help to tell which samples diverged. An export can do without them."""
    try:
        sinograms = Sinograms.of(follow(store, "sinograms", ""))
    except SvctError:
        return None
    return sinograms if list(sinograms.frames) == store.frames else None


def _without_diverged(samples: "np.ndarray", lost: "np.ndarray", which: str) -> "np.ndarray":
    counted = f"{lost.sum()} of the {len(lost)} samples of {which} diverged"
    if (~lost).sum() < 2:
        raise SvctError(f"{counted}, so it has no error bars. Try another --method or --weight.")
    if lost.any():
        warn(f"{counted}, and are left out of its error bars.")
    return samples[~lost]
