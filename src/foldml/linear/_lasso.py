"""The lasso: a fold over sweeps of coordinate descent, inside a fold over decreasing alphas.

The sweeps identify the active columns and their signs. On correlated columns they converge slowly, so an iteration
also solves for the active coefficients exactly when that costs less than further sweeps.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from returns.result import Failure, Result, Success

from foldml._base.arrays import Floats, Ints, freeze_array
from foldml._base.folds import reduce_while
from foldml._base.messages import Parameter, build_message
from foldml.linear._kernels.active_qr import ActiveQR
from foldml.linear._kernels.lasso import (
    KKT_TOLERANCE,
    Design,
    check_kkt_conditions,
    compute_path_segment,
    solve_active_set,
    sweep_coordinates,
)
from foldml.linear._problem import Problem

_MAX_SWEEPS = 100_000
_NEGLIGIBLE_OPERATION_COUNT = 1_000_000
"""This many multiplications cost less than the overhead of further iterations."""
_MAX_SEGMENT_DESIGN_SIZE = 50_000
"""Up to this many values, reading every column to compute a path segment costs less than an iteration."""


class _KktCheck(NamedTuple):
    """The state of the optimality conditions at `residual`."""

    max_violation: float
    working_set: Ints
    correlations: Floats
    residual: Floats


class _DescentState(NamedTuple):
    coefficients: Floats
    residual: Floats
    qr: ActiveQR
    sweeps_since_solve: int
    """The number of sweeps since the last exact solve on the active set."""
    last_check: _KktCheck


class _PathState(NamedTuple):
    segments: tuple[Floats, ...]
    """Matrices that together have one row of coefficients for each alpha solved so far."""
    solved_count: int
    descent: _DescentState


def solve_lasso(problem: Problem, alphas: Floats, max_sweeps: int = _MAX_SWEEPS) -> Result[Floats, str]:
    """Return one row of coefficients for each positive alpha. They are solved in decreasing order with warm starts."""
    norms, target_norm = problem.norms[:-1], problem.norms[-1]
    if target_norm == 0.0:
        return Success(np.zeros((len(alphas), len(norms))))
    scales, target = np.where(norms > 0.0, 1.0 / norms, 0.0), problem.factor[-1] / target_norm
    design = Design(freeze_array(problem.factor[:-1]), freeze_array(scales), freeze_array(target))
    order = np.argsort(-alphas, kind="stable")
    scaled_alphas = np.minimum(alphas[order] / target_norm, norms.max())  # above this, every coefficient is 0
    path = reduce_while(
        lambda state: state.solved_count < len(alphas) and _is_optimal(state.descent),
        partial(_solve_next_alpha, design, scaled_alphas, max_sweeps),
        _PathState((), 0, _create_initial_state(design)),
        len(alphas),
    )
    if not _is_optimal(path.descent):
        alpha = alphas[order][path.solved_count - 1]
        return Failure(
            build_message(
                t"The lasso did not converge in {max_sweeps:,} sweeps at alpha {alpha:g}; "
                t"increase {Parameter('alpha')}, or remove nearly collinear columns."
            )
        )
    coefficients = np.concatenate(path.segments) * target_norm * scales
    return Success(coefficients[np.argsort(order)])


def _create_initial_state(design: Design) -> _DescentState:
    column_count = len(design.scales)
    no_indices, empty_matrix = freeze_array(np.empty(0, np.int64)), freeze_array(np.empty((0, 0)))
    # 1 bounds the correlation of any two unit vectors.
    check = _KktCheck(0.0, no_indices, freeze_array(np.ones(column_count)), design.target)
    qr = ActiveQR(no_indices, empty_matrix, empty_matrix)
    return _DescentState(freeze_array(np.zeros(column_count)), design.target, qr, 0, check)


def _solve_next_alpha(design: Design, alphas: Floats, max_sweeps: int, path: _PathState) -> _PathState:
    """Solve the next alpha, and any further ones that lie on the same linear segment of the path."""
    alpha, remaining_count = alphas.item(path.solved_count), len(alphas) - path.solved_count - 1
    final = reduce_while(
        lambda state: not _is_optimal(state),
        partial(_run_iteration, design, alpha, remaining_count),
        _update_kkt_check(design, alpha, path.descent),
        max_sweeps,
    )
    segment = final.coefficients[None]
    is_stable = final.sweeps_since_solve == 0 and len(final.qr.active) == len(path.descent.qr.active)
    if is_stable and remaining_count and design.columns.size <= _MAX_SEGMENT_DESIGN_SIZE:
        # Until the active set changes, the coefficients are linear in alpha.
        slopes, breakpoint_alpha = compute_path_segment(design, alpha, final.coefficients, final.residual, final.qr)
        if alphas[path.solved_count + 1] > breakpoint_alpha:
            pending = alphas[path.solved_count :]
            segment = final.coefficients + (alpha - pending[pending > breakpoint_alpha, None]) * slopes
    return _PathState((*path.segments, segment), path.solved_count + len(segment), final)


def _run_iteration(design: Design, alpha: float, remaining_alpha_count: int, state: _DescentState) -> _DescentState:
    check = state.last_check
    coefficients, residual, max_change = sweep_coordinates(
        design, alpha, state.coefficients, state.residual, check.working_set
    )
    if _is_exact_solve_cheaper(design, remaining_alpha_count, state):
        coefficients, residual, (active, basis, upper) = solve_active_set(
            design, alpha, freeze_array(coefficients), state.qr
        )
        qr = ActiveQR(freeze_array(active), freeze_array(basis), freeze_array(upper))
        solved = _DescentState(freeze_array(coefficients), freeze_array(residual), qr, 0, check)
        return _update_kkt_check(design, alpha, solved)
    sweep_count = state.sweeps_since_solve + 1
    swept = _DescentState(freeze_array(coefficients), freeze_array(residual), state.qr, sweep_count, check)
    return _update_kkt_check(design, alpha, swept) if max_change <= check.max_violation / 10 else swept


def _is_exact_solve_cheaper(design: Design, remaining_alpha_count: int, state: _DescentState) -> bool:
    """Compare the cost of updating the QR factorization with that of the sweeps which it replaces.

    Each entering column costs about one sweep, so waiting for as many sweeps at most doubles the work. The
    factorization also saves ten or more sweeps at each remaining alpha.
    """
    working_count = len(state.last_check.working_set)
    entering_count = working_count - len(state.qr.active)
    return (
        entering_count <= state.sweeps_since_solve + 10 * (1 + remaining_alpha_count)
        or entering_count * working_count * len(design.target) <= _NEGLIGIBLE_OPERATION_COUNT
    )


def _update_kkt_check(design: Design, alpha: float, state: _DescentState) -> _DescentState:
    coefficients, residual, qr, sweeps_since_solve, previous = state
    max_violation, working_set, correlations = check_kkt_conditions(
        design, alpha, coefficients, residual, previous.residual, previous.correlations
    )
    check = _KktCheck(max_violation, freeze_array(working_set), freeze_array(correlations), residual)
    return _DescentState(coefficients, residual, qr, sweeps_since_solve, check)


def _is_optimal(state: _DescentState) -> bool:
    return state.last_check.max_violation <= KKT_TOLERANCE
