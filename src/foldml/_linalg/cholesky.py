"""Cholesky factorization A = RᵀR with R upper triangular, and solves with the factor."""

import math

import numpy as np

from foldml._base.arrays import Floats, Ints, freeze_array
from foldml._linalg.triangular import solve_upper, solve_upper_transposed
from foldml._linalg.vectors import compute_dot
from foldml._runtime.jit import reassociating_kernel, reassociating_subroutine

_INVERSE_GOLDEN_RATIO = 0.6180339887498949


def factor_cholesky(matrix: Floats) -> Floats | None:
    """Return R, read-only, or `None` if `matrix` is not positive definite. Only the lower triangle is read."""
    try:
        # The transpose of a C-contiguous matrix has LAPACK's column-major layout.
        return freeze_array(np.linalg.cholesky(matrix.T, upper=True).astype(np.float64, copy=False))
    except np.linalg.LinAlgError:
        return None


@reassociating_subroutine
def solve_cholesky_in_place(upper: Floats, vector: Floats) -> None:
    """Replace `vector` with (RᵀR)⁻¹ `vector`."""
    solve_upper_transposed(upper, vector)
    solve_upper(upper, vector)


@reassociating_kernel
def solve_cholesky(upper: Floats, right_side: Floats) -> tuple[Floats, float]:
    """Return (RᵀR)⁻¹ `right_side`, and the smallest eigenvalue of RᵀR as estimated by inverse iteration."""
    solution, iterate = right_side.copy(), np.empty(len(right_side))
    solve_cholesky_in_place(upper, solution)
    for i in range(len(iterate)):
        # A quasi-random start is unlikely to be orthogonal to the eigenvector.
        iterate[i] = (i + 1) ** 2 * _INVERSE_GOLDEN_RATIO % 1.0 - 0.5
    previous_squared_norm = squared_norm = 1.0
    for _ in range(2):
        previous_squared_norm = compute_dot(iterate, iterate)
        solve_cholesky_in_place(upper, iterate)
        squared_norm = compute_dot(iterate, iterate)
    return solution, math.sqrt(previous_squared_norm / squared_norm)


@reassociating_kernel
def factor_pivoted_cholesky(gram: Floats, candidate_count: int, min_pivot: float) -> tuple[Ints, Floats]:
    """Return the pivot columns in order, and the coordinates of every column in their orthonormal basis.

    Pivots are chosen among the first `candidate_count` columns, until the largest diagonal entry of the Schur
    complement is below `min_pivot`.
    """
    size = len(gram)
    coordinates, pivots = np.zeros((size, candidate_count)), np.empty(candidate_count, np.int64)
    schur_diagonal = np.empty(size)  # -1 marks a column that is already a pivot
    for j in range(size):
        schur_diagonal[j] = gram[j, j]
    rank = 0
    while rank < candidate_count:
        pivot = 0
        for j in range(candidate_count):
            if schur_diagonal[j] > schur_diagonal[pivot]:
                pivot = j
        if schur_diagonal[pivot] < min_pivot:
            break
        pivot_norm = math.sqrt(schur_diagonal[pivot])
        for j in range(size):
            if schur_diagonal[j] > -1.0:
                projection = compute_dot(coordinates[j, :rank], coordinates[pivot, :rank])
                coordinates[j, rank] = (gram[pivot, j] - projection) / pivot_norm
                schur_diagonal[j] -= coordinates[j, rank] ** 2
        pivots[rank], schur_diagonal[pivot] = pivot, -1.0
        rank += 1
    return pivots[:rank], coordinates[:, :rank]
