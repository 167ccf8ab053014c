"""The metric types: a function with a name, a direction and the type of prediction that it takes."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import ClassVar, Generic, TypeVar, cast

from returns.result import Result

from foldml._base import checks
from foldml._base.messages import build_message
from foldml._base.results import catch_resource_errors
from foldml._base.text import format_printable
from foldml._input import parse_labels
from foldml._model.classifier import call_user_function, validate_result
from foldml._model.probability import Probabilities
from foldml.metrics import _inputs
from foldml.table import Column, Labels

# A `Metric[object]` must be usable as a `Metric[str]`. No member of `Metric` mentions the label type, so a PEP 695
# parameter would be inferred as covariant.
L_contra = TypeVar("L_contra", contravariant=True)

type Scores[L] = Probabilities[L] | Labels[float]
"""Probabilities, or one number for each row that increases with the probability of the positive label."""


@dataclass(frozen=True, slots=True)
class Metric(Generic[L_contra]):  # noqa: UP046
    """The base class of `PredictionMetric` and `ProbabilityMetric`. Model selection accepts either."""

    name: str
    higher_is_better: bool
    needs_probabilities: ClassVar[bool]


@dataclass(frozen=True, slots=True)
class PredictionMetric(Metric[L_contra]):
    """A metric of predicted labels or numbers.

    >>> from foldml.metrics import rmse
    >>> rmse([1, 2], [1, 2]), rmse.higher_is_better, rmse.needs_probabilities
    (<Success: 0.0>, False, False)
    """

    function: Callable[[Labels[L_contra], Labels[L_contra]], Result[float, str]] = field(repr=False)
    needs_probabilities: ClassVar[bool] = False

    @catch_resource_errors
    def __call__(self, actual: Labels[L_contra], predicted: Labels[L_contra]) -> Result[float, str]:
        return _inputs.require_same_rows(actual, predicted).bind(lambda _: self.function(actual, predicted))


@dataclass(frozen=True, slots=True)
class ProbabilityMetric(Metric[L_contra]):
    """A metric of predicted probabilities.

    >>> from foldml.metrics import roc_auc
    >>> roc_auc("yes")(["no", "yes"], [0.2, 0.7]), roc_auc("yes").needs_probabilities
    (<Success: 1.0>, True)
    """

    function: Callable[[Labels[L_contra], Scores[object]], Result[float, str]] = field(repr=False)
    needs_probabilities: ClassVar[bool] = True

    @catch_resource_errors
    def __call__[L](self, actual: Labels[L_contra], predicted: Scores[L]) -> Result[float, str]:
        # The cast is safe for any label type, because `function` only reads the probabilities.
        scores = cast(Scores[object], predicted)
        return _inputs.require_same_rows(actual, scores).bind(lambda _: self.function(actual, scores))


def format_metric_name(name: str, label: object) -> str:
    """Return the name of a metric of one label, such as `f1(spam)`."""
    return f"{name}({format_printable(label)})"


def _call_custom_metric[L, Predicted](
    function: Callable[[Column[L], Predicted], Result[float, str]], actual: Column[L], predicted: Predicted
) -> Result[float, str]:
    return (
        call_user_function(function, actual, predicted)
        .alt(lambda message: build_message(t"The metric {message}; expected a function of (actual, predicted)."))
        .bind(lambda result: validate_result("metric", result))
        .bind(lambda value: checks.validate_number("The metric's score", value))
    )


@dataclass(frozen=True, slots=True)
class _CustomPredictionScorer[L]:
    function: Callable[[Column[L], Column[L]], Result[float, str]]

    @catch_resource_errors
    def __call__(self, actual: Labels[L], predicted: Labels[L]) -> Result[float, str]:
        return Result.do(
            score
            for actual_column in parse_labels(actual, "actual")
            for predicted_column in parse_labels(predicted, "predicted")
            for _ in _inputs.validate_rows(actual_column, actual_column.weights, predicted_column)
            for score in _call_custom_metric(self.function, actual_column, predicted_column)
        )


@dataclass(frozen=True, slots=True)
class _CustomProbabilityScorer[L]:
    function: Callable[[Column[L], Probabilities[L]], Result[float, str]]

    @catch_resource_errors
    def __call__(self, actual: Labels[L], predicted: Scores[object]) -> Result[float, str]:
        return Result.do(
            score
            for actual_column in parse_labels(actual, "actual")
            for probabilities in _inputs.validate_probabilities(predicted)
            for _ in _inputs.validate_rows(actual_column, actual_column.weights, probabilities)
            # The cast holds because the probabilities come from a model that was fitted to labels of type L.
            for score in _call_custom_metric(self.function, actual_column, cast(Probabilities[L], probabilities))
        )


def of_predictions[L](
    name: str, function: Callable[[Column[L], Column[L]], Result[float, str]], *, higher_is_better: bool
) -> PredictionMetric[L]:
    """Return a custom metric. `function` receives two columns of equal length, and the first carries any weights.

    >>> from returns.result import Success
    >>> bias = of_predictions("bias", lambda a, p: Success(abs(sum(p) - sum(a))), higher_is_better=False)
    >>> bias([1.0, 2.0], [2.0, 3.0])
    <Success: 2.0>
    """
    return PredictionMetric(name, higher_is_better, _CustomPredictionScorer(function))


def of_probabilities[L](
    name: str, function: Callable[[Column[L], Probabilities[L]], Result[float, str]], *, higher_is_better: bool
) -> ProbabilityMetric[L]:
    """Return a custom metric whose `function` receives the actual labels and the predicted probabilities.

    >>> import numpy as np
    >>> from returns.result import Success
    >>> first = of_probabilities("first", lambda a, p: Success(p[0][a[0]]), higher_is_better=True)
    >>> first(["b"], Probabilities(("a", "b"), np.array([[0.25, 0.75]])))
    <Success: 0.75>
    """
    return ProbabilityMetric(name, higher_is_better, _CustomProbabilityScorer(function))
