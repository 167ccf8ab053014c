"""Vector operations (BLAS level 1)."""

import math

import numpy as np

from foldml._base.arrays import Floats
from foldml._runtime.jit import kernel, reassociating_subroutine


@reassociating_subroutine
def compute_dot(left: Floats, right: Floats) -> float:
    """Return `left @ right[: len(left)]`."""
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@reassociating_subroutine
def add_scaled(destination: Floats, factor: float, vector: Floats) -> None:
    """Compute `destination += factor * vector[: len(destination)]` (axpy)."""
    for i in range(len(destination)):
        destination[i] += factor * vector[i]


@reassociating_subroutine
def copy_vector(destination: Floats, source: Floats) -> None:
    """Compute `destination[: len(source)] = source`."""
    for i in range(len(source)):
        destination[i] = source[i]


@reassociating_subroutine
def compute_norm(vector: Floats) -> float:
    """Return the Euclidean norm, rescaling `vector` if its squares would overflow or underflow."""
    unscaled_norm = math.sqrt(compute_dot(vector, vector))
    if 1e-140 < unscaled_norm < 1e140:
        return unscaled_norm
    factor, total = 2.0**600 if unscaled_norm < 1.0 else 2.0**-600, 0.0
    for i in range(len(vector)):
        scaled = vector[i] * factor
        total += scaled * scaled
    return math.sqrt(total) / factor


@kernel
def compute_column_norms(columns: Floats) -> Floats:
    norms = np.empty(len(columns))
    for j in range(len(columns)):
        norms[j] = compute_norm(columns[j])
    return norms
