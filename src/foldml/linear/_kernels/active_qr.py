"""A QR factorization of the lasso's active (nonzero) columns, updated as columns enter and leave."""

import math
from typing import NamedTuple

from foldml._base.arrays import Floats, Ints
from foldml._linalg.vectors import add_scaled, compute_dot, copy_vector
from foldml._runtime.jit import reassociating_subroutine


class ActiveQR(NamedTuple):
    """Column `active[j]`, scaled to unit norm, is the sum over i ≤ j of `upper[i, j] * basis[i]`."""

    active: Ints
    basis: Floats
    upper: Floats


@reassociating_subroutine
def replace_components(basis: Floats, vector: Floats, components: Floats) -> None:
    """Give `vector` these `components` along the first basis vectors, and overwrite them with the amounts subtracted.

    Four basis vectors are processed together, so that each is loaded once and `vector` is written less often.
    """
    for i in range(0, len(components) - 3, 4):
        q0, q1, q2, q3 = basis[i], basis[i + 1], basis[i + 2], basis[i + 3]
        s0, s1, s2, s3 = -components[i], -components[i + 1], -components[i + 2], -components[i + 3]
        for k in range(len(vector)):
            value = vector[k]
            s0, s1, s2, s3 = s0 + value * q0[k], s1 + value * q1[k], s2 + value * q2[k], s3 + value * q3[k]
        for k in range(len(vector)):
            vector[k] -= s0 * q0[k] + s1 * q1[k] + s2 * q2[k] + s3 * q3[k]
        components[i], components[i + 1], components[i + 2], components[i + 3] = s0, s1, s2, s3
    for i in range(len(components) // 4 * 4, len(components)):
        components[i] = compute_dot(basis[i], vector) - components[i]
        add_scaled(vector, -components[i], basis[i])


@reassociating_subroutine
def orthogonalize_vector(basis: Floats, vector: Floats, coordinates: Floats, scratch: Floats) -> float:
    """Move the components of `vector` along `basis` into `coordinates` (Gram-Schmidt), and return its new norm."""
    for i in range(len(coordinates)):
        coordinates[i] = 0.0
    squared_norm, components = compute_dot(vector, vector), scratch[: len(coordinates)]
    for _ in range(2):
        for i in range(len(components)):
            components[i] = 0.0
        replace_components(basis, vector, components)
        add_scaled(coordinates, 1.0, components)
        previous_squared_norm, squared_norm = squared_norm, compute_dot(vector, vector)
        if squared_norm > 0.25 * previous_squared_norm:  # otherwise cancellation requires reorthogonalization
            break
    return math.sqrt(squared_norm)


@reassociating_subroutine
def append_column(qr: ActiveQR, column_index: int, coordinates: Floats, orthogonal: Floats, norm: float) -> None:
    """Append a column, given the outputs of `orthogonalize_vector`."""
    active_count = len(coordinates)
    qr.active[active_count], qr.upper[active_count, active_count] = column_index, norm
    for i in range(active_count):
        qr.upper[i, active_count] = coordinates[i]
    for i in range(len(orthogonal)):
        qr.basis[active_count, i] = orthogonal[i] / norm


@reassociating_subroutine
def _apply_givens_rotation(a: Floats, b: Floats, cosine: float, sine: float) -> None:
    for i in range(len(a)):
        a[i], b[i] = cosine * a[i] + sine * b[i], cosine * b[i] - sine * a[i]


@reassociating_subroutine
def remove_zero_columns(qr: ActiveQR, active_count: int, coefficients: Floats) -> int:
    """Remove the columns whose coefficient is 0, restore the triangle by Givens rotations, and return the new count."""
    active, basis, upper = qr
    for position in range(active_count - 1, -1, -1):
        if coefficients[active[position]] == 0.0:
            active_count -= 1
            for i in range(active_count + 1):
                start = max(position, i - 1)
                copy_vector(upper[i, start:active_count], upper[i, start + 1 : active_count + 1])
            for i in range(position, active_count):
                active[i] = active[i + 1]
                norm = math.hypot(upper[i, i], upper[i + 1, i])
                cosine, sine = upper[i, i] / norm, upper[i + 1, i] / norm
                _apply_givens_rotation(upper[i, i:active_count], upper[i + 1, i:active_count], cosine, sine)
                _apply_givens_rotation(basis[i], basis[i + 1], cosine, sine)
    return active_count
