"""The operations of one lasso iteration, on columns and a target that are scaled to unit norm.

`coefficients` belong to the scaled columns, and `alpha` is the caller's alpha divided by the target's norm.
"""

import math
from typing import NamedTuple

import numpy as np

from foldml._base.arrays import Floats, Ints
from foldml._linalg.triangular import solve_upper, solve_upper_transposed
from foldml._linalg.vectors import add_scaled, compute_dot, copy_vector
from foldml._runtime.jit import reassociating_kernel, reassociating_subroutine
from foldml.linear._kernels.active_qr import (
    ActiveQR,
    append_column,
    orthogonalize_vector,
    remove_zero_columns,
    replace_components,
)

KKT_TOLERANCE = 1e-12
"""The largest violation of the optimality (KKT) conditions that a solution may have in any column."""
_DEPENDENCE_TOLERANCE = KKT_TOLERANCE / 2
"""A column within this distance of the active columns' span cannot violate the conditions on its own."""
_MIN_ENTERING_COLUMNS = 10


class Design(NamedTuple):
    columns: Floats
    scales: Floats
    """The reciprocal of each column's norm. The penalty of column j is `alpha * scales[j]`."""
    target: Floats


@reassociating_kernel
def check_kkt_conditions(
    design: Design,
    alpha: float,
    coefficients: Floats,
    residual: Floats,
    previous_residual: Floats,
    previous_correlations: Floats,
) -> tuple[float, Ints, Floats]:
    """Return the largest KKT violation, the working set, and each column's correlation with `residual`.

    The working set holds the nonzero columns and the worst violators. No correlation can change by more than the
    distance from `previous_residual`, so most columns are not read; for those, an upper bound on the magnitude is
    returned in place of the correlation.
    """
    priorities, correlations = np.zeros(len(coefficients)), np.empty(len(coefficients))
    max_violation, distance, nonzero_count, violator_count = 0.0, 0.0, 0, 0
    for i in range(len(residual)):
        distance += (residual[i] - previous_residual[i]) ** 2
    distance = math.sqrt(distance)
    for j in range(len(coefficients)):
        correlations[j], penalty = abs(previous_correlations[j]) + distance, alpha * design.scales[j]
        if coefficients[j] == 0.0 and correlations[j] < penalty:
            continue
        is_unchanged = coefficients[j] != 0.0 and distance == 0.0
        correlations[j] = (
            previous_correlations[j] if is_unchanged else compute_dot(design.columns[j], residual) * design.scales[j]
        )
        violation = abs(correlations[j]) - penalty
        if coefficients[j] != 0.0:
            nonzero_count, priorities[j] = nonzero_count + 1, math.inf
            max_violation = max(max_violation, abs(correlations[j] - math.copysign(penalty, coefficients[j])))
        elif violation > KKT_TOLERANCE:
            violator_count, priorities[j], max_violation = violator_count + 1, violation, max(max_violation, violation)
    # Bisection finds a threshold that admits about as many violators as there are nonzero columns. Unlike a selection
    # by rank, it admits equal columns together.
    capacity, low, high = nonzero_count + max(_MIN_ENTERING_COLUMNS, nonzero_count), 0.0, max_violation
    for _ in range(10 if nonzero_count + violator_count > capacity else 0):
        middle, admitted_count = (low + high) / 2, 0
        for j in range(len(priorities)):
            admitted_count += priorities[j] > middle
        low, high = (middle, high) if admitted_count >= capacity else (low, middle)
    working_set, size = np.empty(nonzero_count + violator_count, np.int64), 0
    for j in range(len(priorities)):
        if priorities[j] > low:
            working_set[size] = j
            size += 1
    return max_violation, working_set[:size], correlations


@reassociating_subroutine
def _has_earlier_duplicate(design: Design, working_set: Ints, j: int) -> bool:
    """Return whether an earlier working column equals column j or its negative, and so takes its coefficient."""
    column, scale = design.columns[j], design.scales[j]
    for k in working_set:
        if k < j and abs(design.scales[k] - scale) <= _DEPENDENCE_TOLERANCE * scale:
            other, squared_difference, squared_sum = design.columns[k], 0.0, 0.0
            for i in range(len(column)):
                squared_difference += ((column[i] - other[i]) * scale) ** 2
                squared_sum += ((column[i] + other[i]) * scale) ** 2
                if min(squared_difference, squared_sum) > _DEPENDENCE_TOLERANCE**2:
                    break
            else:
                return True
    return False


