"""Cumulative counts of the rows in descending order of one label's score, from which every curve is computed."""

from typing import NamedTuple

import numpy as np
from returns.result import Failure, Result, Success

from foldml import _input
from foldml._base.arrays import Bools, Floats
from foldml._base.text import format_value
from foldml._model.probability import Probabilities
from foldml.metrics import _inputs
from foldml.metrics._metric import Scores
from foldml.table import Labels


class Ranking(NamedTuple):
    """The distinct scores in descending order, and the weighted counts with each score as the threshold."""

    scores: Floats
    true_positives: Floats
    false_positives: Floats

    @property
    def precisions(self) -> Floats:
        return self.true_positives / (self.true_positives + self.false_positives)

    @property
    def recalls(self) -> Floats:
        return self.true_positives / float(self.true_positives[-1])


def rank_predictions[L](actual: Labels[object], predicted: Scores[L], label: object) -> Result[Ranking, str]:
    return parse_label_scores(actual, predicted, label).bind(lambda arguments: rank_scores(*arguments, label))


def parse_label_scores[Actual, L](
    actual: Labels[Actual], predicted: Scores[L], label: object
) -> Result[tuple[_input.EncodedLabels[Actual], Floats], str]:
    """Return the encoded `actual`, and each row's score for `label`."""
    return Result.do(
        (labels, scores)
        for labels in _input.encode_labels(actual, name="actual")
        for scores in _select_scores(predicted, label, labels.classes)
        for _ in _inputs.validate_rows(labels.codes, labels.weights, scores)
        for _ in _inputs.require_same_rows(actual, predicted)
    )


def _select_scores[L](predicted: Scores[L], label: object, actual_classes: tuple[object, ...]) -> Result[Floats, str]:
    if not isinstance(predicted, Probabilities):
        return _input.parse_finite_numbers("predicted", predicted)
    return Result.do(
        np.ascontiguousarray(probabilities.values[:, index], np.float64)
        for probabilities in _inputs.validate_probabilities(predicted)
        for _ in _inputs.validate_comparable_classes(actual_classes or probabilities.classes, probabilities.classes)
        for index in _inputs.find_class_index(label, probabilities.classes)
    )


def rank_scores[L](actual: _input.EncodedLabels[L], scores: Floats, label: object) -> Result[Ranking, str]:
    def require_both_classes(ranking: Ranking) -> Result[Ranking, str]:
        if ranking.true_positives[-1] > 0 and ranking.false_positives[-1] > 0:
            return Success(ranking)
        return Failure(
            f"{'No' if ranking.true_positives[-1] == 0 else 'Every'} row has the label {format_value(label)}, so a "
            "ranking metric is undefined; expected rows with and without it, as in a stratified split."
        )

    return _inputs.find_class_index(label, actual.classes).bind(
        lambda index: require_both_classes(_accumulate_counts(scores, actual.codes == index, actual.weights))
    )


def _accumulate_counts(scores: Floats, is_positive: Bools, weights: Floats | None) -> Ranking:
    order = np.argsort(scores)[::-1]
    if weights is not None:
        weights = weights[order]
        if (rows := _input.find_weighted_rows(weights)) is not None:
            order, weights = order[rows], weights[rows]
    scores, is_positive = scores[order], is_positive[order]
    run_ends = np.flatnonzero(np.append(scores[1:] != scores[:-1], True))
    if weights is None:
        true_positives = np.cumsum(is_positive)[run_ends].astype(np.float64)
        return Ranking(scores[run_ends], true_positives, run_ends + 1 - true_positives)
    true_positives, false_positives = np.cumsum(weights * is_positive), np.cumsum(weights * ~is_positive)
    return Ranking(scores[run_ends], true_positives[run_ends], false_positives[run_ends])
