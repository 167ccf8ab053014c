"""The Newton direction of an objective with no L1 penalty, by Cholesky or by preconditioned conjugate gradients."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from foldml._base.arrays import Floats
from foldml._optimize.conjugate_gradient import solve_conjugate_gradient
from foldml._optimize.hessian import Hessian
from foldml._optimize.objective import LinearOperator
from foldml._optimize.preconditioners import (
    build_dense_preconditioner,
    build_diagonal_preconditioner,
    choose_preconditioner,
)

# These four constants count CG iterations.
_MAX_DIRECT_SOLVE_COST = 4
"""Up to this cost, factoring the exact Hessian is cheaper than any iterative solve."""
_MIN_EXPECTED_ITERATIONS = 30
"""Even a well-conditioned problem takes this many in total."""
_MAX_FRESH_SOLVE_ITERATIONS = 25
"""A solve that takes more with a new preconditioner shows that the preconditioner's row sample was too small."""
_MIN_REUSE_ITERATIONS = 3
"""Rebuilding a preconditioner that has needed fewer would gain little."""

_SAMPLE_GROWTH_FACTOR = 4


class PreconditionerCache(NamedTuple):
    """A preconditioner that is reused across Newton steps, and the CG iteration counts that decide when to rebuild."""

    preconditioner: LinearOperator | None = None
    iterations_before_build: int = 0
    iterations_since_build: int = 0
    sample_factor: int = 1


def compute_newton_direction(
    hessian: Hessian, gradient: Floats, tolerance: float, cache: PreconditionerCache
) -> tuple[Floats, PreconditionerCache]:
    """Return −H⁻¹`gradient` to a relative residual of `tolerance`, and the cache for the next step.

    The budget for a preconditioner grows with the CG iterations spent so far. It is rebuilt once it has served as many
    iterations as it costs.
    """
    hessian, is_free = replace(hessian, sample_factor=cache.sample_factor), np.ones(gradient.shape, np.bool_)
    project = hessian.loss.project_direction
    right_side, total_iterations = project(-gradient), cache.iterations_before_build + cache.iterations_since_build
    plan = choose_preconditioner(hessian, is_free, _MIN_EXPECTED_ITERATIONS + total_iterations / 2)
    if plan.build is build_dense_preconditioner and plan.cost <= _MAX_DIRECT_SOLVE_COST and hessian.is_matrix_exact:
        return project(plan.build(hessian, is_free)(right_side)), cache

    precondition = cache.preconditioner
    if precondition is None or cache.iterations_since_build >= max(plan.cost, _MIN_REUSE_ITERATIONS):
        precondition = plan.build(hessian, is_free)
        cache = PreconditionerCache(precondition, total_iterations, 0, cache.sample_factor)
    result = solve_conjugate_gradient(
        hessian.multiply, lambda residual: project(precondition(residual)), right_side, tolerance
    )
    is_sample_too_small = (
        cache.iterations_since_build == 0
        and result.iteration_count > _MAX_FRESH_SOLVE_ITERATIONS
        and plan.build is not build_diagonal_preconditioner
    )
    return result.solution, cache._replace(
        iterations_since_build=cache.iterations_since_build + result.iteration_count,
        sample_factor=cache.sample_factor * (_SAMPLE_GROWTH_FACTOR if is_sample_too_small else 1),
    )
