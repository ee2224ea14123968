"""The blocks of `physics/blocks.py`, with their items and rows counted through all frames."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from svct_tools.data.sinograms import Sinograms
from svct_tools.physics.blocks import Block, blocks, predicting


def making(sinograms: Sinograms, items: Sequence[int], complete: bool) -> Iterator[Block]:
    """The blocks that make these items. Separate slices share one, if their noise is alike."""
    acquisition, count = sinograms.acquisition, sinograms.count
    if not acquisition.coupled:
        for uneven in (False, True):
            if own := [item for item in items if sinograms.uneven[item // count] == uneven]:
                yield from blocks(acquisition, own)
        return
    for frame, same in groupby(items, lambda item: item // count):
        for block in blocks(acquisition, [item % count for item in same], complete=complete):
            yield _in_frame(block, frame, sinograms)


def explaining(sinograms: Sinograms, step: int) -> Iterator[Block]:
    """The blocks that project the whole result, onto every row that it explains alone."""
    acquisition = sinograms.acquisition
    if not acquisition.coupled:
        yield from predicting(acquisition, sinograms.total, step)
        return
    for block in predicting(acquisition, sinograms.count, step):
        for frame in range(len(sinograms.frames) or 1):
            yield _in_frame(block, frame, sinograms)


def _in_frame(block: Block, frame: int, sinograms: Sinograms) -> Block:
    items = [frame * sinograms.count + item for item in block.items]
    return replace(block, items=items, rows=[frame * sinograms.rows + row for row in block.rows])
