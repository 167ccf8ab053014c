"""Ridge's normal equations (G + alpha·I) y = norms × projections, where G has the given correlations and norms."""

import math

import numpy as np

from foldml._base.arrays import Floats, Ints
from foldml._linalg.tridiagonal import apply_stored_reflector, factor_shifted, reduce_to_tridiagonal, solve_factored
from foldml._runtime.jit import kernel


@kernel
def equilibrate_system(
    correlations: Floats, norms: Floats, projections: Floats, alpha: float
) -> tuple[Floats, Floats, Floats]:
    """Scale the equations to a unit diagonal. Return the matrix, the right side, and the scales of the unknowns."""
    size = len(projections)
    matrix, right_side, scales, scaled_norms = np.empty((size, size)), np.empty(size), np.empty(size), np.empty(size)
    for j in range(size):
        scales[j] = math.hypot(norms[j], math.sqrt(alpha)) if norms[j] > 0.0 else 1.0
        scaled_norms[j] = norms[j] / scales[j]
        right_side[j] = projections[j] * scaled_norms[j]
    for j in range(size):
        for k in range(size):
            matrix[j, k] = correlations[j, k] * scaled_norms[j] * scaled_norms[k]
        matrix[j, j] += alpha / scales[j] / scales[j] if norms[j] > 0.0 else 1.0
    return matrix, right_side, scales


@kernel
def solve_by_tridiagonalization(
    correlations: Floats, norms: Floats, projections: Floats, alphas: Floats, min_eigenvalue_ratio: float
) -> tuple[Floats, Ints]:
    """Return the solution for each alpha as a row, and the indices of the alphas that were not solved.

    An alpha is not solved if the smallest eigenvalue of its system is below `min_eigenvalue_ratio` times G's largest,
    which is estimated by the largest diagonal entry.
    """
    size, max_diagonal = len(projections), 0.0
    padded_size = -(-size // 4) * 4
    matrix, right_side, pivots = np.zeros((padded_size, padded_size)), np.empty(size), np.empty(size)
    for j in range(size):
        max_diagonal = max(max_diagonal, norms[j] * norms[j])
    for j in range(size):
        right_side[j] = norms[j] * projections[j]
        for k in range(size):
            matrix[j, k] = correlations[j, k] * norms[j] * norms[k]
        if norms[j] == 0.0:  # a constant column must not make the system singular
            matrix[j, j] = max_diagonal
    off_diagonal = reduce_to_tridiagonal(matrix)
    for j in range(size - 1):
        max_diagonal = max(max_diagonal, matrix[j, j])
        apply_stored_reflector(matrix, j, right_side)
    solutions, unsolved, unsolved_count = np.zeros((len(alphas), size)), np.empty(len(alphas), np.int64), 0
    for index in range(len(alphas)):
        reduced_shift = alphas[index] - min_eigenvalue_ratio * max_diagonal
        if 1e-200 < max_diagonal < 1e200 and factor_shifted(matrix, off_diagonal, reduced_shift, pivots):
            factor_shifted(matrix, off_diagonal, alphas[index], pivots)
            solve_factored(off_diagonal, pivots, right_side, solutions[index])
        else:
            unsolved[unsolved_count], unsolved_count = index, unsolved_count + 1
    for j in range(size - 2, -1, -1):
        for index in range(len(alphas)):
            apply_stored_reflector(matrix, j, solutions[index])
    for index in range(len(alphas)):
        for j in range(size):
            solutions[index, j] *= norms[j] != 0.0
    return solutions, unsolved[:unsolved_count]
