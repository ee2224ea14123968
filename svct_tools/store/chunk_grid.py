"""Which rows of a store lie in which chunk."""

import math
from collections.abc import Sequence


class ChunkGrid:
    """A row is one slice. In a series, rows are counted through all frames, and a chunk holds
    either whole frames or a part of one.
    """

    def __init__(self, shape: Sequence[int], chunk_shape: Sequence[int], is_series: bool) -> None:
        self._is_series = is_series
        self._slices, *self.row_shape = shape[is_series:]
        self.row_count = math.prod(shape[: 1 + is_series])
        self.chunk_rows = math.prod(chunk_shape[: 1 + is_series])
        # Chunks start anew after this many rows.
        self._period = max(self._slices, self.chunk_rows)
        self._chunks_a_period = -(-self._period // self.chunk_rows)

    @property
    def chunks(self) -> range:
        return range(self._chunk_of(self.row_count - 1) + 1)

    def _chunk_of(self, row: int) -> int:
        period, within = divmod(row, self._period)
        return period * self._chunks_a_period + within // self.chunk_rows

    def rows(self, chunk: int) -> range:
        period, within = divmod(chunk, self._chunks_a_period)
        rows = range(self.row_count)[period * self._period :][: self._period]
        return rows[within * self.chunk_rows :][: self.chunk_rows]

    def run_of(self, chunk: int, rows: int) -> int:
        """The number of the chunk's run, where runs have up to `rows` rows and end with a frame."""
        period, within = divmod(chunk, self._chunks_a_period)
        length = max(1, rows // self.chunk_rows)
        return period * -(-self._chunks_a_period // length) + within // length

    def chunk_name(self, chunk: int) -> str:
        key = divmod(chunk, self._chunks_a_period) if self._is_series else (chunk,)
        return ".".join(map(str, ["c", *key, *[0] * len(self.row_shape)]))

    def _region(self, rows: range) -> tuple[slice, ...]:
        """The index of a part of the array that holds these rows of one chunk."""
        (first, start), (last, end) = divmod(rows[0], self._slices), divmod(rows[-1], self._slices)
        slices = slice(start, end + 1) if first == last else slice(0, self._slices)
        return (slice(first, last + 1), slices) if self._is_series else (slices,)
