"""Householder reduction of a symmetric matrix to tridiagonal form T, and solves with T + shift·I.

One O(n³) reduction makes each shifted solve O(n²). The reduced matrix stores T's diagonal on its own diagonal, and
reflector j to the right of it in row j.
"""

import numpy as np

from foldml._base.arrays import Floats
from foldml._linalg.householder import apply_reflector, build_reflector
from foldml._linalg.vectors import add_scaled, compute_dot, copy_vector
from foldml._runtime.jit import allocating_subroutine, reassociating_subroutine, subroutine


@reassociating_subroutine
def _update_four_rows(matrix: Floats, i: int, v: Floats, w: Floats, u: Floats, product: Floats) -> None:
    """Subtract vwᵀ + wvᵀ from rows i to i + 3 of a symmetric matrix, and add their terms of `matrix @ u` to `product`.

    The rows and all the vectors start at index i.
    """
    row0, row1, row2, row3 = matrix[i, i:], matrix[i + 1, i:], matrix[i + 2, i:], matrix[i + 3, i:]
    v0, v1, v2, v3 = v[0], v[1], v[2], v[3]
    w0, w1, w2, w3 = w[0], w[1], w[2], w[3]
    u0, u1, u2, u3 = u[0], u[1], u[2], u[3]
    p0, p1, p2, p3 = product[0], product[1], product[2], product[3]
    for k in range(len(row0)):
        vk, wk, uk = v[k], w[k], u[k]
        a0, a1 = row0[k] - v0 * wk - w0 * vk, row1[k] - v1 * wk - w1 * vk
        a2, a3 = row2[k] - v2 * wk - w2 * vk, row3[k] - v3 * wk - w3 * vk
        row0[k], row1[k], row2[k], row3[k] = a0, a1, a2, a3
        p0, p1, p2, p3 = p0 + a0 * uk, p1 + a1 * uk, p2 + a2 * uk, p3 + a3 * uk
        product[k] += a0 * u0 + a1 * u1 + a2 * u2 + a3 * u3  # the terms of the lower triangle, by symmetry
    product[0], product[1], product[2], product[3] = p0, p1, p2, p3


@allocating_subroutine
def reduce_to_tridiagonal(matrix: Floats) -> Floats:
    """Reduce `matrix`, whose size is a multiple of 4, in place and return T's off-diagonal.

    Each pass over the matrix applies one reflector as a rank-2 update, and multiplies by the next reflector.
    """
    size = len(matrix)
    off_diagonal, reflector, update = np.zeros(size), np.zeros(size), np.zeros(size)
    next_reflector, product = np.zeros(size), np.zeros(size)
    for j in range(size):
        add_scaled(matrix[j, j:], -reflector[j], update[j:])
        add_scaled(matrix[j, j:], -update[j], reflector[j:])
        off_diagonal[j] = build_reflector(matrix[j, j + 1 :]) if j + 1 < size else 0.0
        copy_vector(next_reflector[j + 1 :], matrix[j, j + 1 :])
        reflector[j] = update[j] = next_reflector[j] = 0.0  # so that the pass does not change reduced rows
        for i in range((j + 1) // 4 * 4, size, 4):
            _update_four_rows(matrix, i, reflector[i:], update[i:], next_reflector[i:], product[i:])
        projection = compute_dot(product[j + 1 :], next_reflector[j + 1 :]) / 2
        for i in range(j + 1, size):
            reflector[i], update[i], product[i] = next_reflector[i], product[i] - projection * next_reflector[i], 0.0
    return off_diagonal


@subroutine
def apply_stored_reflector(reduced: Floats, j: int, vector: Floats) -> None:
    """Apply reflector j to `vector`. Ascending j transforms into T's basis, and descending j transforms back."""
    apply_reflector(reduced[j, j + 1 : len(vector)], vector[j + 1 :])


@subroutine
def factor_shifted(reduced: Floats, off_diagonal: Floats, shift: float, pivots: Floats) -> bool:
    """Write the D of T + shift·I = LDLᵀ to `pivots`, and return whether that matrix is positive definite."""
    for j in range(len(pivots)):
        pivots[j] = reduced[j, j] + shift - (off_diagonal[j - 1] / pivots[j - 1] * off_diagonal[j - 1] if j else 0.0)
        if not pivots[j] > 0.0:
            return False
    return True


@subroutine
def solve_factored(off_diagonal: Floats, pivots: Floats, right_side: Floats, solution: Floats) -> None:
    """Write (LDLᵀ)⁻¹ `right_side` to `solution`, with the `pivots` of `factor_shifted`."""
    for j in range(len(solution)):
        solution[j] = (right_side[j] - (off_diagonal[j - 1] * solution[j - 1] if j else 0.0)) / pivots[j]
    for j in range(len(solution) - 2, -1, -1):
        solution[j] -= off_diagonal[j] / pivots[j] * solution[j + 1]
