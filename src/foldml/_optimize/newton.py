"""The damped (proximal) Newton method with a line search, as a fold over its steps."""

import math
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from foldml._base.arrays import Floats
from foldml._base.folds import reduce_while
from foldml._base.progress import Progress
from foldml._optimize.hessian import Hessian
from foldml._optimize.line_search import Step, search_line
from foldml._optimize.newton_direction import PreconditionerCache, compute_newton_direction
from foldml._optimize.objective import Objective, Point
from foldml._optimize.proximal_direction import compute_proximal_direction

TARGET_DIGITS = 13
_MAX_STEPS = 1000

# These four thresholds apply to the decrement: the decrease predicted for a full step, relative to the objective.
_TOLERANCE = 10.0**-TARGET_DIGITS
_MAX_DRIFT_DECREMENT = 1e-10
_MAX_ACCURATE_SOLVE_DECREMENT = 1e-8
_MIN_SUBSAMPLING_DECREMENT = 1e-6

_MIN_DRIFT_PREDICTOR_CHANGE = 1e-4
_MAX_DRIFT_COUNT = 6
_MIN_FINAL_STEP = 1e-14


class Status(Enum):
    UNFINISHED = auto()
    """The iteration continues. As a final status, it has reached the step limit."""
    CONVERGED = auto()
    NO_MINIMUM = auto()
    """There is no penalty, and the loss approaches its infimum only as the parameters grow without bound."""
    LINE_SEARCH_FAILED = auto()


class NewtonResult(NamedTuple):
    status: Status
    parameters: Floats
    values: tuple[float, ...]
    """The objective before each step."""


class _State(NamedTuple):
    point: Point
    damping_factor: float
    """The damping divided by the gradient norm. It decreases while steps achieve their predicted decrease."""
    status: Status = Status.UNFINISHED
    values: tuple[float, ...] = ()
    min_decrement: float = 1.0
    cache: PreconditionerCache = PreconditionerCache()
    drift_count: int = 0
    """The steps that changed the linear predictors but not the objective, which never end if there is no minimum."""


def minimize(objective: Objective, initial_parameters: Floats, progress: Progress) -> NewtonResult:
    """Take Newton steps until a full step predicts a relative decrease below 10^−`TARGET_DIGITS`.

    `progress` receives the number of those digits that are reached. Call this under `np.errstate(all="ignore")`,
    because a trial step may overflow.
    """

    def run_iteration(state: _State) -> _State:
        progress(min(int(-math.log10(state.min_decrement)), TARGET_DIGITS - 1), TARGET_DIGITS)
        return _take_step(objective, state)

    initial = _initialize_state(objective.evaluate(initial_parameters))
    final = reduce_while(lambda state: state.status is Status.UNFINISHED, run_iteration, initial, _MAX_STEPS)
    if final.status is Status.CONVERGED:
        progress(TARGET_DIGITS, TARGET_DIGITS)
    return NewtonResult(final.status, final.point.parameters, final.values)


def _initialize_state(point: Point) -> _State:
    # The row of largest norm sets the damping, because a step changes its linear predictors the most.
    max_row_norm = math.sqrt(point.row_hessians.design.squared_row_norms.max())
    return _State(point, damping_factor=min(max_row_norm / 300, 0.7))


def _take_step(objective: Objective, state: _State) -> _State:
    (loss, penalty), point = objective, state.point
    direction, cache = _compute_direction(objective, state)
    full_step = point.parameters + direction
    l1_change = penalty.compute_l1_change(point.parameters, full_step)
    predicted_decrease = -float(np.vdot(point.gradient, direction)) - l1_change
    decrement = abs(predicted_decrease) / point.value if point.value else 0.0
    min_decrement = max(min(state.min_decrement, decrement), 1e-99)  # positive, because its logarithm is reported
    state = state._replace(values=(*state.values, point.value), min_decrement=min_decrement, cache=cache)

    if penalty.is_zero and (state.drift_count >= _MAX_DRIFT_COUNT or loss.rules_out_minimum(point.value)):
        return state._replace(status=Status.NO_MINIMUM)
    is_drifting = (
        penalty.is_zero
        and decrement < _MAX_DRIFT_DECREMENT
        and float(np.abs(direction @ point.row_hessians.design.matrix).max()) > _MIN_DRIFT_PREDICTOR_CHANGE
    )
    if decrement < _TOLERANCE and not is_drifting:
        # A final step that is only rounding error would break exact ties between outputs.
        is_significant = np.abs(loss.project_direction(direction)).max() > _MIN_FINAL_STEP
        parameters = full_step if is_significant else point.parameters
        return state._replace(point=point._replace(parameters=parameters), status=Status.CONVERGED)

    def accept_step(step: Step) -> _State:
        damping_factor = _adapt_damping_factor(state, step, predicted_decrease)
        return state._replace(
            point=step.point, damping_factor=damping_factor, drift_count=state.drift_count + is_drifting
        )

    return (
        search_line(objective, point, direction, predicted_decrease, _TOLERANCE)
        .map(accept_step)
        .or_else_call(lambda: state._replace(status=Status.NO_MINIMUM if is_drifting else Status.LINE_SEARCH_FAILED))
    )


def _adapt_damping_factor(state: _State, step: Step, predicted_decrease: float) -> float:
    """Decrease the factor after a full step that the quadratic model predicted well, and increase it otherwise."""
    value = state.point.value
    is_well_predicted = step.length == 1 and value - step.point.value >= 0.3 * predicted_decrease - value * _TOLERANCE
    return min(max(state.damping_factor * (0.3 if is_well_predicted else 2 / step.length), 1e-30), 100.0)


def _compute_direction(objective: Objective, state: _State) -> tuple[Floats, PreconditionerCache]:
    (loss, penalty), point = objective, state.point
    hessian = Hessian(loss, penalty, point.row_hessians, _compute_damping(objective, state))
    # An inexact solve suffices far from the optimum, but detecting a drift needs an accurate one.
    needs_accuracy = penalty.is_zero and state.min_decrement < _MAX_ACCURATE_SOLVE_DECREMENT
    tolerance = 1e-6 if needs_accuracy else min(max(state.min_decrement**0.25, 0.01), 0.3)
    if not penalty.l1:
        return compute_newton_direction(hessian, point.gradient, tolerance, state.cache)
    # Identifying the active set takes hundreds of passes, for which a sample of the rows is accurate enough.
    sample_size = 4 * hessian.matrix_sample_size
    if state.min_decrement > _MIN_SUBSAMPLING_DECREMENT and 2 * sample_size < hessian.rows.design.row_count:
        hessian = hessian.subsample_rows(sample_size)
    return compute_proximal_direction(hessian, point, tolerance), state.cache


def _compute_damping(objective: Objective, state: _State) -> float:
    """Return a damping that keeps the step where the quadratic model is accurate, and that is 0 at the optimum."""
    penalty, point = objective.penalty, state.point
    # An L1 penalty needs a lower bound, because it has a slope along directions in which the loss is constant.
    min_factor = 0.007 / max(1.0, np.abs(point.parameters).max()) if penalty.l1 else 0.0
    violations = penalty.compute_kkt_violations(point.parameters, point.gradient)
    return float(max(state.damping_factor, min_factor) * np.linalg.norm(violations))
