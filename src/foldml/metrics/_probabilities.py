"""Metrics of predicted probabilities."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from returns.result import Result

from foldml import _input
from foldml._base.results import catch_resource_errors, collect_results
from foldml._model.probability import Probabilities
from foldml.metrics import _inputs
from foldml.metrics._metric import ProbabilityMetric, Scores, format_metric_name
from foldml.metrics._ranking import Ranking, rank_predictions, rank_scores
from foldml.table import Labels

_MIN_PROBABILITY = 2.0**-52


def _parse_arguments(
    actual: Labels[object], predicted: Scores[object]
) -> Result[tuple[_input.EncodedLabels[object], Probabilities[object]], str]:
    return Result.do(
        (labels, probabilities)
        for labels in _input.encode_labels(actual, name="actual")
        for probabilities in _inputs.validate_probabilities(predicted)
        for _ in _inputs.validate_rows(labels.codes, labels.weights, probabilities)
        for _ in _inputs.validate_comparable_classes(labels.classes, probabilities.classes)
    )


def _compute_log_loss(actual: Labels[object], predicted: Scores[object]) -> Result[float, str]:
    def average_losses(labels: _input.EncodedLabels[object], probabilities: Probabilities[object]) -> float:
        columns = _inputs.find_class_indices(labels.classes, probabilities.classes).take(labels.codes)
        likelihoods = np.where(columns < 0, 0.0, probabilities.values[np.arange(len(columns)), columns])
        # Negation would return -0.0 for perfect predictions.
        return 0.0 - float(np.average(np.log(likelihoods.clip(_MIN_PROBABILITY, 1)), weights=labels.weights))

    return _parse_arguments(actual, predicted).map(lambda arguments: average_losses(*arguments))


def _compute_roc_auc(ranking: Ranking) -> float:
    """Integrate the ROC curve with the trapezoidal rule."""
    recalls, widths = ranking.recalls, np.diff(ranking.false_positives, prepend=0.0)
    return float((widths * (recalls + np.append(0.0, recalls[:-1]))).sum() / (2 * widths.sum()))


def _compute_average_precision(ranking: Ranking) -> float:
    increments = np.diff(ranking.true_positives, prepend=0.0)
    return float((increments * ranking.precisions).sum() / increments.sum())


def _compute_macro_roc_auc(actual: Labels[object], predicted: Scores[object]) -> Result[float, str]:
    def average_areas(labels: _input.EncodedLabels[object], probabilities: Probabilities[object]) -> Result[float, str]:
        def compute_area(label: object) -> Result[float, str]:
            scores = probabilities.of(label).map(lambda column: column.array).value_or(np.zeros(len(probabilities)))
            return rank_scores(labels, scores, label).map(_compute_roc_auc)

        return collect_results(map(compute_area, _inputs.find_weighted_classes(labels))).map(fmean)

    return _parse_arguments(actual, predicted).bind(lambda arguments: average_areas(*arguments))


@dataclass(frozen=True, slots=True)
class _RankingScorer:
    formula: Callable[[Ranking], float]
    label: object

    @catch_resource_errors
    def __call__(self, actual: Labels[object], predicted: Scores[object]) -> Result[float, str]:
        return rank_predictions(actual, predicted, self.label).map(self.formula)


log_loss: ProbabilityMetric[object] = ProbabilityMetric("log_loss", False, _compute_log_loss)
"""The mean of −log p, where p is the probability of the actual class, clipped to at least 2⁻⁵²."""
macro_roc_auc: ProbabilityMetric[object] = ProbabilityMetric("macro_roc_auc", True, _compute_macro_roc_auc)
"""The mean one-vs-rest `roc_auc` of the classes that occur in `actual`."""


def roc_auc[L](label: L) -> ProbabilityMetric[L]:
    """Return the metric that is the area under the ROC curve of `label`.

    This is the probability that a row with `label` has a higher score than a row without it. A tie counts as one half.

    >>> roc_auc(1)([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    <Success: 0.75>
    """
    return ProbabilityMetric(format_metric_name("roc_auc", label), True, _RankingScorer(_compute_roc_auc, label))


def average_precision[L](label: L) -> ProbabilityMetric[L]:
    """Return the metric that is the mean precision, with the score of each row that has `label` as the threshold.

    >>> average_precision(1)([1, 0, 0, 1], [0.1, 0.4, 0.35, 0.8])
    <Success: 0.75>
    """
    scorer = _RankingScorer(_compute_average_precision, label)
    return ProbabilityMetric(format_metric_name("average_precision", label), True, scorer)
