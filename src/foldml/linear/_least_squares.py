"""Least squares. For linearly dependent columns, the solution has minimum norm on the columns scaled to unit norm."""

from typing import NamedTuple

import numpy as np

from foldml._base.arrays import Floats, Ints, freeze_array
from foldml.linear._kernels.compensated import compute_compensated_gradient
from foldml.linear._moments import replace_zero_norms
from foldml.linear._normal_equations import build_dual_equations, build_primal_equations, solve_for_alpha
from foldml.linear._problem import GramProblem, Problem, is_wide

_RANK_TOLERANCE = 1e-13
_MAX_ROUNDING_NOISE = 1e-4
_MAX_UNREFINED_CONDITION_NUMBER = 1e6
_MAX_SMALL_TABLE_SIZE = 100_000


class Solution(NamedTuple):
    coefficients: Floats
    rank: int | None = None


class TruncatedSVD(NamedTuple):
    """The singular value decomposition of the non-constant columns, scaled to unit norm."""

    column_indices: Ints
    right_vectors: Floats
    """One row for each of `column_indices`, and one column for each singular value."""
    singular_values: Floats
    target: Floats
    """The coordinates of the target in the left singular vectors."""
    residual: Floats
    """The component of the factor's target that is orthogonal to them."""


def solve_least_squares(problem: Problem) -> Solution:
    """Use the fastest method that is accurate for the conditioning of `problem`."""
    return _solve_primal(problem) or _solve_dual(problem) or _solve_by_svd(problem)


def compute_truncated_svd(problem: Problem) -> TruncatedSVD:
    """Decompose the factor, and discard the singular values that the columns' rounding errors could account for."""
    indices = np.flatnonzero(problem.norms[:-1])
    norms, target = problem.norms[indices], problem.factor[-1]
    # The factor is the transpose of a data matrix, so the left and right vectors are exchanged.
    right_vectors, values, left_vectors = np.linalg.svd(problem.factor[indices] / norms[:, None], full_matrices=False)
    # A column was rounded before it was centered, so a large mean leaves it fewer significant digits.
    relative_means = np.abs(problem.center.means[indices]) / norms * problem.center.weight**0.5
    noise = np.minimum(2 * np.finfo(float).eps * relative_means, _MAX_ROUNDING_NOISE)
    is_significant = values > _RANK_TOLERANCE * values.max(initial=0.0) + np.sqrt(noise**2 @ right_vectors**2)
    coordinates = left_vectors[is_significant] @ target
    residual = target - coordinates @ left_vectors[is_significant]
    return TruncatedSVD(indices, right_vectors[:, is_significant], values[is_significant], coordinates, residual)


def _solve_primal(problem: Problem) -> Solution | None:
    """Solve the normal equations, if the columns are linearly independent."""
    coefficients = None if is_wide(problem) else solve_for_alpha(build_primal_equations(problem.gram), 0.0)
    return None if coefficients is None else Solution(coefficients, int(np.count_nonzero(problem.norms[:-1])))


def _solve_dual(problem: Problem) -> Solution | None:
    """Solve the dual equations, if the factor's rows are independent apart from those that are only rounding errors.

    That holds for wide data and for exact dependencies between columns.
    """
    if _is_small(problem):
        return None
    norms = replace_zero_norms(problem.norms[:-1])
    normalized = problem.factor[:-1] / norms[:, None]
    normalized[:, np.einsum("jr,jr->r", normalized, normalized) <= _RANK_TOLERANCE**2] = 0.0
    equations = build_dual_equations(normalized, problem.factor[-1])
    if (dual_solution := solve_for_alpha(equations, 0.0)) is None:
        return None
    return Solution(normalized @ dual_solution / norms, int(np.count_nonzero(equations.norms)))


def _is_small(problem: Problem) -> bool:
    """Return whether the table is small enough for the most accurate method to be cheap."""
    return isinstance(problem, GramProblem) and len(problem.get_rows().values) <= _MAX_SMALL_TABLE_SIZE


def _solve_by_svd(problem: Problem) -> Solution:
    svd = compute_truncated_svd(problem)
    norms = problem.norms[svd.column_indices]

    def add_solution(coefficients: Floats, coordinates: Floats) -> Floats:
        change = np.zeros(len(coefficients))
        change[svd.column_indices] = svd.right_vectors @ (coordinates / svd.singular_values) / norms
        return coefficients + change

    coefficients = add_solution(np.zeros(len(problem.norms) - 1), svd.target)
    if isinstance(problem, GramProblem) and _needs_refinement(problem, svd):
        _, origin, offsets = problem.center
        rows = problem.get_rows()
        gradient = compute_compensated_gradient(rows, origin, freeze_array(offsets), freeze_array(coefficients))
        residual_coordinates = gradient[svd.column_indices] / norms @ svd.right_vectors / svd.singular_values
        coefficients = add_solution(coefficients, residual_coordinates)
    return Solution(coefficients, len(svd.singular_values))


def _needs_refinement(problem: GramProblem, svd: TruncatedSVD) -> bool:
    """Return whether to recover the digits that QR loses with a Newton step: if they are many, or the step is cheap."""
    norms, values = problem.norms[problem.norms > 0.0], svd.singular_values
    if len(values) == 0 or norms.min() < 1e-100 or norms.max() > 1e100:
        return False
    return bool(_is_small(problem) or values[0] > _MAX_UNREFINED_CONDITION_NUMBER * values[-1])
