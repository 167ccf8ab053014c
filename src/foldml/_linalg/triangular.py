"""In-place triangular solves. R is the leading block of `upper` that has the size of `vector`."""

from foldml._base.arrays import Floats
from foldml._linalg.vectors import add_scaled, compute_dot
from foldml._runtime.jit import reassociating_subroutine


@reassociating_subroutine
def solve_upper(upper: Floats, vector: Floats) -> None:
    """Replace `vector` with R⁻¹ `vector`, by back substitution."""
    size = len(vector)
    for i in range(size - 1, -1, -1):
        vector[i] = (vector[i] - compute_dot(upper[i, i + 1 : size], vector[i + 1 :])) / upper[i, i]


@reassociating_subroutine
def solve_upper_transposed(upper: Floats, vector: Floats) -> None:
    """Replace `vector` with R⁻ᵀ `vector`, by forward substitution."""
    size = len(vector)
    for i in range(size):
        vector[i] /= upper[i, i]
        add_scaled(vector[i + 1 :], -vector[i], upper[i, i + 1 : size])