@reassociating_kernel
def sweep_coordinates(
    design: Design, alpha: float, initial_coefficients: Floats, initial_residual: Floats, working_set: Ints
) -> tuple[Floats, Floats, float]:
    """Run one sweep of coordinate descent. Return the coefficients, the residual and the largest change."""
    coefficients, residual, max_change = initial_coefficients.copy(), initial_residual.copy(), 0.0
    for j in working_set:
        scale = design.scales[j]
        unpenalized = coefficients[j] + scale * compute_dot(design.columns[j], residual)
        magnitude = abs(unpenalized) - alpha * scale
        min_magnitude = 0.0 if coefficients[j] else KKT_TOLERANCE / 2
        updated = math.copysign(magnitude, unpenalized) if magnitude > min_magnitude else 0.0
        if updated != coefficients[j] and (
            coefficients[j] != 0.0 or not _has_earlier_duplicate(design, working_set, j)
        ):
            add_scaled(residual, (coefficients[j] - updated) * scale, design.columns[j])
            max_change, coefficients[j] = max(max_change, abs(updated - coefficients[j])), updated
    return coefficients, residual, max_change


@reassociating_subroutine
def _step_to_first_zero(coefficients: Floats, active: Ints, direction: Floats, max_step: float) -> None:
    """Move the active coefficients along `direction` until one of them reaches 0, or by `max_step` (ratio test)."""
    step, blocking_position = max_step, -1
    for i in range(len(direction)):
        coefficient = coefficients[active[i]]
        if direction[i] != 0.0 and 0.0 < -coefficient / direction[i] <= step:
            step, blocking_position = -coefficient / direction[i], i
    for i in range(len(direction)):
        coefficient = coefficients[active[i]]
        updated = coefficient + step * direction[i]
        coefficients[active[i]] = updated if i != blocking_position and (updated > 0.0) == (coefficient > 0.0) else 0.0


@reassociating_subroutine
def _step_along_null_vector(design: Design, coefficients: Floats, active: Ints, null_vector: Floats) -> None:
    """Move along ±`null_vector`, which leaves the residual unchanged, to the first zero that lowers the penalty.

    If the penalty is constant along it, the last column, which is the entering one, moves toward 0.
    """
    penalty_slope = 0.0
    for i in range(len(null_vector)):
        penalty_slope += null_vector[i] * math.copysign(design.scales[active[i]], coefficients[active[i]])
    entering = active[len(null_vector) - 1]
    is_tied = abs(penalty_slope) <= KKT_TOLERANCE / 4 * design.scales[entering]
    if null_vector[-1] * coefficients[entering] > 0.0 if is_tied else penalty_slope > 0.0:
        for i in range(len(null_vector)):
            null_vector[i] = -null_vector[i]
    _step_to_first_zero(coefficients, active, null_vector, math.inf)


@reassociating_subroutine
def _activate_column(
    design: Design, qr: ActiveQR, active_count: int, j: int, coefficients: Floats, column: Floats, coordinates: Floats
) -> int:
    """Add column j to `qr`, and return the new active count. `column` and `coordinates` are scratch buffers.

    While column j depends linearly on the active columns, its coefficient or one of theirs is moved to 0.
    """
    while coefficients[j] != 0.0:
        for i in range(len(column)):
            column[i] = design.columns[j, i] * design.scales[j]
        norm = orthogonalize_vector(qr.basis, column, coordinates[:active_count], qr.upper[active_count])
        if norm > _DEPENDENCE_TOLERANCE and active_count < len(column):
            append_column(qr, j, coordinates[:active_count], column, norm)
            return active_count + 1
        solve_upper(qr.upper, coordinates[:active_count])
        qr.active[active_count], coordinates[active_count] = j, -1.0
        _step_along_null_vector(design, coefficients, qr.active, coordinates[: active_count + 1])
        active_count = remove_zero_columns(qr, active_count, coefficients)
    return active_count


