"""Binary classifiers with a fixed or tuned decision threshold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from returns.result import Failure, Result, Success

from foldml import _input, holdout, metrics, prepare, table
from foldml._base import checks
from foldml._base.arrays import Ints
from foldml._base.messages import build_message
from foldml._base.progress import Progress
from foldml._base.results import catch_resource_errors
from foldml._base.text import format_value, format_values
from foldml._model.classifier import Fitted, run_classifier
from foldml._model.probability import Probabilities
from foldml._model.wrapper import WrapperClassifier, get_group_names
from foldml.holdout import Folds, Given, Grouped, Stratified, TimeOrdered
from foldml.metrics import PredictionMetric, ThresholdCurve
from foldml.selection._out_of_fold import out_of_fold_probabilities
from foldml.table import Column, Features, Labels, Row, Table

MAX_THRESHOLD = 1 + 1e-8
"""A threshold that no row reaches must exceed a probability of 1, including its rounding error."""


@dataclass(frozen=True, slots=True)
class Thresholded[M, L]:
    """A binary model that predicts `label` wherever its probability is at least `threshold`."""

    inner: Fitted[M, L]
    label: L
    threshold: float

    def fitted(self) -> Fitted[Thresholded[M, L], L]:
        """Return the predictor of this model. Its probabilities are those of `inner`."""
        return Fitted(self, self.inner.columns, _predict_table, _predict_row, _predict_probabilities)


def _find_label_index[L](classes: tuple[L, ...], label: L) -> Result[int, str]:
    if len(classes) != 2:
        return Failure(
            f"The classes are {format_values(classes)}; expected exactly two classes for a threshold: "
            "label, and one class for all other rows."
        )
    if not checks.contains_label(label, classes):
        return Failure(f"label {format_value(label)} is not a class; expected one of {format_values(classes)}.")
    return Success(classes.index(label))


def _apply_threshold[M, L](model: Thresholded[M, L], probabilities: Probabilities[L]) -> Result[Column[L], str]:
    def select_classes(label_index: int) -> Column[L]:
        is_positive = probabilities.values[:, label_index] >= model.threshold
        # With two classes, this comparison is `label_index` for a positive row and `1 - label_index` otherwise.
        return _input.wrap_column((is_positive == label_index).astype(np.int32), probabilities.classes)

    return _find_label_index(probabilities.classes, model.label).map(select_classes)


def _predict_probabilities[M, L](model: Thresholded[M, L], x: Table) -> Result[Probabilities[L], str]:
    return model.inner.probabilities(x)


def _predict_table[M, L](model: Thresholded[M, L], x: Table) -> Result[Sequence[L], str]:
    return _predict_probabilities(model, x).bind(lambda probabilities: _apply_threshold(model, probabilities))


def _predict_row[M, L](model: Thresholded[M, L], row: Row) -> Result[L, str]:
    return (
        _predict_row_probabilities(model.inner, row)
        .bind(lambda probabilities: _apply_threshold(model, probabilities))
        .map(lambda labels: labels[0])
    )


def _predict_row_probabilities[M, L](fitted: Fitted[M, L], row: Row) -> Result[Probabilities[L], str]:
    # A pipeline's steps transform a record much faster than a table of one row.
    if isinstance(model := fitted.model, prepare.Pipeline):
        transformed = prepare.apply_one(model.preparation, row)
        return transformed.bind(lambda record: _predict_row_probabilities(model.inner, record))
    return fitted.probabilities([row])


@catch_resource_errors
def with_threshold[M, L](fitted: Fitted[M, L], label: L, threshold: float) -> Result[Fitted[Thresholded[M, L], L], str]:
    """Wrap the binary model `fitted`, so that it predicts `label` wherever its probability is at least `threshold`.

    >>> from foldml import logistic
    >>> fitted = logistic.classifier()({"size": [0, 1]}, ["valid", "fraud"]).unwrap()
    >>> with_threshold(fitted, "fraud", 0.01).unwrap().one({"size": 0})
    <Success: fraud>
    """
    return Result.do(
        Thresholded(fitted, label, valid_threshold).fitted()
        for _ in checks.validate_type("fitted", fitted, Fitted)
        for valid_threshold in checks.validate_number("threshold", threshold, 0, MAX_THRESHOLD)
        for empty_probabilities in fitted.probabilities([])
        for _ in _find_label_index(empty_probabilities.classes, label)
    )


def _select_best_threshold(curve: ThresholdCurve, higher_is_better: bool) -> float:
    scores = curve.scores.array if higher_is_better else -curve.scores.array
    tied_thresholds = curve.thresholds.array[scores == scores.max()]
    return float(tied_thresholds[np.abs(tied_thresholds - 0.5).argmin()])


def _parse_training_data[L](
    x: Features, t: Labels[L], folds: Folds | None
) -> Result[tuple[Table, Column[L], Folds], str]:
    """Validate the data, resolve the folds and hide the group columns.

    The rows of weight 0 are removed first, because they must neither add a class nor influence the folds.
    """

    def select_weighted_rows(features: Table, labels: Column[L]) -> Result[tuple[Table, Column[L], Folds | None], str]:
        if (rows := _input.find_weighted_rows(labels.weights)) is None:
            return Success((features, labels, folds))
        return _restrict_folds(folds, features, labels, rows).map(
            lambda restricted: (features.take(rows), labels.take(rows), restricted)
        )

    return Result.do(
        (_input.hide_group_columns(marked), weighted_labels, resolved_folds)
        for features in table.of(x)
        for labels in table.column(t)
        for _ in _input.validate_training_data(features, labels, labels.weights)
        for weighted_features, weighted_labels, restricted_folds in select_weighted_rows(features, labels)
        for marked, resolved_folds in holdout.resolve_folds(weighted_features, restricted_folds, Stratified())
    )


def _restrict_folds[L](folds: Folds | None, x: Table, t: Column[L], rows: Ints) -> Result[Folds | None, str]:
    """Convert fold settings that refer to the rows of `x` into settings for `x.take(rows)`."""
    match folds:
        case Grouped(groups=Column() as groups) if len(groups) == len(x):
            return _input.require_same_index(x, groups, "x", "groups").map(
                lambda _: replace(folds, groups=groups.take(rows))
            )
        case TimeOrdered(times=Column() as times) if len(times) == len(x):
            return _input.require_same_index(x, times, "x", "times").map(
                lambda _: replace(folds, times=times.take(rows))
            )
        case Given():
            new_indices = np.full(len(x), -1)
            new_indices[rows] = np.arange(len(rows))

            def reindex_rows(old_indices: Ints) -> Ints:
                indices: Ints = new_indices[old_indices]
                return indices[indices >= 0]

            return holdout.folds(x, t, folds).map(
                lambda valid_folds: Given([(reindex_rows(fold.train), reindex_rows(fold.test)) for fold in valid_folds])
            )
        case _:
            return Success(folds)


@dataclass(frozen=True, slots=True)
class _TunedThresholdClassifier[M, L](WrapperClassifier):
    classifier: Callable[[Table, Column[L]], Result[Fitted[M, L], str]]
    label: L
    metric: PredictionMetric[L]
    folds: Folds | None
    progress: Progress | None = field(compare=False, repr=False)

    def get_group_names(self) -> tuple[str, ...]:
        groups = self.folds.groups if isinstance(self.folds, Grouped) else None
        return (*([groups] if isinstance(groups, str) else []), *get_group_names(self.classifier))

    @catch_resource_errors
    def __call__(self, x: Features, t: Labels[L]) -> Result[Fitted[Thresholded[M, L], L], str]:
        return Result.do(
            Thresholded(fitted, self.label, _select_best_threshold(curve, self.metric.higher_is_better)).fitted()
            for _ in checks.validate_type("metric", self.metric, PredictionMetric)
            for features, labels, folds in _parse_training_data(x, t, self.folds)
            for _, encoded_labels in _input.parse_classification_data(features, labels)
            for _ in _find_label_index(encoded_labels.classes, self.label)
            for held_out in out_of_fold_probabilities(
                self.classifier, features, labels, folds=folds, progress=self.progress
            )
            for curve in metrics.threshold_curve(held_out.actual, held_out.predicted, self.label, self.metric).alt(
                lambda message: build_message(t"Tuning the threshold on the test rows of its folds failed. {message}")
            )
            for fitted in run_classifier(self.classifier, features, labels)
        )


def tuned_threshold[M, L](
    classifier: Callable[[Table, Column[L]], Result[Fitted[M, L], str]],
    label: L,
    metric: PredictionMetric[L] | None = None,
    *,
    folds: Folds | None = None,
    progress: Progress | None = None,
) -> Callable[[Features, Labels[L]], Result[Fitted[Thresholded[M, L], L], str]]:
    """Return a binary classifier that tunes its threshold on out-of-fold probabilities, then refits on all rows.

    `metric` defaults to the F1 score of `label`. Of tied thresholds, the one nearest to 0.5 wins. The default `folds`
    follow the groups or times of the holdout or fold that the rows come from, or else are `Stratified()`.

    >>> from foldml import logistic
    >>> tuned = tuned_threshold(logistic.classifier(), "fraud")
    >>> fitted = tuned({"size": range(30)}, ["valid"] * 25 + ["fraud"] * 5).unwrap()
    >>> fitted.model.threshold < 0.5, fitted.one({"size": 26})
    (True, <Success: fraud>)
    """
    return _TunedThresholdClassifier(
        classifier, label, metrics.f1(label) if metric is None else metric, folds, progress
    )
