"""A table over a float32 or integer array, whose conversion to float64 can take longer than predicting from it."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from foldml._base.arrays import AnyArray, Floats, freeze_array
from foldml._input._pandas_index import create_unchecked
from foldml._input._table import Table, make_contiguous
from foldml._runtime import parallel

NARROW_DTYPES = frozenset(map(np.dtype, (np.float32, np.uint8, np.int32, np.int64)))
_BLOCK_CELL_COUNT = 1 << 16
"""A block of this many float64 cells fits in the CPU cache."""
_MIN_BLOCK_ROW_COUNT = 8


class NarrowTable(Table):
    """A table that stores the caller's array, and converts it to float64 only when `values` is read."""

    @cached_property
    def values(self) -> Floats:
        return freeze_array(np.asarray(self._stored_values, np.float64))


def wrap_narrow_table(columns: tuple[str, ...], array: AnyArray) -> Table:
    """Return an unnamed table that borrows `array`."""
    categories, stored = (None,) * len(columns), make_contiguous(array)
    return create_unchecked(
        NarrowTable, {"columns": columns, "_stored_values": stored, "categories": categories, "unnamed": True}
    )


def get_stored_values(x: Table) -> AnyArray:
    """Return `x.values`, or the unconverted array of a `NarrowTable`."""
    return x._stored_values


def map_row_blocks[A](x: Table, process_rows: Callable[[Floats, int, int], A], chunk_count: int) -> list[A]:
    """Call `process_rows(matrix, start, stop)` over all rows, in `chunk_count` parallel chunks.

    A `NarrowTable` is converted to float64 one block of rows at a time. The results are in row order.
    """
    stored = get_stored_values(x)
    block_size = max(_MIN_BLOCK_ROW_COUNT, _BLOCK_CELL_COUNT // max(1, len(x.columns)))

    def process_chunk(start: int, stop: int) -> list[A]:
        blocks: list[AnyArray] = [stored[row : min(row + block_size, stop)] for row in range(start, stop, block_size)]
        return [process_rows(freeze_array(block.astype(np.float64)), 0, len(block)) for block in blocks]

    if stored.dtype == np.float64 or len(stored) <= block_size:
        return parallel.map_row_ranges(lambda start, stop: process_rows(x.values, start, stop), len(x), chunk_count)
    return [result for results in parallel.map_row_ranges(process_chunk, len(x), chunk_count) for result in results]
