"""The residuals of some columns after regression on the others, computed from the rows."""

import math

import numpy as np

from foldml._base.arrays import Floats
from foldml._linalg.gram import BLOCK_ROWS, add_cross_products, allocate_block
from foldml._linalg.vectors import add_scaled, copy_vector
from foldml._runtime.jit import kernel, reassociating_subroutine, subroutine
from foldml.linear._kernels.rows import RowSubset, read_block


@subroutine
def _shift_and_weight_block(block: Floats, offsets: Floats, weights: Floats) -> None:
    """Subtract `offsets` from the columns and scale the rows by √weight, which also replaces `weights`."""
    for i in range(len(weights)):
        weights[i] = math.sqrt(weights[i])
    for j in range(len(offsets)):
        column, offset = block[j], offsets[j]
        for i in range(len(weights)):
            column[i] = (column[i] - offset) * weights[i]


@reassociating_subroutine
def _combine_columns(result: Floats, combinations: Floats, block: Floats, row_count: int) -> None:
    """Compute `result = combinations @ block` on the first `row_count` rows of data."""
    column_count = combinations.shape[1]
    for k in range(len(combinations)):
        for i in range(row_count):
            result[k, i] = 0.0
    for j in range(0, column_count - 3, 4):
        x0, x1, x2, x3 = block[j], block[j + 1], block[j + 2], block[j + 3]
        for k in range(len(combinations)):
            c0, c1, c2, c3 = combinations[k, j], combinations[k, j + 1], combinations[k, j + 2], combinations[k, j + 3]
            total = result[k]
            for i in range(row_count):
                total[i] += c0 * x0[i] + c1 * x1[i] + c2 * x2[i] + c3 * x3[i]
    for j in range(column_count // 4 * 4, column_count):
        for k in range(len(combinations)):
            add_scaled(result[k, :row_count], combinations[k, j], block[j])


@kernel
def compute_residuals(rows: RowSubset, origin: Floats, offsets: Floats, combinations: Floats) -> tuple[Floats, Floats]:
    """Return `residuals = combinations @ columns` and `columns @ residuals.T`.

    The columns are centered at `origin + offsets`, and their rows are scaled by √weight.
    """
    block_rows, residual_count = min(len(rows.indices), BLOCK_ROWS), len(combinations)
    block, residual_block = allocate_block(len(origin), block_rows), allocate_block(residual_count, block_rows)
    weights, residuals = np.empty(block_rows), np.empty((residual_count, len(rows.indices)))
    products = np.zeros((len(block), len(residual_block)))
    for start in range(0, len(rows.indices), BLOCK_ROWS):
        indices = rows.indices[start : start + BLOCK_ROWS]
        read_block(rows, indices, origin, block, weights)
        _shift_and_weight_block(block, offsets, weights[: len(indices)])
        _combine_columns(residual_block, combinations, block, len(indices))
        add_cross_products(products, block, residual_block, len(indices))
        for k in range(residual_count):
            copy_vector(residuals[k, start:], residual_block[k, : len(indices)])
    return residuals, products[: len(origin), :residual_count]
