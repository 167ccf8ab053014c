"""The design matrix of the standardized columns."""

import numpy as np

from foldml._base.arrays import Floats, Ints
from foldml._linalg.allocation import allocate_aligned_matrix
from foldml._runtime.jit import allocating_subroutine, kernel, reassociating_subroutine, subroutine

_TRANSPOSE_BLOCK_ROWS = 64


@allocating_subroutine
def _find_nonconstant_columns(x: Floats, is_row_major: bool) -> Ints:
    column_count = x.shape[1] if is_row_major else x.shape[0]
    mismatch_counts = np.empty(column_count, np.int64)
    for j in range(column_count):
        mismatch_counts[j] = 0
    if is_row_major:
        for i in range(len(x)):
            for j in range(column_count):
                mismatch_counts[j] += x[i, j] != x[0, j]
    else:
        for j in range(column_count):
            for i in range(x.shape[1]):
                if x[j, i] != x[j, 0]:
                    mismatch_counts[j] = 1
                    break
    indices, count = np.empty(column_count, np.int64), 0
    for j in range(column_count):
        indices[count] = j
        count += mismatch_counts[j] > 0
    return indices[:count]


@subroutine
def _copy_columns(design: Floats, x: Floats, is_row_major: bool, columns: Ints) -> None:
    if is_row_major:
        for start in range(0, len(x), _TRANSPOSE_BLOCK_ROWS):
            for j in range(len(columns)):
                destination, source = design[j, start:], x[start : start + _TRANSPOSE_BLOCK_ROWS, columns[j]]
                for i in range(len(source)):
                    destination[i] = source[i]
    else:
        for j in range(len(columns)):
            for i in range(x.shape[1]):
                design[j, i] = x[columns[j], i]


@subroutine
def _scale_and_shift(values: Floats, scale: float, shift: float) -> None:
    for i in range(len(values)):
        values[i] = values[i] * scale - shift


@subroutine
def _compute_binary_scale(values: Floats) -> float:
    """Return a power of two that scales the largest magnitude to about 1, so that its square is representable."""
    max_bits = 0
    for i in range(len(values)):
        max_bits = max(max_bits, int(np.float64(abs(values[i])).view(np.int64)))
    return float(np.int64(max(2046 - (max_bits >> 52), 1) << 52).view(np.float64))


@reassociating_subroutine
def _compute_moment(values: Floats, weights: Floats, is_second_moment: bool) -> float:
    total = 0.0
    for i in range(len(values)):
        total += weights[i] * (values[i] * values[i] if is_second_moment else values[i])
    return total


@subroutine
def _find_two_valued_range(values: Floats) -> float:
    """Return the range of `values`, one of which is 0, if they have two distinct values, and otherwise 0."""
    other_value = 0.0
    for value in values:
        if (value != 0) & (value != other_value):
            if other_value != 0:
                return 0.0
            other_value = value
    return abs(other_value)


@subroutine
def _standardize_column(values: Floats, weights: Floats, origin_row: int) -> tuple[float, float]:
    """Standardize `values` in place, and return their mean and the reciprocal of their spread.

    The spread of a two-valued column is its range. The standard deviation of a rare indicator is so small that the
    penalty on its standardized weight would leave it almost unconstrained.
    """
    binary_scale = _compute_binary_scale(values)
    origin = values[origin_row] * binary_scale
    _scale_and_shift(values, binary_scale, origin)
    spread = _find_two_valued_range(values)
    mean = _compute_moment(values, weights, False)
    _scale_and_shift(values, 1.0, mean)
    if spread == 0:
        spread = np.sqrt(_compute_moment(values, weights, True))
    scale = 1 / spread if spread > 0 else 0.0
    _scale_and_shift(values, scale, 0.0)
    return (origin + mean) / binary_scale, scale * binary_scale


@kernel
def standardize_columns(x: Floats, is_row_major: bool, weights: Floats) -> tuple[Floats, Ints, Floats, Floats]:
    """Return the design matrix, and the index, mean and 1 / spread of each non-constant column.

    Term 0 is the intercept. `weights` sums to 1. If it is longer than `x`, the design is padded with rows of zeros.
    """
    row_count, columns = x.shape[0] if is_row_major else x.shape[1], _find_nonconstant_columns(x, is_row_major)
    design = allocate_aligned_matrix(len(columns) + 1, len(weights))
    for j in range(len(design)):
        for i in range(row_count if j else 0, len(weights)):
            design[j, i] = i < row_count
    _copy_columns(design[1:], x, is_row_major, columns)
    # Subtracting one row first keeps a large offset from cancelling the digits of the mean. It is the row of largest
    # weight, because a row of tiny weight can be arbitrarily far from the mean.
    origin_row = 0
    for i in range(row_count):
        if weights[i] > weights[origin_row]:
            origin_row = i
    means, scales = np.empty(len(columns)), np.empty(len(columns))
    for j in range(len(columns)):
        means[j], scales[j] = _standardize_column(design[j + 1, :row_count], weights, origin_row)
    return design, columns, means, scales
