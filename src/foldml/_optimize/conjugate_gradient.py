"""The preconditioned conjugate gradient (CG) method."""

from typing import NamedTuple

import numpy as np

from foldml._base.arrays import Floats
from foldml._base.folds import reduce_while
from foldml._optimize.objective import LinearOperator

_MAX_ITERATIONS = 1000


class ConjugateGradientState(NamedTuple):
    solution: Floats
    residual: Floats
    direction: Floats
    squared_residual_norm: float
    """rᵀM⁻¹r, where M⁻¹ is the preconditioner."""
    iteration_count: int


def solve_conjugate_gradient(
    multiply: LinearOperator, precondition: LinearOperator, right_side: Floats, tolerance: float
) -> ConjugateGradientState:
    """Solve `multiply(x) = right_side` until the residual norm is at most `tolerance` times its initial value.

    Both operators must be symmetric and positive semidefinite. The iteration stops early at a direction of zero
    curvature. If that is the first direction, it is returned as the solution, because it is still a descent direction.

    >>> matrix = np.array([[4.0, 1.0], [1.0, 3.0]])
    >>> solve_conjugate_gradient(matrix.dot, lambda r: r, np.array([6.0, 7.0]), 1e-12).solution.round(9)
    array([1., 2.])
    """

    def run_iteration(state: ConjugateGradientState) -> ConjugateGradientState:
        product = multiply(state.direction)
        curvature = float(np.vdot(state.direction, product))
        if not curvature > 0:
            solution = state.solution if state.iteration_count else state.direction
            return state._replace(solution=solution, squared_residual_norm=0.0)
        step_length = state.squared_residual_norm / curvature
        residual = state.residual - step_length * product
        preconditioned = precondition(residual)
        squared_norm = float(np.vdot(residual, preconditioned))
        solution = state.solution + step_length * state.direction
        direction = preconditioned + squared_norm / state.squared_residual_norm * state.direction
        return ConjugateGradientState(solution, residual, direction, squared_norm, state.iteration_count + 1)

    first_direction = precondition(right_side)
    initial_norm = float(np.vdot(right_side, first_direction))
    initial = ConjugateGradientState(np.zeros(right_side.shape), right_side, first_direction, initial_norm, 0)
    threshold = max(tolerance**2 * initial_norm, 0.0)
    return reduce_while(lambda state: state.squared_residual_norm > threshold, run_iteration, initial, _MAX_ITERATIONS)
