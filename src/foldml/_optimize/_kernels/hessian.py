"""Operations on the Hessian Σ weight · (diag(c) − c qᵀ) ⊗ z zᵀ of the design's rows z, without forming it.

c and q are a row's `curvatures` and `couplings`.
"""

import numpy as np

from foldml._base.arrays import Floats, Ints
from foldml._linalg.allocation import allocate_aligned_matrix, fill_matrix
from foldml._linalg.products import add_dot_products
from foldml._optimize._kernels.linear_predictor import BLOCK_SIZE, add_linear_predictors
from foldml._runtime.jit import kernel, reassociating_kernel


@kernel
def multiply_hessian(
    design: Floats, weights: Floats, curvatures: Floats, couplings: Floats, direction: Floats, start: int, stop: int
) -> Floats:
    """Return the product of `direction` and the Hessian of the rows in `range(start, stop)`."""
    output_count, row_count = curvatures.shape
    product, changes = np.empty(direction.shape), allocate_aligned_matrix(output_count, min(row_count, BLOCK_SIZE))
    coupled_changes = allocate_aligned_matrix(1, BLOCK_SIZE)[0]
    fill_matrix(product, 0.0)
    for block_start in range(start, stop, BLOCK_SIZE):
        size = min(BLOCK_SIZE, stop - block_start)
        block_weights = weights[block_start : block_start + size]
        fill_matrix(changes, 0.0)
        add_linear_predictors(changes, direction, design, block_start, size)
        for i in range(size):
            coupled_changes[i] = 0.0
        for k in range(output_count):
            block_couplings = couplings[k, block_start : block_start + size]
            for i in range(size):
                coupled_changes[i] += block_couplings[i] * changes[k, i]
        for k in range(output_count):
            block_curvatures = curvatures[k, block_start : block_start + size]
            for i in range(size):
                changes[k, i] = block_weights[i] * block_curvatures[i] * (changes[k, i] - coupled_changes[i])
        add_dot_products(product, changes, design, block_start, size)
    return product


@reassociating_kernel
def compute_diagonal(
    design: Floats, weights: Floats, curvatures: Floats, couplings: Floats, start: int, stop: int
) -> Floats:
    """Return the diagonal of the Hessian of the rows in `range(start, stop)`, as `[output, term]`."""
    output_count = len(curvatures)
    diagonal, row_diagonals = np.empty((output_count, len(design))), allocate_aligned_matrix(output_count, BLOCK_SIZE)
    fill_matrix(diagonal, 0.0)
    for block_start in range(start, stop, BLOCK_SIZE):
        block_weights = weights[block_start : min(block_start + BLOCK_SIZE, stop)]
        for k in range(output_count):
            block_curvatures, block_couplings = curvatures[k, block_start:], couplings[k, block_start:]
            for i in range(len(block_weights)):
                row_diagonals[k, i] = block_weights[i] * block_curvatures[i] * (1 - block_couplings[i])
        for j in range(len(design)):
            values = design[j, block_start : block_start + len(block_weights)]
            for k in range(output_count):
                total = 0.0
                for i in range(len(values)):
                    total += row_diagonals[k, i] * values[i] * values[i]
                diagonal[k, j] += total
    return diagonal


@reassociating_kernel
def draw_row_sample(
    weights: Floats, curvatures: Floats, couplings: Floats, squared_row_norms: Floats, sample_size: int
) -> tuple[Ints, Floats]:
    """Return at most `sample_size` row indices, and importance weights with which they estimate the whole Hessian.

    The sampling is systematic, so it needs no seed, and proportional to the trace of each row's Hessian.
    """
    traces, total = np.empty(len(weights)), 0.0
    for i in range(len(traces)):
        traces[i] = 0.0
    for k in range(len(curvatures)):
        for i in range(len(traces)):
            traces[i] += weights[i] * squared_row_norms[i] * curvatures[k, i] * (1 - couplings[k, i])
    for i in range(len(traces)):
        total += traces[i]
    indices, sample_weights = np.empty(sample_size, np.int64), np.empty(sample_size)
    interval, count, accumulated = total / sample_size, 0, 0.5 * total / sample_size
    for i in range(len(traces)):
        accumulated += min(traces[i], interval)
        if accumulated >= interval and traces[i] > 0 and count < sample_size:
            indices[count], sample_weights[count] = i, weights[i] * max(interval / traces[i], 1.0)
            count, accumulated = count + 1, accumulated - interval
    return indices[:count], sample_weights[:count]
