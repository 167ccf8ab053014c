"""Scoring a predictor on labelled rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real

import numpy as np
from returns.result import Failure, Result, Success

from foldml import _input, table
from foldml._base import checks
from foldml._base.results import catch_resource_errors, collect_results
from foldml._model.classifier import Fitted, Predictor, UserPredictions, run_predictor
from foldml._model.probability import Probabilities
from foldml.metrics import _inputs
from foldml.metrics._classification import CountScorer, accuracy
from foldml.metrics._metric import Metric, PredictionMetric, ProbabilityMetric
from foldml.table import Column, Features, Labels, Table

_MAX_NUMERIC_CLASSES = 20
"""Numeric targets with more distinct values than this may be continuous."""


@catch_resource_errors
def checked[L](metrics: Sequence[Metric[L]]) -> Result[tuple[Metric[L], ...], str]:
    """Validate a list of metrics, so that a mistake is reported before a long fit.

    >>> checked(["accuracy"])
    <Failure: metric is 'accuracy'; expected a Metric, such as metrics.accuracy or metrics.f1("yes").>
    """
    # The alias keeps mypy from narrowing the item type of `metrics`.
    if not _input.is_sequence(candidates := metrics) or len(candidates) == 0:
        return checks.report_invalid_value("metrics", metrics, "a non-empty list, such as [metrics.accuracy]")
    for metric in metrics:
        if not isinstance(metric, PredictionMetric | ProbabilityMetric):
            expected = 'a Metric, such as metrics.accuracy or metrics.f1("yes")'
            return checks.report_invalid_value("metric", metric, expected)
    return Success(tuple(metrics))


@catch_resource_errors
def probabilities_of[L](predictor: Predictor[L], x: Table) -> Result[Probabilities[L], str]:
    """Return the probabilities that `predictor` assigns to `x`, validated because it may be user-defined.

    >>> probabilities_of(lambda x: Success(["a"]), table.of([[1]]).unwrap())
    <Failure: The predictor is a plain function, which has no probabilities; ...>
    """

    if not isinstance(predictor, Fitted):
        return Failure(
            "The predictor is a plain function, which has no probabilities; use a built-in classifier, "
            "or pass probabilities= to of_model."
        )
    return predictor.probabilities(x).bind(
        lambda probabilities: _inputs.validate_probabilities(probabilities).map(lambda _: probabilities)
    )


def _is_classification_metric[L](metric: Metric[L]) -> bool:
    return not isinstance(metric, PredictionMetric) or isinstance(metric.function, CountScorer)


def _is_continuous[L](predictor: Predictor[L], predicted: Column[L], actual: Column[L]) -> bool:
    """Return whether `predicted` is the output of a regressor.

    For a built-in model, the column's representation decides. For a user-defined one, the heuristic uses the type of
    the predictions and the number of distinct targets.
    """
    if not isinstance(predicted, UserPredictions):
        if predicted.levels is not None:
            return False
        if isinstance(predictor, Fitted):
            return predicted.array.dtype.kind == "f"
    if not (len(actual) > _MAX_NUMERIC_CLASSES and isinstance(actual[0], Real) and isinstance(predicted[0], Real)):
        return False
    distinct_count = len(np.unique(actual.array))
    is_mostly_distinct = 2 * distinct_count > len(actual)
    return distinct_count > _MAX_NUMERIC_CLASSES and (isinstance(predicted[0], float) or is_mostly_distinct)


@dataclass
class _LazyPredictions[L]:
    """The predictions for `x`. Labels and probabilities are each computed at most once, when a metric needs them."""

    predictor: Predictor[L]
    x: Table
    actual: Column[L]

    @cached_property
    def labels(self) -> Result[Column[L], str]:
        return run_predictor(self.predictor, self.x)

    @cached_property
    def probabilities(self) -> Result[Probabilities[L], str]:
        return probabilities_of(self.predictor, self.x)

    def _is_regressor(self) -> bool:
        if isinstance(self.predictor, Fitted) and self.predictor.predict_probabilities is not None:
            return False
        return self.labels.map(lambda predicted: _is_continuous(self.predictor, predicted, self.actual)).value_or(False)

    def compute_score(self, metric: Metric[L]) -> Result[float, str]:
        if _is_classification_metric(metric) and self._is_regressor():
            return Failure(
                f"The model predicts continuous numbers as a regressor does, but {metric.name} scores classes; pass "
                "metrics.r2, metrics.rmse or metrics.mae as the metric, or convert numeric class labels to str."
            )
        if isinstance(metric, ProbabilityMetric):
            return self.probabilities.bind(lambda predicted: metric(self.actual, predicted))
        assert isinstance(metric, PredictionMetric)
        return self.labels.bind(lambda predicted: metric(self.actual, predicted))


@catch_resource_errors
def scores[L](
    predictor: Predictor[L], x: Features, t: Labels[L], metrics: Sequence[Metric[L]]
) -> Result[tuple[float, ...], str]:
    """Return the score of `predictor` for each metric. The rows are predicted once.

    >>> from foldml.metrics import mae, rmse
    >>> scores(lambda x: Success([1.0] * len(x)), [[0], [0]], [3.0, -1.0], [mae, rmse])
    <Success: (2.0, 2.0)>
    """

    def compute_scores(rows: Table, actual: Column[L]) -> Result[tuple[float, ...], str]:
        predictions = _LazyPredictions(predictor, rows, actual)
        return _input.require_same_length(rows, actual).bind(
            lambda _: collect_results(map(predictions.compute_score, metrics))
        )

    if not callable(predictor):
        expected = "the function that a classifier returns, unwrapped from its Result"
        return checks.report_invalid_value("predictor", predictor, expected)
    features = _input.require_columns(x, predictor.columns) if isinstance(predictor, Fitted) else table.of(x)
    return checked(metrics).bind(
        lambda _: features.bind(lambda rows: table.column(t).bind(lambda actual: compute_scores(rows, actual)))
    )


@catch_resource_errors
def score[L](predictor: Predictor[L], x: Features, t: Labels[L], metric: Metric[L] = accuracy) -> Result[float, str]:
    """Return the score of the predicted labels or probabilities, whichever `metric` takes.

    >>> score(lambda x: Success(["a"] * len(x)), [[0], [0]], ["a", "b"])
    <Success: 0.5>
    """
    return scores(predictor, x, t, [metric]).map(lambda values: values[0])