@reassociating_subroutine
def _write_penalty_gradient(
    design: Design, active: Ints, upper: Floats, alpha: float, coefficients: Floats, gradient: Floats
) -> None:
    """Write the gradient of the penalty to `gradient`, in the coordinates of the orthonormal basis."""
    for i in range(len(gradient)):
        gradient[i] = math.copysign(alpha * design.scales[active[i]], coefficients[active[i]])
    solve_upper_transposed(upper, gradient)


@reassociating_kernel
def solve_active_set(
    design: Design, alpha: float, initial_coefficients: Floats, initial_qr: ActiveQR
) -> tuple[Floats, Floats, tuple[Ints, Floats, Floats]]:
    """Minimize exactly over the nonzero coefficients with their signs fixed. Return them, the residual and the QR.

    The `ActiveQR` is returned as a plain tuple, because numba crashes on Ctrl-C while it returns a named tuple.
    """
    coefficients, row_count, active_count = initial_coefficients.copy(), len(design.target), len(initial_qr.active)
    entering, capacity = initial_coefficients.copy(), active_count
    for j in initial_qr.active:
        entering[j] = 0.0
    for j in range(len(coefficients)):
        capacity += entering[j] != 0.0
    capacity = min(capacity, row_count) + 1
    qr = ActiveQR(np.empty(capacity, np.int64), np.empty((capacity, row_count)), np.empty((capacity, capacity)))
    for i in range(active_count):
        qr.active[i] = initial_qr.active[i]
        copy_vector(qr.basis[i], initial_qr.basis[i])
        copy_vector(qr.upper[i, i:], initial_qr.upper[i, i:active_count])
    residual, direction = np.empty(row_count), np.empty(capacity)
    active_count = remove_zero_columns(qr, active_count, coefficients)
    for j in range(len(coefficients)):
        if entering[j] != 0.0:
            active_count = _activate_column(design, qr, active_count, j, coefficients, residual, direction)
    while True:
        _write_penalty_gradient(design, qr.active, qr.upper, alpha, coefficients, direction[:active_count])
        # The residual comes from the basis, because large coefficients that cancel would lose it to rounding.
        copy_vector(residual, design.target)
        replace_components(qr.basis, residual, direction[:active_count])
        solve_upper(qr.upper, direction[:active_count])
        for i in range(active_count):
            direction[i] -= coefficients[qr.active[i]]
        _step_to_first_zero(coefficients, qr.active, direction[:active_count], 1.0)
        previous_count, active_count = active_count, remove_zero_columns(qr, active_count, coefficients)
        if active_count == previous_count:
            break
    return coefficients, residual, (qr.active[:active_count], qr.basis[:active_count], qr.upper)


@reassociating_kernel
def compute_path_segment(
    design: Design, alpha: float, coefficients: Floats, residual: Floats, qr: ActiveQR
) -> tuple[Floats, float]:
    """Return −d(coefficients)/d(alpha) at an exact solution, and the next lower alpha where the active set changes."""
    active_count = len(qr.active)
    active_slopes, residual_slope, slopes = np.empty(active_count), np.zeros(len(residual)), np.zeros(len(coefficients))
    _write_penalty_gradient(design, qr.active, qr.upper, 1.0, coefficients, active_slopes)
    for i in range(active_count):
        add_scaled(residual_slope, active_slopes[i], qr.basis[i])
    solve_upper(qr.upper, active_slopes)
    max_decrease = alpha
    for i in range(active_count):
        j = qr.active[i]
        slopes[j] = active_slopes[i]
        if not math.isfinite(active_slopes[i]) or abs(active_slopes[i]) < 1e-290:
            return slopes, alpha
        if (active_slopes[i] > 0.0) != (coefficients[j] > 0.0):
            max_decrease = min(max_decrease, -coefficients[j] / active_slopes[i])
    for j in range(len(coefficients)):
        if coefficients[j] == 0.0 and design.scales[j] > 0.0:
            correlation = compute_dot(design.columns[j], residual)
            correlation_slope = compute_dot(design.columns[j], residual_slope)
            bound = alpha + KKT_TOLERANCE / design.scales[j]
            if correlation_slope < 1.0:
                max_decrease = min(max_decrease, (bound - correlation) / (1.0 - correlation_slope))
            if correlation_slope > -1.0:
                max_decrease = min(max_decrease, (bound + correlation) / (1.0 + correlation_slope))
    return slopes, alpha - max_decrease
