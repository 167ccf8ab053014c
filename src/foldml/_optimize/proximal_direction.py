"""The proximal Newton direction: the minimizer of the local quadratic model plus the L1 penalty.

A sweep of coordinate descent adds parameters to the active set, which holds those that are not zero. Coordinate descent
converges slowly on correlated terms, so linear solves on the active set follow. They also remove parameters from it.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from foldml._base.arrays import Bools, Floats, freeze_array
from foldml._base.folds import reduce_while
from foldml._optimize._kernels.coordinate_descent import sweep_coordinates
from foldml._optimize.conjugate_gradient import solve_conjugate_gradient
from foldml._optimize.hessian import Hessian
from foldml._optimize.objective import Penalty, Point
from foldml._optimize.preconditioners import choose_preconditioner

_MAX_SWEEPS = 10
_MAX_SOLVES_PER_SWEEP = 30
_STEP_LENGTHS = (1.0, 1 / 2, 1 / 4, 1 / 16, 1 / 64)
_MIN_ENTERING_TERMS = 20
_MAX_PRECONDITIONER_COST = 20
"""In CG iterations."""


class _Iterate(NamedTuple):
    """A point of the quadratic model."""

    parameters: Floats
    gradient: Floats
    value: float
    """The model plus the L1 penalty, relative to their value at the first iterate."""
    is_active_set_optimal: bool = False


def compute_proximal_direction(hessian: Hessian, point: Point, tolerance: float) -> Floats:
    """Minimize on a working set of terms, until the largest KKT violation has shrunk by the factor `tolerance`."""
    violations = hessian.penalty.compute_kkt_violations(point.parameters, point.gradient)
    terms, threshold = _choose_working_set(hessian.penalty, point.parameters, violations), tolerance * violations.max()
    working_hessian = hessian.select_terms(terms)

    def violates_kkt(iterate: _Iterate) -> bool:
        remaining = working_hessian.penalty.compute_kkt_violations(iterate.parameters, iterate.gradient)
        return bool(remaining.max() > threshold)

    def run_iteration(iterate: _Iterate) -> _Iterate:
        return reduce_while(
            lambda current: not current.is_active_set_optimal,
            partial(_solve_active_set, working_hessian, tolerance),
            _run_sweep(working_hessian, iterate),
            _MAX_SOLVES_PER_SWEEP,
        )

    initial = _Iterate(point.parameters.compress(terms, axis=1), point.gradient.compress(terms, axis=1), 0.0)
    final = reduce_while(violates_kkt, run_iteration, initial, _MAX_SWEEPS)
    direction = np.zeros(point.parameters.shape)
    direction[:, terms] = final.parameters - initial.parameters
    return direction


def _choose_working_set(penalty: Penalty, parameters: Floats, violations: Floats) -> Bools:
    """Select the active and unpenalized terms, and about as many others in descending order of KKT violation."""
    is_active: Bools = (penalty.mask == 0) | parameters.any(axis=0)
    term_violations = np.where(is_active, 0.0, violations.max(axis=0))
    entering = np.argsort(-term_violations, kind="stable")[: max(_MIN_ENTERING_TERMS, int(is_active.sum()))]
    return is_active | np.isin(np.arange(len(is_active)), entering[term_violations[entering] > 0])


def _move_iterate(hessian: Hessian, iterate: _Iterate, parameters: Floats) -> _Iterate:
    step = parameters - iterate.parameters
    gradient_change = hessian.multiply(step)
    smooth_change = float(np.vdot(iterate.gradient + gradient_change / 2, step))
    value_change = smooth_change + hessian.penalty.compute_l1_change(iterate.parameters, parameters)
    return _Iterate(parameters, iterate.gradient + gradient_change, iterate.value + value_change)


def _run_sweep(hessian: Hessian, iterate: _Iterate) -> _Iterate:
    (design, curvatures, couplings), penalty = hessian.rows, hessian.penalty
    is_free = (iterate.parameters != 0) | (penalty.compute_kkt_violations(iterate.parameters, iterate.gradient) > 0)
    parameters = sweep_coordinates(
        design.matrix,
        design.weights,
        curvatures,
        couplings,
        hessian.diagonal,
        freeze_array(is_free),
        freeze_array(iterate.gradient),
        freeze_array(iterate.parameters),
        freeze_array(penalty.l1 * penalty.mask),
    )
    return _move_iterate(hessian, iterate, parameters)


def _solve_active_set(hessian: Hessian, tolerance: float, iterate: _Iterate) -> _Iterate:
    """Step toward the minimum with the signs fixed. A parameter that would change its sign is set to zero."""
    penalty = hessian.penalty
    signs = np.sign(iterate.parameters) * penalty.mask
    is_free = (signs != 0) | (penalty.mask == 0)
    precondition = choose_preconditioner(hessian, is_free, _MAX_PRECONDITIONER_COST).build(hessian, is_free)
    right_side = -(iterate.gradient + penalty.l1 * signs) * is_free
    step = solve_conjugate_gradient(
        lambda direction: hessian.multiply(direction) * is_free, precondition, right_side, tolerance
    ).solution
    breakpoints = np.where(signs * step < 0, -iterate.parameters / step, np.inf)

    def take_projected_step(length: float) -> _Iterate:
        return _move_iterate(hessian, iterate, np.where(breakpoints <= length, 0.0, iterate.parameters + length * step))

    first_breakpoint = float(breakpoints.min())
    if not first_breakpoint < 1:
        return take_projected_step(1.0)._replace(is_active_set_optimal=True)
    # The decrease up to the first breakpoint is guaranteed, so a longer step is taken only if it decreases more.
    breakpoint_value = iterate.value - (first_breakpoint - first_breakpoint**2 / 2) * float(np.vdot(right_side, step))
    candidates = (take_projected_step(length) for length in _STEP_LENGTHS if length > first_breakpoint)
    improvement = next((candidate for candidate in candidates if candidate.value < breakpoint_value), None)
    return improvement or take_projected_step(first_breakpoint)
