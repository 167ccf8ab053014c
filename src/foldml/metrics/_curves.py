"""Curves that evaluate one label at each decision threshold on its score."""

from dataclasses import dataclass

import numpy as np
from returns.result import Failure, Result, Success

from foldml import _input
from foldml._base import checks
from foldml._base.arrays import Floats
from foldml._base.messages import build_message
from foldml._base.results import catch_resource_errors
from foldml._base.text import format_value, format_values
from foldml.metrics._classification import ClassCounts, CountScorer
from foldml.metrics._inputs import find_weighted_classes
from foldml.metrics._metric import PredictionMetric, Scores
from foldml.metrics._ranking import Ranking, parse_label_scores, rank_predictions, rank_scores
from foldml.table import Column, Labels

_MAX_CUSTOM_METRIC_THRESHOLDS = 256
"""A custom metric needs one pass over the rows for each threshold."""


@dataclass(frozen=True, slots=True)
class RocCurve:
    """Points from (0, 0) to (1, 1). A row is positive if its score is at least the threshold; the first is infinite."""

    false_positive_rates: Column[float]
    true_positive_rates: Column[float]
    thresholds: Column[float]


@dataclass(frozen=True, slots=True)
class PrecisionRecallCurve:
    """One point for each distinct score, in descending order of score."""

    precisions: Column[float]
    recalls: Column[float]
    thresholds: Column[float]


@dataclass(frozen=True, slots=True)
class ThresholdCurve:
    """A metric's score at each threshold where it is defined, in descending order of threshold."""

    thresholds: Column[float]
    scores: Column[float]


@catch_resource_errors
def roc_curve[L](actual: Labels[L], predicted: Scores[L], label: L) -> Result[RocCurve, str]:
    """Return the false and true positive rates of `label`, with each distinct score as the threshold.

    >>> roc_curve([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8], 1).unwrap().true_positive_rates
    Column([0.0, 0.5, 0.5, 1.0, 1.0])
    """
    return rank_predictions(actual, predicted, label).map(
        lambda ranking: RocCurve(
            _input.wrap_column(np.append(0.0, ranking.false_positives / ranking.false_positives[-1])),
            _input.wrap_column(np.append(0.0, ranking.recalls)),
            _input.wrap_column(np.append(np.inf, ranking.scores)),
        )
    )


@catch_resource_errors
def precision_recall_curve[L](actual: Labels[L], predicted: Scores[L], label: L) -> Result[PrecisionRecallCurve, str]:
    """Return the precision and recall of `label`, with each distinct score as the threshold.

    >>> precision_recall_curve([0, 1], [0.1, 0.8], 1).unwrap().precisions
    Column([1.0, 0.5])
    """
    return rank_predictions(actual, predicted, label).map(
        lambda ranking: PrecisionRecallCurve(
            _input.wrap_column(ranking.precisions),
            _input.wrap_column(ranking.recalls),
            _input.wrap_column(ranking.scores),
        )
    )


@catch_resource_errors
def threshold_curve[L](
    actual: Labels[L], predicted: Scores[L], label: L, metric: PredictionMetric[L]
) -> Result[ThresholdCurve, str]:
    """Evaluate `metric` on two classes, with `label` predicted wherever its score is at least the threshold.

    The thresholds are the midpoints of adjacent scores. The first predicts `label` for no row, and the last for all.

    >>> from foldml.metrics import accuracy
    >>> curve = threshold_curve(["no", "yes"], [0.25, 0.5], "yes", accuracy).unwrap()
    >>> curve.thresholds, curve.scores
    (Column([1.0, 0.375, 0.0]), Column([0.5, 1.0, 0.5]))
    """

    def evaluate_thresholds(scores: Floats, ranking: Ranking, classes: tuple[L, L]) -> Result[ThresholdCurve, str]:
        thresholds = _compute_thresholds(ranking.scores)
        if isinstance(metric.function, CountScorer):
            metric_scores = metric.function.score_counts(_count_by_threshold(ranking, classes))
            return metric_scores.map(lambda values: _build_threshold_curve(thresholds, values))
        indices = np.unique(np.linspace(0, len(thresholds) - 1, _MAX_CUSTOM_METRIC_THRESHOLDS).astype(np.intp))
        sampled = thresholds[indices]
        results = [
            metric(actual, _input.wrap_column((scores < threshold).astype(np.int32), classes)) for threshold in sampled
        ]
        curve = _build_threshold_curve(sampled, np.array([result.value_or(np.nan) for result in results]))
        # A metric that fails at every threshold is reported with its first failure.
        return Success(curve) if curve.scores else results[0].map(lambda _: curve)

    return Result.do(
        curve
        for _ in checks.validate_type("metric", metric, PredictionMetric).alt(
            lambda message: build_message(t"A threshold changes only the predicted labels, but {message}")
        )
        for labels, scores in parse_label_scores(actual, predicted, label)
        for ranking in rank_scores(labels, scores, label)
        for negative_label in _find_negative_label(labels, label)
        for curve in evaluate_thresholds(scores, ranking, (label, negative_label))
    )


def _find_negative_label[L](actual: _input.EncodedLabels[L], label: L) -> Result[L, str]:
    if len(classes := find_weighted_classes(actual)) == 2:
        return Success(classes[1 - classes.index(label)])
    return Failure(
        f"actual has the classes {format_values(classes)}; expected two classes for a threshold, "
        f"so merge all classes other than {format_value(label)}."
    )


def _compute_thresholds(descending_scores: Floats) -> Floats:
    higher, lower = descending_scores[:-1], descending_scores[1:]
    # The midpoint of two adjacent floats can round to the lower one.
    midpoints = np.maximum((higher + lower) / 2, np.nextafter(lower, np.inf))
    first, last = max(1.0, np.nextafter(descending_scores[0], np.inf)), min(0.0, descending_scores[-1])
    return np.concatenate(([first], midpoints, [last]))


def _count_by_threshold(ranking: Ranking, classes: tuple[object, object]) -> ClassCounts:
    """Return counts as `[threshold, class]`, where class 0 is the positive class."""
    true_positives, false_positives = np.append(0.0, ranking.true_positives), np.append(0.0, ranking.false_positives)
    false_negatives, true_negatives = true_positives[-1] - true_positives, false_positives[-1] - false_positives
    correct = np.array([true_positives, true_negatives]).T
    predicted = np.array([true_positives + false_positives, false_negatives + true_negatives]).T
    return ClassCounts(
        correct, np.broadcast_to([true_positives[-1], false_positives[-1]], correct.shape), predicted, classes
    )


def _build_threshold_curve(thresholds: Floats, scores: Floats) -> ThresholdCurve:
    is_defined = ~np.isnan(scores)
    return ThresholdCurve(_input.wrap_column(thresholds[is_defined]), _input.wrap_column(scores[is_defined]))
