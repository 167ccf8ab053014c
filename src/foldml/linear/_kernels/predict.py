"""Predictions, each summed in column order, so that it is bit-identical for any batch and memory layout."""

import math

import numpy as np

from foldml._base.arrays import Floats
from foldml._runtime.jit import kernel

_BLOCK_ROWS = 2_048  # the partial sums of this many rows stay in the cache


@kernel
def predict_rows(
    values: Floats, is_row_major: bool, coefficients: Floats, intercept: float, start: int, stop: int
) -> tuple[Floats, bool]:
    """Return the predictions for the rows from `start` to `stop`, and whether all of them are finite.

    `values` is the flattened matrix. If it is float32 or integer, each value is converted to float64 as it is read.
    """
    column_count = len(coefficients)
    sums = np.zeros(stop - start)
    if is_row_major:
        last_row = len(sums) - 1
        for i0 in range(0, len(sums), 4):  # four independent sums hide the latency of an addition
            i1, i2, i3 = min(i0 + 1, last_row), min(i0 + 2, last_row), min(i0 + 3, last_row)
            x0, x1 = values[(start + i0) * column_count :], values[(start + i1) * column_count :]
            x2, x3 = values[(start + i2) * column_count :], values[(start + i3) * column_count :]
            s0 = s1 = s2 = s3 = 0.0
            for j in range(column_count):
                w = coefficients[j]
                s0, s1, s2, s3 = s0 + w * x0[j], s1 + w * x1[j], s2 + w * x2[j], s3 + w * x3[j]
            sums[i0], sums[i1], sums[i2], sums[i3] = s0, s1, s2, s3
    else:
        for block_start in range(0, len(sums), _BLOCK_ROWS):
            block_sums = sums[block_start : block_start + _BLOCK_ROWS]
            for j in range(column_count):
                column, w = values[j * (len(values) // column_count) + start + block_start :], coefficients[j]
                for i in range(len(block_sums)):
                    block_sums[i] += w * column[i]
    is_finite = True
    for i in range(len(sums)):
        sums[i] += intercept
        is_finite &= math.isfinite(sums[i])
    return sums, is_finite
