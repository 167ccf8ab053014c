"""Batch gradient descent with a fixed learning rate, as a fold over the epochs."""

from functools import reduce
from typing import NamedTuple

import numpy as np
from returns.result import Failure, Result, Success

from foldml._base.arrays import Floats, freeze_array
from foldml._base.linked_list import LinkedList, to_list
from foldml._base.messages import Parameter, build_message
from foldml._base.progress import Progress
from foldml._optimize.design import Design
from foldml.logistic._loss import MultinomialLoss
from foldml.logistic._problem import Solution, TrainingData
from foldml.logistic._settings import GradientDescent
from foldml.logistic._softmax import compute_mean_cross_entropy

_LOSS_INCREASE_TOLERANCE = 1e-12
_MIN_RELATIVE_GRADIENT = 1e-14


class _State(NamedTuple):
    parameters: Floats
    losses: LinkedList[float]


def solve_by_gradient_descent(
    data: TrainingData, settings: GradientDescent, progress: Progress
) -> Result[Solution, str]:
    row_count = len(data.x)
    weights = freeze_array(data.weights / data.weights.sum())
    matrix = freeze_array(np.ascontiguousarray(np.vstack([np.ones(row_count), data.x.T])))
    loss = MultinomialLoss(Design(matrix, weights, data.class_count), data.codes)
    actual_indices = data.codes * np.int64(row_count) + np.arange(row_count)  # into the flattened `[class, row]`

    def compute_loss_and_gradient(parameters: Floats) -> tuple[float, Floats]:
        point = loss.evaluate(parameters)
        probabilities = point.row_hessians.curvatures
        return compute_mean_cross_entropy(probabilities.take(actual_indices), weights), point.gradient

    initial = _State(np.zeros((data.class_count, len(matrix))), None)
    initial_loss, initial_gradient = compute_loss_and_gradient(initial.parameters)
    # Following a gradient that is only rounding error would break exact ties between classes.
    has_gradient = (np.abs(initial_gradient) > _MIN_RELATIVE_GRADIENT * np.abs(matrix).max(axis=1)).any()
    learning_rate = settings.learning_rate if has_gradient else 0.0

    def run_epoch(state: _State, epoch: int) -> _State:
        value, gradient = compute_loss_and_gradient(state.parameters)
        progress(epoch + 1, settings.epochs)
        return _State(state.parameters - learning_rate * gradient, (state.losses, value))

    final = reduce(run_epoch, range(settings.epochs), initial)
    final_loss = compute_loss_and_gradient(final.parameters)[0]
    if final_loss <= initial_loss + _LOSS_INCREASE_TOLERANCE:
        return Success(Solution.from_parameters(final.parameters, tuple(to_list(final.losses))))
    return _report_divergence(initial_loss, final_loss, settings.learning_rate)


def _report_divergence(initial_loss: float, final_loss: float, learning_rate: float) -> Failure[str]:
    outcome = f"ended at {final_loss:.4g}" if np.isfinite(final_loss) else "overflowed"
    return Failure(
        build_message(
            t"Gradient descent diverged: the loss started at {initial_loss:.4g} and {outcome}; standardize the columns "
            t"(prepare.standardize), reduce {Parameter('learning_rate')} from {learning_rate:g}, "
            t"or use the default logistic.Settings()."
        )
    )
