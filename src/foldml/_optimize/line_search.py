"""Backtracking line search with the Armijo condition."""

from typing import NamedTuple

from returns.maybe import Maybe, Nothing, Some

from foldml._base.arrays import Floats
from foldml._base.folds import reduce_while
from foldml._optimize.objective import Objective, Point

_MAX_HALVINGS = 49
_SUFFICIENT_DECREASE_FRACTION = 1e-4


class Step(NamedTuple):
    length: float
    point: Point


def search_line(
    objective: Objective, origin: Point, direction: Floats, predicted_decrease: float, relative_noise: float
) -> Maybe[Step]:
    """Return the first step of length 1, 1/2, 1/4, ... that decreases the objective sufficiently.

    `predicted_decrease` is the first-order prediction for length 1. `relative_noise` is the relative increase of the
    objective that is attributed to rounding error. A step to a NaN or infinite value is rejected.
    """
    max_value = origin.value * (1 + relative_noise)

    def evaluate_step(length: float) -> Step:
        return Step(length, objective.evaluate(origin.parameters + length * direction))

    def is_rejected(step: Step) -> bool:
        return not step.point.value <= max_value - _SUFFICIENT_DECREASE_FRACTION * step.length * predicted_decrease

    last = reduce_while(is_rejected, lambda step: evaluate_step(step.length / 2), evaluate_step(1.0), _MAX_HALVINGS)
    return Nothing if is_rejected(last) else Some(last)
