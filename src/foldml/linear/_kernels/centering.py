"""Weighted centering, and the centered Gram matrix, which is accumulated by blocks without copying the table."""

import math

import numpy as np

from foldml._base.arrays import Floats
from foldml._linalg.gram import BLOCK_ROWS, add_upper_gram, allocate_block, expand_upper_triangle
from foldml._linalg.vectors import compute_dot
from foldml._runtime.jit import kernel, reassociating_subroutine, subroutine
from foldml.linear._kernels.rows import RowSubset, read_block


@reassociating_subroutine
def _center_block(block: Floats, weights: Floats, sqrt_weights: Floats, means: Floats, l1_norms: Floats) -> float:
    """Center `block`, scale its rows by √weight, add its columns' L1 norms to `l1_norms`, and return its total weight.

    Centering applies the Householder reflector that maps a constant column to the first row, and then zeroes that
    row. The Gram matrix is the same as after subtracting the mean, but the other rows stay linearly independent.
    `means` is an output, and `weights` and `sqrt_weights` are overwritten.
    """
    total_weight = 0.0
    for i in range(len(weights)):
        total_weight += weights[i]
    for i in range(len(weights)):
        sqrt_weights[i] = math.sqrt(weights[i])
        weights[i] /= total_weight
    first_row_fraction, sqrt_weights[0] = sqrt_weights[0] / (sqrt_weights[0] + math.sqrt(total_weight)), 0.0
    for j in range(len(means)):
        column, l1_norm = block[j], 0.0
        means[j] = compute_dot(weights, column)
        shift = means[j] + first_row_fraction * (column[0] - means[j])
        for i in range(len(weights)):
            column[i] = (column[i] - shift) * sqrt_weights[i]
            l1_norm += abs(column[i])
        l1_norms[j] += l1_norm
    return total_weight


@kernel
def compute_centered_columns(rows: RowSubset, origin: Floats) -> tuple[Floats, Floats, float]:
    """Return the centered columns (whose first row is zero), their means minus `origin`, and the total weight."""
    column_count, row_count = len(origin), len(rows.indices)
    columns, weights, offsets = np.empty((column_count, row_count)), np.empty(row_count), np.empty(column_count)
    read_block(rows, rows.indices, origin, columns, weights)
    return columns, offsets, _center_block(columns, weights, np.empty(row_count), offsets, np.zeros(column_count))


@subroutine
def _merge_means(
    block: Floats, block_means: Floats, block_weight: float, means: Floats, previous_weight: float, l1_norms: Floats
) -> None:
    """Update the running `means` with those of a block.

    The between-group term of the Gram matrix has rank 1, and is stored in the block's zeroed first row.
    """
    previous_fraction = previous_weight / (previous_weight + block_weight)
    block_fraction = block_weight / (previous_weight + block_weight)
    for j in range(len(block_means)):
        block[j, 0] = math.sqrt(previous_weight) * math.sqrt(block_fraction) * (block_means[j] - means[j])
        l1_norms[j] += abs(block[j, 0])
        means[j] = previous_fraction * means[j] + block_fraction * block_means[j]


@kernel
def accumulate_centered_gram(rows: RowSubset, origin: Floats) -> tuple[Floats, Floats, Floats, float]:
    """Return the centered columns' Gram matrix and L1 norms, their means minus `origin`, and the total weight."""
    column_count, block_rows = len(origin), min(len(rows.indices), BLOCK_ROWS)
    block, block_means = allocate_block(column_count, block_rows), np.empty(column_count)
    weights, sqrt_weights = np.empty(block_rows), np.empty(block_rows)
    products, l1_norms, offsets = np.zeros((len(block), len(block))), np.zeros(column_count), np.zeros(column_count)
    total_weight = 0.0
    for start in range(0, len(rows.indices), BLOCK_ROWS):
        indices = rows.indices[start : start + BLOCK_ROWS]
        read_block(rows, indices, origin, block, weights)
        block_weight = _center_block(block, weights[: len(indices)], sqrt_weights, block_means, l1_norms)
        _merge_means(block, block_means, block_weight, offsets, total_weight, l1_norms)
        total_weight += block_weight
        add_upper_gram(products, block, len(indices))
    return expand_upper_triangle(products, column_count), l1_norms, offsets, total_weight
