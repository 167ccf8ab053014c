"""Metrics of predicted numbers."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from returns.result import Failure, Result, Success

from foldml import _input
from foldml._base.arrays import AnyArray, Floats, freeze_array
from foldml._base.results import catch_resource_errors, collect_results
from foldml.metrics import _inputs, _kernels
from foldml.metrics._metric import PredictionMetric
from foldml.table import Column, Labels

# The square of a number between these bounds neither underflows nor overflows.
_MIN_UNSCALED_ERROR, _MAX_UNSCALED_ERROR = 1e-140, 1e140


class _MeanErrors(NamedTuple):
    signed: float
    absolute: float
    squared: float


class _WeightedValues(NamedTuple):
    values: AnyArray
    weights: Floats
    """Positive and at most 1, or empty if the rows are unweighted."""


def _compute_mean_errors(actual: _WeightedValues, predicted: AnyArray, scale: float = 1.0) -> _MeanErrors:
    """Average the errors `(actual - predicted) * scale`. A `predicted` of length 1 is broadcast."""
    values, weights = actual
    total_weight = float(weights.sum()) if len(weights) else len(values)
    sums = _kernels.sum_errors(_to_kernel_layout(values), _to_kernel_layout(predicted), freeze_array(weights), scale)
    return _MeanErrors(sums[0] / total_weight, sums[1] / total_weight, sums[2] / total_weight)


def _to_kernel_layout(values: AnyArray) -> AnyArray:
    return freeze_array(values if values.flags.c_contiguous and values.flags.aligned else values.copy())


def _compute_root_mean_square(actual: _WeightedValues, predicted: AnyArray) -> float:
    """Return the RMSE. Errors whose squares underflow or overflow are rescaled by a power of two."""
    unscaled = math.sqrt(_compute_mean_errors(actual, predicted).squared)
    if _MIN_UNSCALED_ERROR < unscaled < _MAX_UNSCALED_ERROR:
        return unscaled
    max_error = float(np.abs(np.subtract(actual.values, predicted, dtype=np.float64)).max())
    scale = math.ldexp(1.0, -max(math.frexp(max_error)[1], -1000))
    return math.sqrt(_compute_mean_errors(actual, predicted, scale).squared) / scale


def _evaluate_formula(
    formula: Callable[[_WeightedValues, AnyArray], Result[float, str]], actual: Labels[float], predicted: Labels[float]
) -> Result[float, str]:
    """Score the inputs without copying them.

    A missing or infinite value makes the score non-finite, so the inputs are scanned for one only in that case.
    """

    def require_finite_score(score: float) -> Result[float, str]:
        if math.isfinite(score):
            return Success(score)
        return (
            _input.parse_finite_numbers("actual", actual)
            .bind(lambda _: _input.parse_finite_numbers("predicted", predicted))
            .bind(lambda _: Failure("The score overflows float64; rescale actual and predicted."))
        )

    arguments = (
        _input.borrow_unchecked_numbers("actual", actual),
        _input.borrow_unchecked_numbers("predicted", predicted),
    )
    if isinstance(arrays := collect_results(arguments), Failure):
        return arrays
    values, predictions = arrays.unwrap()
    weights = actual.weights if isinstance(actual, Column) else None
    if isinstance(validation := _inputs.validate_rows(values, weights, predictions), Failure):
        return validation
    relative_weights = np.empty(0) if weights is None else weights / weights.max()
    if weights is not None and (rows := _input.find_weighted_rows(relative_weights)) is not None:
        values, predictions, relative_weights = values[rows], predictions[rows], relative_weights[rows]
    with np.errstate(all="ignore"):
        return formula(_WeightedValues(values, relative_weights), predictions).bind(require_finite_score)


def _compute_r2(actual: _WeightedValues, predicted: AnyArray) -> Result[float, str]:
    # With the first value as the origin, the mean of a constant is exact and its standard deviation is exactly 0.
    origin = actual.values[:1].astype(np.float64)
    mean = origin + _compute_mean_errors(actual, origin).signed
    if (standard_deviation := _compute_root_mean_square(actual, mean)) == 0:
        return Failure("R² is undefined, because the actual values are constant; use rmse or mae, or score more rows.")
    ratio = _compute_root_mean_square(actual, predicted) / standard_deviation
    return Success(1 - ratio * ratio)


def _compute_rmse(actual: _WeightedValues, predicted: AnyArray) -> Result[float, str]:
    return Success(_compute_root_mean_square(actual, predicted))


def _compute_mae(actual: _WeightedValues, predicted: AnyArray) -> Result[float, str]:
    return Success(_compute_mean_errors(actual, predicted).absolute)


@dataclass(frozen=True, slots=True)
class _RegressionScorer:
    formula: Callable[[_WeightedValues, AnyArray], Result[float, str]]

    @catch_resource_errors
    def __call__(self, actual: Labels[float], predicted: Labels[float]) -> Result[float, str]:
        return _evaluate_formula(self.formula, actual, predicted)


r2: PredictionMetric[float] = PredictionMetric("r2", True, _RegressionScorer(_compute_r2))
"""The coefficient of determination: 1 − the squared error divided by the squared error of predicting the mean."""
rmse: PredictionMetric[float] = PredictionMetric("rmse", False, _RegressionScorer(_compute_rmse))
"""The root mean squared error."""
mae: PredictionMetric[float] = PredictionMetric("mae", False, _RegressionScorer(_compute_mae))
"""The mean absolute error."""
