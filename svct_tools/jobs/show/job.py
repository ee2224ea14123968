"""Stores and arrays -> pictures. Only the items that are drawn are read."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from svct_tools.data.arrays import Array, open_array, refuse_series, short_name, store_kind
from svct_tools.data.comparison import Comparison
from svct_tools.data.sinograms import Sinograms
from svct_tools.data.units import as_recipe, option_of
from svct_tools.errors import SvctError
from svct_tools.formats.export.files import read_metadata
from svct_tools.jobs.hardware import Hardware
from svct_tools.jobs.show.arrays import (
    draw_images,
    draw_pixel,
    draw_reconstructions,
    draw_side_by_side,
    draw_sinograms,
)
from svct_tools.jobs.show.choices import Choices
from svct_tools.jobs.show.picture import write_picture
from svct_tools.jobs.show.sections import MIN_SLICES, Point, draw_sections
from svct_tools.jobs.show.series import reconstructions_film, sinograms_film
from svct_tools.scan.options import ScanOptions
from svct_tools.store.output import Output
from svct_tools.store.recipe import Recipe, flag
from svct_tools.store.store import Store, is_store

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from svct_tools.report.figure_series import Film


MAX_METHODS = 10


def show(paths: Sequence[Path], choices: Choices, output: Output) -> Path:
    """One picture: of images, of sinograms, or of any number of reconstructions."""
    kinds = {_kind(path, choices) for path in paths}
    if kinds == {"reconstructions"}:
        cases = [_open(path, choices) for path in paths]
        whole = len(cases) == 1 and choices.items is None and cases[0].shape[0] >= MIN_SLICES
        if cases[0].reconstructions.frames and len(cases) == 1:
            if whole:
                return _show_sections(cases[0], None, choices, output)
            item = choices.item_of(cases[0].shape[0])
            film = partial(reconstructions_film, cases[0], choices.units, item)
            return _show_series(film, {"item": item}, cases[0].arrays, choices, output)
        _require_single_frames(cases)
        if whole and cases[0].reconstructions.attributes.get("volume"):
            return _show_sections(cases[0], None, choices, output)
        counts = [len(case.reconstructions) for case in cases]
        items = [choices.items_of("reconstructions", count, len(cases)) for count in counts]
        draw = partial(draw_reconstructions, cases, items, choices.units)
        groups = [case.arrays for case in cases]
        return _show_arrays("", {"items": items}, groups, choices, draw, output)
    if len(paths) > 1:
        raise SvctError("Only reconstructions can share a picture. Leave out -o for one each.")
    if choices.given.truth or choices.given.sinograms:
        raise SvctError(
            f"--truth and --sinograms are for reconstructions, which {paths[0]} is not."
        )
    if kinds == {"images"}:
        array = _open(paths[0], choices, "images").reconstructions
        refuse_series(array)
        chosen = choices.items_of("images", len(array))
        draw = partial(draw_images, array, chosen, choices.units)
        return _show_arrays("", {"items": chosen}, [[array]], choices, draw, output)
    if kinds == {"noise"}:
        raise SvctError(f"{paths[0]} holds noise levels. Give the sinograms that they belong to.")
    if choices.units:
        raise SvctError(
            f"{paths[0]} is read as sinograms, which are not images. "
            f"Leave out {option_of(choices.units)}."
        )
    if kinds == {"file"}:
        sinograms = choices.open_sinograms(paths[0], output)
        # The store's recipe has those options, and it holds just the chosen frames.
        frames = slice(None) if choices.frames else None
        choices = replace(choices, scan=ScanOptions(), frames=frames)
    else:
        sinograms = Sinograms.of(
            open_array(paths[0], "sinograms", series=True), angles=choices.given.angles
        )
    if (index := choices.lone_frame(sinograms.array)) is not None:
        sinograms = sinograms.frame(index)
    if sinograms.frames:
        whole = choices.items is None and sinograms.rows >= MIN_SLICES
        row = None if whole else choices.item_of(sinograms.rows)
        film = partial(sinograms_film, sinograms, row)
        return _show_series(film, {"item": row}, [sinograms.array], choices, output)
    chosen = choices.items_of("sinograms", len(sinograms.array))
    draw = partial(draw_sinograms, sinograms, chosen)
    return _show_arrays("", {"items": chosen}, [[sinograms.array]], choices, draw, output)


def show_sections(path: Path, point: Point | None, choices: Choices, output: Output) -> Path:
    """Three sections through `point`, or through the middle if that is None."""
    if choices.items is not None:
        raise SvctError("--sections uses every slice. Leave out --items.")
    if (kind := _kind(path, choices)) not in ("images", "reconstructions"):
        raise SvctError(
            f"--sections needs reconstructions or images. If {path} is a plain array of those, "
            "give --kind."
        )
    return _show_sections(_open(path, choices, kind), point, choices, output)


def _open(path: Path, choices: Choices, kind: str | None = None) -> Comparison:
    """One frame that is chosen from a series is drawn like any other store."""
    case = Comparison.to_inspect(path, choices.given, kind)
    index = choices.lone_frame(case.reconstructions)
    return case if index is None else case.frame(index)


def _require_single_frames(cases: Sequence[Comparison]) -> None:
    if series := [case.reconstructions.path for case in cases if case.reconstructions.frames]:
        raise SvctError(f"{series[0]} is a series. For this picture, give --frames one number.")


def _show_series(
    read: Callable[[Sequence[int]], "Film"],
    options: dict[str, Any],
    arrays: Sequence[Array],
    choices: Choices,
    output: Output,
) -> Path:
    """A few frames side by side or, in a GIF, many in turn."""
    animated = output.path is not None and output.path.suffix.lower() == ".gif"
    chosen = choices.frames_of(len(arrays[0].frames), animated)

    def draw() -> "Figure | Iterator[Figure]":
        from svct_tools.report.figure_series import animation_figures, strip_figure

        return (animation_figures if animated else strip_figure)(read(chosen))

    return _show_arrays("", options | {"frames": chosen}, [arrays], choices, draw, output, animated)


def _show_sections(case: Comparison, point: Point | None, choices: Choices, output: Output) -> Path:
    count, height, width = case.shape
    point = point or (count // 2, height // 2, width // 2)
    if not all(0 <= at < side for at, side in zip(point, case.shape, strict=True)):
        raise SvctError(
            f"--sections is outside this {count} x {height} x {width} volume. Count from 0."
        )
    if case.reconstructions.frames:
        film = partial(reconstructions_film, case, choices.units, point)
        return _show_series(film, {"sections": point}, case.arrays, choices, output)
    draw = partial(draw_sections, case, point, choices.units)
    return _show_arrays("-sections", {"sections": point}, [case.arrays], choices, draw, output)


def show_side_by_side(paths: Sequence[Path], choices: Choices, output: Output) -> Path:
    cases = [_open(path, choices) for path in paths]
    _require_single_frames(cases)
    sources = {case.sinograms.array.id for case in cases if case.sinograms}
    if len({case.shape for case in cases}) > 1 or len(sources) > 1:
        raise SvctError("--side-by-side needs reconstructions of the same sinograms.")
    if len(cases) > MAX_METHODS:
        raise SvctError(f"A picture holds at most {MAX_METHODS} methods side by side. Give fewer.")
    items = choices.items_of("reconstructions", len(cases[0].reconstructions))
    draw = partial(draw_side_by_side, cases, items, choices.units)
    groups = [case.arrays for case in cases]
    options = {"side_by_side": True, "items": items}
    return _show_arrays("-side-by-side", options, groups, choices, draw, output)


def show_pixel(
    paths: Sequence[Path], pixel: tuple[int, int] | None, choices: Choices, output: Output
) -> Path:
    """A pixel's histograms. By default it is the pixel that varies most at the fewest views."""
    cases = [_open(path, choices) for path in paths]
    _require_single_frames(cases)
    cases.sort(key=lambda case: case.views)
    _require_samples(cases)
    count, *size = cases[0].shape
    if len({c.shape for c in cases}) > 1 or len({c.truth.id for c in cases if c.truth}) > 1:
        raise SvctError("--pixel needs reconstructions of the same images, and these are not.")
    if pixel and not all(0 <= at < side for at, side in zip(pixel, size, strict=True)):
        raise SvctError(f"--pixel is outside these {size[0]} x {size[1]} images. Count from 0.")
    item, *more = [0] if choices.items is None else choices.items_of("images", count)
    if more:
        raise SvctError("--pixel draws one item. Give --items one number.")
    draw = partial(draw_pixel, cases, item, pixel, choices.units)
    options = {"pixel": pixel or "auto", "item": item}
    return _show_arrays("-pixel", options, [case.arrays for case in cases], choices, draw, output)


