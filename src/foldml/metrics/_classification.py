"""Metrics of predicted labels. Each is a formula over class counts, so one pass can score every threshold."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from returns.result import Failure, Result, Success

from foldml import limits
from foldml._base import checks
from foldml._base.arrays import Floats, freeze_array
from foldml._base.results import catch_resource_errors
from foldml._base.text import format_values
from foldml.metrics import _inputs, _kernels
from foldml.metrics._metric import PredictionMetric, format_metric_name
from foldml.table import Labels


class ClassCounts(NamedTuple):
    """Weighted row counts, with the classes on the last axis."""

    true_positives: Floats
    actual: Floats
    predicted: Floats
    classes: tuple[object, ...]


@dataclass(frozen=True, slots=True)
class CountScorer:
    """A metric's function, defined by a `formula` of class counts that returns NaN where the metric is undefined."""

    formula: Callable[[ClassCounts], Result[Floats, str]]

    def score_counts(self, counts: ClassCounts) -> Result[Floats, str]:
        """Return one score for each index of the leading axes of `counts`."""
        with np.errstate(invalid="ignore"):
            return self.formula(counts)

    @catch_resource_errors
    def __call__(self, actual: Labels[object], predicted: Labels[object]) -> Result[float, str]:
        def require_defined_score(counts: ClassCounts) -> Result[float, str]:
            return self.score_counts(counts).bind(
                lambda score: _report_undefined_score(counts) if np.isnan(score) else Success(float(score))
            )

        return _inputs.align_labels(actual, predicted).map(_count_by_class).bind(require_defined_score)


def _count_by_class(labels: _inputs.AlignedLabels[object]) -> ClassCounts:
    weights = np.empty(0) if labels.weights is None else np.ascontiguousarray(labels.weights)
    false_negatives, true_positives, predicted = _kernels.count_outcomes(
        freeze_array(labels.actual), freeze_array(labels.predicted), freeze_array(weights), len(labels.classes)
    )
    actual = false_negatives + true_positives
    present = np.flatnonzero(actual + predicted)
    classes = tuple(labels.classes[code] for code in present.tolist())
    return ClassCounts(true_positives[present], actual[present], predicted[present], classes)


def _report_undefined_score(counts: ClassCounts) -> Result[float, str]:
    causes = [
        f"{cause} {format_values([counts.classes[code] for code in np.flatnonzero(totals == 0)])}, "
        f"so its {rate_name} is undefined"
        for totals, cause, rate_name in (
            (counts.predicted, "no row is predicted as", "precision"),
            (counts.actual, "no row has the actual label", "recall"),
        )
        if not totals.all()
    ]
    return Failure(f"The metric divides by zero: {' and '.join(causes)}; use F1, which is defined, or score more rows.")


def _compute_precisions(counts: ClassCounts) -> Floats:
    return counts.true_positives / counts.predicted


def _compute_recalls(counts: ClassCounts) -> Floats:
    return counts.true_positives / counts.actual


def _compute_f1_scores(counts: ClassCounts) -> Floats:
    return 2 * counts.true_positives / (counts.actual + counts.predicted)


def _compute_accuracy(counts: ClassCounts) -> Result[Floats, str]:
    return Success(counts.true_positives.sum(axis=-1) / counts.actual.sum(axis=-1))


def _compute_balanced_accuracy(counts: ClassCounts) -> Result[Floats, str]:
    return Success(_compute_recalls(counts).mean(axis=-1, where=counts.actual > 0))


@dataclass(frozen=True, slots=True)
class _LabelRate:
    compute_rates: Callable[[ClassCounts], Floats]
    label: object

    @catch_resource_errors
    def __call__(self, counts: ClassCounts) -> Result[Floats, str]:
        class_index = _inputs.find_class_index(self.label, counts.classes)
        return class_index.map(lambda index: self.compute_rates(counts)[..., index])


