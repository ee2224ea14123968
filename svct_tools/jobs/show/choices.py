"""What the user asked to see."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from svct_tools.console import say
from svct_tools.data.arrays import Array
from svct_tools.data.comparison import Given
from svct_tools.data.inputs import is_scan, open_sinograms
from svct_tools.data.scans import scan_files
from svct_tools.data.sinograms import Sinograms
from svct_tools.data.units import Wanted
from svct_tools.errors import SvctError
from svct_tools.scan.options import ScanOptions, Selection
from svct_tools.store.output import Output

DEFAULT_ITEMS = {"images": 18, "sinograms": 4, "reconstructions": 3}
MAX_ITEMS = {"images": 128, "sinograms": 32, "reconstructions": 32}
# The frames of a series that a picture and an animation have by default, and at most.
STILL_FRAMES, ANIMATED_FRAMES = (5, 10), (100, 300)


@dataclass(frozen=True)
class Choices:
    """The user's options. `kind` is that of a bare array; `scan` is for a sinogram file."""

    items: Selection | None = None
    given: Given = field(default_factory=Given)
    kind: str | None = None
    scan: ScanOptions = field(default_factory=ScanOptions)
    units: Wanted = None
    frames: Selection | None = None

    def items_of(self, kind: str, count: int, sharing: int = 1) -> list[int]:
        """The items chosen, or else a few spread through the input, since neighbours are alike."""
        from svct_tools.scan.layout import select

        if self.items is None:
            few = min(count, max(1, DEFAULT_ITEMS[kind] // sharing))
            return [count * (2 * number + 1) // (2 * few) for number in range(few)]
        chosen = list(dict.fromkeys(select(self.items, count, "--items").tolist()))
        if len(chosen) * sharing > MAX_ITEMS[kind]:
            raise SvctError(
                f"A picture holds at most {MAX_ITEMS[kind]} {kind}. Give fewer --items."
            )
        return chosen

    def item_of(self, count: int) -> int:
        """The one slice that is followed through a series."""
        item, *more = [count // 2] if self.items is None else self.items_of("images", count)
        if more:
            raise SvctError("A series is drawn at one slice. Give --items one number.")
        return item

    def lone_frame(self, array: Array) -> int | None:
        """The place of the frame that was chosen, if there is just one."""
        from svct_tools.scan.layout import select

        if not array.frames:
            if self.frames is not None:
                raise SvctError(f"{array.path} is no series. Leave out --frames.")
            return None
        first, *more = select(self.frames, len(array.frames), "--frames").tolist()
        return None if more else first

    def frames_of(self, count: int, animated: bool) -> list[int]:
        """The frames chosen, or else a few spread through the series.

        An animation takes the first ones, since leaving frames out would falsify a flicker.
        """
        from svct_tools.scan.layout import select

        usual, most = ANIMATED_FRAMES if animated else STILL_FRAMES
        if self.frames is not None:
            chosen = sorted(set(select(self.frames, count, "--frames").tolist()))
            if len(chosen) > most:
                what = "An animation" if animated else "A picture"
                raise SvctError(f"{what} holds at most {most} frames. Give fewer --frames.")
            return chosen
        if count <= usual:
            return list(range(count))
        if animated:
            say(f"Frames: the first {usual} of {count:,} (--frames)")
            return list(range(usual))
        return [(count - 1) * number // (usual - 1) for number in range(usual)]

    def open_sinograms(self, path: Path, output: Output) -> Sinograms:
        """The sinograms of a store or, prepared as for `svct reconstruct`, of a scan."""
        try:
            files = scan_files(path, self.scan) if is_scan(path) else (path,)
            options = replace(self.scan, frames=self.frames)
            sinograms = open_sinograms(path, options, report="warnings", series=True)
        except SvctError as error:
            if path.suffix in (".npy", ".zarr") and path.exists() and is_scan(path):
                raise SvctError(
                    f"{error}\nIf it holds images or reconstructions, give --kind."
                ) from None
            raise
        output.spare(files)
        return sinograms
