"""The kernels of the Cholesky preconditioners."""

import numpy as np

from foldml._base.arrays import Bools, Floats, Ints
from foldml._linalg.cholesky import solve_cholesky_in_place
from foldml._runtime.jit import kernel


@kernel
def add_diagonal_jitter(matrix: Floats, relative_jitter: float) -> Floats:
    result = np.empty(matrix.shape)
    for row in range(len(matrix)):
        for column in range(len(matrix)):
            result[row, column] = matrix[row, column]
        result[row, row] += relative_jitter * matrix[row, row] + 1e-300
    return result


@kernel
def solve_block_diagonal(factors: Floats, block_sizes: Ints, is_free: Bools, right_side: Floats) -> Floats:
    """Solve for the free parameters. `factors` holds the flattened upper Cholesky factor of each block in turn."""
    packed, solution, count = np.empty(right_side.size), np.empty(right_side.shape), 0
    for k in range(right_side.shape[0]):
        for j in range(right_side.shape[1]):
            packed[count] = right_side[k, j]
            count += is_free[k, j]
    start = factor_start = count = 0
    for size in block_sizes:
        factor = factors[factor_start : factor_start + size * size].reshape((size, size))
        solve_cholesky_in_place(factor, packed[start : start + size])
        start, factor_start = start + size, factor_start + size * size
    for k in range(right_side.shape[0]):
        for j in range(right_side.shape[1]):
            solution[k, j] = packed[count] if is_free[k, j] else 0.0
            count += is_free[k, j]
    return solution
