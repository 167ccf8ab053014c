"""Reading a subset of the caller's rows into a block of columns, relative to an origin."""

from typing import NamedTuple

import numpy as np

from foldml._base.arrays import Floats, Ints
from foldml._runtime.jit import inline_subroutine, kernel, subroutine
from foldml.linear._kernels.transpose import TILE_COLUMNS, TILE_ROWS, transpose_tile

_PANEL_COLUMNS = 256  # columns that are transposed in one pass over the rows
_PREFETCH_DISTANCE = 16  # in rows


class RowSubset(NamedTuple):
    """Selected rows of a table. Kernels treat the targets as an additional last column."""

    values: Floats
    """The whole feature matrix, flattened, so that one compiled kernel handles both layouts."""
    is_row_major: bool
    targets: Floats
    weights: Floats
    indices: Ints
    """The selected rows, each of which has a positive weight."""


@subroutine
def _find_row_with_weight(rows: RowSubset, position: int, min_weight: float) -> int:
    """Return the first row of at least `min_weight` from `rows.indices[position]` on, wrapping around."""
    while rows.weights[rows.indices[position]] < min_weight:
        position = (position + 1) % len(rows.indices)
    return int(rows.indices[position])


@inline_subroutine
def _get_value(rows: RowSubset, row: int, j: int, feature_count: int) -> float:
    if j == feature_count:
        return float(rows.targets[row])
    return float(rows.values[row * feature_count + j if rows.is_row_major else j * len(rows.targets) + row])


@kernel
def choose_origin(rows: RowSubset) -> Floats:
    """Return, for each column and the target, the median of three rows that have at least half the maximum weight.

    Subtracting an outlier would cancel the significant digits of the other rows, and a row of small weight can be an
    arbitrarily distant outlier.
    """
    feature_count, row_count, max_weight = len(rows.values) // len(rows.targets), len(rows.indices), 0.0
    for row in rows.indices:
        if rows.weights[np.uint64(row)] > max_weight:
            max_weight = rows.weights[row]
    first = _find_row_with_weight(rows, row_count // 4, max_weight / 2)
    second = _find_row_with_weight(rows, row_count // 2, max_weight / 2)
    third = _find_row_with_weight(rows, 3 * row_count // 4, max_weight / 2)
    origin = np.empty(feature_count + 1)
    for j in range(feature_count + 1):
        a = _get_value(rows, first, j, feature_count)
        b = _get_value(rows, second, j, feature_count)
        c = _get_value(rows, third, j, feature_count)
        origin[j] = max(min(a, b), min(max(a, b), c))
    return origin


@subroutine
def _is_consecutive(indices: Ints) -> bool:
    mismatch_count = 0
    for i in range(len(indices)):
        mismatch_count += indices[i] != indices[0] + i
    return mismatch_count == 0


@subroutine
def _read_column(
    column: Floats, source: Floats, stride: int, indices: Ints, is_consecutive: bool, origin: float
) -> None:
    if is_consecutive and stride == 1:
        contiguous = source[indices[0] :]
        for i in range(len(indices)):
            column[i] = contiguous[i] - origin
    else:
        for i in range(len(indices)):
            column[i] = source[np.uint64(indices[i] * stride)] - origin


@inline_subroutine
def _compute_row_starts(indices: Ints, stride: int) -> tuple[int, ...]:
    """Return the offsets of the first `TILE_ROWS` rows."""
    return (
        indices[0] * stride,
        indices[1] * stride,
        indices[2] * stride,
        indices[3] * stride,
        indices[4] * stride,
        indices[5] * stride,
        indices[6] * stride,
        indices[7] * stride,
    )


@subroutine
def _read_tiles(block: Floats, values: Floats, indices: Ints, origin: Floats) -> None:
    """Transpose rows of a row-major matrix. In each dimension, the last tile overlaps the previous one."""
    feature_count, last_tile_start = len(origin) - 1, len(indices) - TILE_ROWS
    for panel_start in range(0, feature_count, _PANEL_COLUMNS):
        for tile_start in range(0, len(indices), TILE_ROWS):
            i = min(tile_start, last_tile_start)
            starts = _compute_row_starts(indices[i:], feature_count)
            next_starts = _compute_row_starts(indices[min(i + _PREFETCH_DISTANCE, last_tile_start) :], feature_count)
            for j in range(panel_start, min(panel_start + _PANEL_COLUMNS, feature_count), TILE_COLUMNS):
                transpose_tile(values, starts, next_starts, origin, min(j, feature_count - TILE_COLUMNS), block, i)


@subroutine
def read_block(rows: RowSubset, indices: Ints, origin: Floats, block: Floats, weights: Floats) -> None:
    """Write the rows at `indices` minus `origin` to `block`, with the target last, and their weights to `weights`."""
    feature_count, is_consecutive = len(origin) - 1, _is_consecutive(indices)
    if rows.is_row_major and feature_count >= TILE_COLUMNS and len(indices) >= TILE_ROWS:
        _read_tiles(block, rows.values, indices, origin)
    else:
        row_stride, column_stride = (feature_count, 1) if rows.is_row_major else (1, len(rows.targets))
        for j in range(feature_count):
            _read_column(block[j], rows.values[j * column_stride :], row_stride, indices, is_consecutive, origin[j])
    _read_column(block[feature_count], rows.targets, 1, indices, is_consecutive, origin[feature_count])
    _read_column(weights, rows.weights, 1, indices, is_consecutive, 0.0)