@dataclass(frozen=True, slots=True)
class _MacroAverage:
    compute_rates: Callable[[ClassCounts], Floats]

    @catch_resource_errors
    def __call__(self, counts: ClassCounts) -> Result[Floats, str]:
        return Success(self.compute_rates(counts).mean(axis=-1))


@dataclass(frozen=True, slots=True)
class _MeanCost:
    label: object
    false_positive: float
    false_negative: float

    @catch_resource_errors
    def __call__(self, counts: ClassCounts) -> Result[Floats, str]:
        total_weight = counts.actual.sum(axis=-1)
        return Result.do(
            false_positive * ((counts.predicted - counts.true_positives)[..., index] / total_weight)
            + false_negative * ((counts.actual - counts.true_positives)[..., index] / total_weight)
            for false_positive in checks.validate_number("false_positive", self.false_positive, 0, limits.TARGET_SIZE)
            for false_negative in checks.validate_number("false_negative", self.false_negative, 0, limits.TARGET_SIZE)
            for index in _inputs.find_class_index(self.label, counts.classes)
        )


accuracy: PredictionMetric[object] = PredictionMetric("accuracy", True, CountScorer(_compute_accuracy))
"""The fraction of rows that are predicted correctly."""
balanced_accuracy: PredictionMetric[object] = PredictionMetric(
    "balanced_accuracy", True, CountScorer(_compute_balanced_accuracy)
)
"""The mean recall of the classes that occur in `actual`."""
macro_precision: PredictionMetric[object] = PredictionMetric(
    "macro_precision", True, CountScorer(_MacroAverage(_compute_precisions))
)
"""The mean precision of the classes that occur in `actual` or `predicted`."""
macro_recall: PredictionMetric[object] = PredictionMetric(
    "macro_recall", True, CountScorer(_MacroAverage(_compute_recalls))
)
"""The mean recall of the classes that occur in `actual` or `predicted`."""
macro_f1: PredictionMetric[object] = PredictionMetric("macro_f1", True, CountScorer(_MacroAverage(_compute_f1_scores)))
"""The mean F1 score of the classes that occur in `actual` or `predicted`."""


def precision[L](label: L) -> PredictionMetric[L]:
    """Return the metric TP / (TP + FP): the fraction of the rows predicted as `label` that actually have it.

    >>> precision("spam")(["spam", "ham"], ["spam", "spam"])
    <Success: 0.5>
    """
    scorer = CountScorer(_LabelRate(_compute_precisions, label))
    return PredictionMetric(format_metric_name("precision", label), True, scorer)


def recall[L](label: L) -> PredictionMetric[L]:
    """Return the metric TP / (TP + FN): the fraction of the rows with `label` that are predicted as it.

    >>> recall("spam")(["spam", "ham"], ["spam", "spam"])
    <Success: 1.0>
    """
    scorer = CountScorer(_LabelRate(_compute_recalls, label))
    return PredictionMetric(format_metric_name("recall", label), True, scorer)


def f1[L](label: L) -> PredictionMetric[L]:
    """Return the metric that is the harmonic mean of the precision and recall of `label`, or 0 with no true positive.

    >>> f1("spam")(["spam", "ham", "ham"], ["spam", "spam", "spam"])
    <Success: 0.5>
    """
    scorer = CountScorer(_LabelRate(_compute_f1_scores, label))
    return PredictionMetric(format_metric_name("f1", label), True, scorer)


def cost[L](label: L, *, false_positive: float, false_negative: float) -> PredictionMetric[L]:
    """Return the metric that is the mean cost per row, given the cost of each type of error for `label`.

    >>> cost("fraud", false_positive=1, false_negative=9)(["fraud", "fine"], ["fine", "fraud"])
    <Success: 5.0>
    """
    scorer = CountScorer(_MeanCost(label, false_positive, false_negative))
    return PredictionMetric(format_metric_name("cost", label), False, scorer)