def show_calibration(paths: Sequence[Path], choices: Choices, seed: int, output: Output) -> Path:
    if choices.items is not None:
        raise SvctError("--calibration uses every item. Leave out --items.")
    cases = [Comparison.to_score(path, choices.given) for path in paths]
    for path, case in zip(paths, cases, strict=True):
        if case.truth is None:
            raise SvctError(f"Calibration needs the true images of {path}. Give --truth.")
    _require_samples(cases)

    def draw() -> "Figure":
        from svct_tools.jobs.metrics.job import metrics
        from svct_tools.report.figure_calibration import calibration_figure

        records = list(metrics(cases, [], None, seed, Hardware("cpu")))
        for record in records:
            if "rank_histogram" not in record:
                raise SvctError(
                    f"Every item of {record['path']} has a sample that diverged, so there is no "
                    "calibration to draw. Leave out --calibration to see them."
                )
        return calibration_figure(records)

    options, groups = {"calibration": True, "seed": seed}, [case.arrays for case in cases]
    return _show_arrays("-calibration", options, groups, choices, draw, output)


def _require_samples(cases: Sequence[Comparison]) -> None:
    if lone := [case.reconstructions.path for case in cases if case.samples < 2]:
        raise SvctError(f"{lone[0]} has one sample. Reconstruct with more --samples.")


def _show_arrays(
    ending: str,
    options: dict[str, Any],
    groups: Sequence[Sequence[Array]],
    choices: Choices,
    draw: Callable[[], Any],
    output: Output,
    animated: bool = False,
) -> Path:
    """Write the picture. Its default name is that of the first array, followed by `ending`."""
    stated = choices.scan.as_recipe()
    common = {name: stated.pop(name) for name in ("angles", "angle_unit")}
    if given := [flag(name) for name, value in stated.items() if value is not None]:
        raise SvctError(f"Leave out {' and '.join(given)}, which only a sinogram file takes.")
    inputs = {f"{array.kind} {at}": array.id for at, group in enumerate(groups) for array in group}
    recipe = Recipe("show", options | common | as_recipe(choices.units), inputs)
    sources = [array.link for group in groups for array in group]
    return write_picture(short_name(groups[0][0]) + ending, recipe, draw, output, sources, animated)


def _kind(path: Path, choices: Choices) -> str:
    if is_store(path):
        return store_kind(Store(path))
    if choices.kind or choices.given.truth or choices.given.sinograms:
        return choices.kind or "reconstructions"
    if (record := read_metadata(path)) and record.get("kind") != "sinograms":
        raise SvctError(
            f"{path} is an export, for other programs to open. Give the store that it came from, "
            "as in `svct reconstruct FILE --samples 8 | svct show`."
        )
    return "file"
