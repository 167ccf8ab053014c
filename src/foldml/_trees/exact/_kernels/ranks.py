"""The conversion of values to ranks: small integers in the same order, with 0 for a missing value.

A `block` is a transposed part of the feature matrix, so each of its rows is one column.
"""

import math

import numpy as np

from foldml._base.arrays import Bools, Codes, Floats, Ints
from foldml._runtime.jit import kernel
from foldml._runtime.simd import maximum, minimum
from foldml._trees.exact._kernels.state import MISSING_RANK

_MAX_OFFSET = 256
_CHUNK_SIZE = 1024


@kernel
def rank_by_offset(block: Floats, category_counts: Codes) -> tuple[Codes, Bools]:
    """Rank the columns that need no sort: categories, and integers in a narrow range. Also return which those are."""
    column_count, row_count = block.shape
    ranks, is_ranked = np.empty((column_count, row_count), np.int32), np.empty(column_count, np.bool_)
    for column in range(column_count):
        values, column_ranks = block[column], ranks[column]
        first_present = 0
        while first_present < row_count - 1 and math.isnan(values[first_present]):
            first_present += 1
        origin = -1.0 if category_counts[column] else values[first_present] - _MAX_OFFSET
        offset_limit = float(category_counts[column] + 1 if category_counts[column] else 2 * _MAX_OFFSET)
        is_exact = True
        for start in range(0, row_count, _CHUNK_SIZE):
            chunk, chunk_ranks = values[start : start + _CHUNK_SIZE], column_ranks[start : start + _CHUNK_SIZE]
            for row in range(len(chunk)):
                is_missing = math.isnan(chunk[row])
                offset = chunk[row] - origin
                is_in_range = (offset >= 1.0) & (offset < offset_limit)
                chunk_ranks[row] = rank = np.int32(offset if is_in_range else float(MISSING_RANK))
                # Adding the offset back verifies that rounding has not merged two values.
                is_exact &= is_missing | (is_in_range & (origin + rank == chunk[row]))
            if not is_exact:
                break
        if is_exact and not category_counts[column]:
            min_rank = 2 * _MAX_OFFSET
            for row in range(row_count):
                min_rank = minimum(
                    min_rank, column_ranks[row] if column_ranks[row] != MISSING_RANK else 2 * _MAX_OFFSET
                )
            for row in range(row_count):
                column_ranks[row] = maximum(column_ranks[row] - min_rank + 1, MISSING_RANK)
        is_ranked[column] = is_exact
    return ranks, is_ranked


@kernel
def rank_by_sort_order(block: Floats, sort_order: Ints) -> Codes:
    """Return dense ranks from the `argsort` of each column. Missing values must be passed as minus infinity."""
    column_count, row_count = block.shape
    ranks = np.empty((column_count, row_count), np.int32)
    for column in range(column_count):
        rank, previous = MISSING_RANK, -math.inf
        for position in range(row_count):
            row = np.uint64(sort_order[column, position])
            rank += block[column, row] != previous
            ranks[column, row], previous = rank, block[column, row]
    return ranks
