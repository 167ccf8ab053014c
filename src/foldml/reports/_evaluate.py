"""The report of a fitted model's scores on labeled rows."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial

import numpy as np
from returns.result import Failure, Result, Success

from foldml import Fitted, Probabilities, _input, metrics, table
from foldml._base.arrays import Floats
from foldml._base.messages import Parameter, build_message
from foldml._base.results import catch_resource_errors, require
from foldml._base.text import format_count, format_number, format_printable, format_score, format_values
from foldml._input import wrap_column
from foldml.reports._duplicates import count_duplicate_rows
from foldml.reports._inspection import get_class_names, unseen_categories, validate_fitted
from foldml.reports._predict import build_text_column, predict_class_names
from foldml.reports._problem import TrainingRows, attach_weights, drop_unlabeled_rows
from foldml.reports._report import Block, Grid, Report, truncate_grid
from foldml.table import Column, Features, Table

type _Scores = dict[str, Result[float, str]]

_MAX_CLASS_ROWS = 30
_MAX_CONFUSION_CLASSES = 12


@dataclass(frozen=True, slots=True)
class ClassScores:
    """The scores of one class. An undefined score, such as the precision of a class never predicted, is `None`."""

    label: str
    rows: float
    precision: float | None
    recall: float | None
    f1: float | None


@dataclass(frozen=True, slots=True)
class ClassOutcome:
    """The actual classes, and a classifier's confusion matrix, per-class scores and probabilities."""

    actual: Column[str]
    confusion: metrics.ConfusionMatrix[str]
    by_class: tuple[ClassScores, ...]
    probabilities: Probabilities[str] | None


@dataclass(frozen=True, slots=True)
class NumberOutcome:
    """The actual values and a regressor's predictions."""

    actual: Column[float]
    predicted: Column[float]


@dataclass(frozen=True, slots=True, repr=False)
class Evaluation(Report):
    """Scores by metric name. A metric that is undefined on the rows has a note instead of a score."""

    scores: Mapping[str, float]
    outcome: ClassOutcome | NumberOutcome
    baseline: Mapping[str, float] = field(default=frozendict(), kw_only=True)
    """The scores of predicting the mean, or the most frequent class with the class frequencies as probabilities.

    These statistics come from the training rows if those are known, and otherwise from the evaluated rows.
    """
    duplicate_rows: int | None = field(default=None, kw_only=True)
    """The number of rows that equal a training row in every feature and the target, if the training rows are known."""

    def _build_blocks(self) -> Sequence[Block]:
        return build_score_blocks(self, f"Scores on {format_count(len(self.outcome.actual), 'row')}:")

    def _build_dict(self) -> dict[str, object]:
        fields: dict[str, object] = {
            "rows": len(self.outcome.actual),
            "scores": dict(self.scores),
            "baseline": dict(self.baseline),
            "duplicate_rows": self.duplicate_rows,
        }
        if isinstance(self.outcome, NumberOutcome):
            return fields
        confusion = self.outcome.confusion
        return fields | {
            "by_class": list(map(asdict, self.outcome.by_class)),
            "confusion": {"classes": confusion.classes, "counts": confusion.counts.tolist()},
        }


def build_score_blocks(evaluation: Evaluation, caption: str) -> list[Block]:
    baseline_cells = {name: format_score(score) for name, score in evaluation.baseline.items()}
    score_rows = [
        [name, format_score(score), baseline_cells.get(name, "-")] for name, score in evaluation.scores.items()
    ]
    blocks: list[Block] = [
        Grid(["metric", "score", "baseline"], score_rows, caption),
        _format_score_context(evaluation),
    ]
    if isinstance(outcome := evaluation.outcome, NumberOutcome):
        return blocks
    class_grid = Grid(["class", "rows", "precision", "recall", "f1"], list(map(_format_class_scores, outcome.by_class)))
    blocks.append(truncate_grid(class_grid, _MAX_CLASS_ROWS))
    classes, counts = outcome.confusion.classes, outcome.confusion.counts
    if len(classes) > _MAX_CONFUSION_CLASSES:
        return blocks
    matrix = [[label, *map(_format_weighted_count, row)] for label, row in zip(classes, counts.tolist(), strict=True)]
    return [*blocks, Grid(["actual \\ predicted", *classes], matrix)]


def _format_score_context(evaluation: Evaluation) -> list[str]:
    is_regression = isinstance(evaluation.outcome, NumberOutcome)
    statistic = "the mean" if is_regression else "the most frequent class, and the class frequencies,"
    if (count := evaluation.duplicate_rows) is None:
        return [f"Baseline: {statistic} of the scored rows"]
    row_count = len(evaluation.outcome.actual)
    return [
        f"Baseline: {statistic} of the training rows",
        f"Duplicates of a training row, in features and target: {count:,} of {format_count(row_count, 'scored row')}"
        + (f" ({100 * count / row_count:.3g}%)" if count else ""),
    ]


def _format_class_scores(scores: ClassScores) -> list[str]:
    cells = ("-" if score is None else format_score(score) for score in (scores.precision, scores.recall, scores.f1))
    return [scores.label, _format_weighted_count(scores.rows), *cells]


def _format_weighted_count(count: float) -> str:
    return format_number(round(float(count), 2))


@catch_resource_errors
def evaluate[L](
    fitted: Fitted[object, L],
    data: Features,
    target: str,
    *,
    weights: str | None = None,
    training_data: Features | None = None,
) -> Result[Evaluation, str]:
    """Score a built-in model with the standard metrics. A classifier also gets class scores and a confusion matrix.

    A model stores no training rows. With them as `training_data`, the baseline is fitted on them, and the rows of
    `data` that duplicate one are counted.

    >>> from foldml import tree
    >>> fitted = tree.classifier()({"size": [1, 2]}, ["small", "large"]).unwrap()
    >>> evaluate(fitted, {"size": [0, 1, 3], "kind": ["small", "large", "large"]}, "kind").unwrap().scores["accuracy"]
    0.666...
    """

    def evaluate_rows[T](
        read_target: Callable[[Table], Result[Column[T], str]],
        score_rows: Callable[[Table, Column[T], TrainingRows[T] | None], Result[Evaluation, str]],
    ) -> Result[Evaluation, str]:
        def read_training_rows(features: Features) -> Result[TrainingRows[T], str]:
            return Result.do(
                TrainingRows(rows, weighted)
                for rows, _ in drop_unlabeled_rows(features, target)
                for _ in _input.require_columns(rows, fitted.columns)
                for t in read_target(rows)
                for weighted in attach_weights(rows, t, weights)
            ).alt(lambda message: build_message(t"In {Parameter('training_data')}: {message}"))

        return Result.do(
            replace(report, notes=(*row_notes, *category_notes, *report.notes))
            for rows, row_notes in drop_unlabeled_rows(data, target)
            for category_notes in unseen_categories(fitted, rows)
            for t in read_target(rows)
            for actual in attach_weights(rows, t, weights)
            for training in (Success(None) if training_data is None else read_training_rows(training_data))
            for report in score_rows(rows, actual, training)
        )

    def evaluate_model(classes: tuple[str, ...] | None) -> Result[Evaluation, str]:
        if classes is None:
            return evaluate_rows(
                lambda rows: table.targets(rows, target).map(lambda split: split[1]),
                partial(evaluate_regressor, fitted),
            )
        return evaluate_rows(
            lambda rows: table.labels(rows, target).map(lambda split: _match_labels_to_classes(split[1], classes)),
            partial(evaluate_classifier, fitted),
        )

    return validate_fitted(fitted).bind(lambda _: evaluate_model(get_class_names(fitted)))


def _match_labels_to_classes(labels: Column[str], classes: Sequence[str]) -> Column[str]:
    """Rename each label to the only class with an equal value, such as `1.0` to `1` or `TRUE` to `True`."""
    class_values = list(map(_parse_label_value, classes))
    value_counts, class_set = Counter(class_values), set(classes)
    class_by_value = {
        value: name for name, value in zip(classes, class_values, strict=True) if value_counts[value] == 1
    }
    names = [
        label if label in class_set else class_by_value.get(_parse_label_value(label), label)
        for label in labels.levels or ()
    ]
    return build_text_column(labels.array, names)


def _parse_label_value(label: str) -> float | str:
    number = _input.parse_number(label)
    # Distinct identifiers that are too long for float64 could round to the same number.
    return label if number is None or abs(number) >= _input.MAX_EXACT_INTEGER else number


def _build_label_notes(actual: Column[str], classes: Sequence[str]) -> list[str]:
    levels = actual.levels or ()
    unknown_labels = sorted({levels[code] for code in np.unique(actual.array).tolist()}.difference(classes))
    return [f"The model never learned the class {format_values(unknown_labels)}."] if unknown_labels else []


def _build_evaluation(
    results: _Scores,
    baseline: _Scores,
    outcome: ClassOutcome | NumberOutcome,
    duplicate_rows: int | None,
    label_notes: Sequence[str] = (),
) -> Evaluation:
    scores, notes = _select_defined_scores(results), list(label_notes)
    if undefined_names := [format_printable(name) for name in results if name not in scores]:
        notes.append(f"Undefined on these rows: {', '.join(undefined_names)}.")
    if duplicate_rows is None:
        parameter = Parameter("training_data")
        notes.append(
            build_message(
                t"Not checked for training rows, which would inflate the scores; pass {parameter} to count them."
            )
        )
    return Evaluation(
        scores, outcome, baseline=_select_defined_scores(baseline), duplicate_rows=duplicate_rows, notes=tuple(notes)
    )


def _select_defined_scores(results: _Scores) -> dict[str, float]:
    return {name: result.unwrap() for name, result in results.items() if not isinstance(result, Failure)}


def _count_duplicates[T](
    names: Sequence[str], x: Table, actual: Column[T], training: TrainingRows[T] | None
) -> Result[int | None, str]:
    return Success(None) if training is None else count_duplicate_rows(names, x, actual, training.x, training.t)


def evaluate_regressor[L](
    fitted: Fitted[object, L], x: Table, actual: Column[float], training: TrainingRows[float] | None
) -> Result[Evaluation, str]:
    def compute_scores(predicted: Column[float]) -> _Scores:
        return {metric.name: metric(actual, predicted) for metric in (metrics.r2, metrics.rmse, metrics.mae)}

    def wrap_numbers(predicted: Column[L]) -> Column[float]:
        return wrap_column(predicted.to_numpy())

    def score_baseline(t: Column[float]) -> _Scores:
        mean = _normalize_weights(t) @ t.array
        scores = compute_scores(wrap_column(np.full(len(actual), mean)))
        # The R² of the rows' own mean is 0 by definition, so any other value is rounding error.
        return scores | {"r2": scores["r2"].map(lambda _: 0.0)} if t is actual else scores

    reference = actual if training is None else training.t
    return Result.do(
        _build_evaluation(
            compute_scores(predicted), score_baseline(reference), NumberOutcome(actual, predicted), duplicate_rows
        )
        for predicted in fitted(x).map(wrap_numbers)
        for _ in _validate_total_weight(reference)
        for duplicate_rows in _count_duplicates(fitted.columns, x, actual, training)
    )


def evaluate_classifier[L](
    fitted: Fitted[object, L], x: Table, actual: Column[str], training: TrainingRows[str] | None
) -> Result[Evaluation, str]:
    def compute_scores(predicted: Column[str], probabilities: Probabilities[str] | None) -> _Scores:
        label_metrics = (metrics.accuracy, metrics.balanced_accuracy, metrics.macro_f1)
        results = {metric.name: metric(actual, predicted) for metric in label_metrics}
        if probabilities is not None:
            results[auc_name] = metrics.macro_roc_auc(actual, probabilities)
            results[metrics.log_loss.name] = metrics.log_loss(actual, probabilities)
        return results

    def score_baseline(t: Column[str], has_probabilities: bool) -> _Scores:
        levels = t.levels or ()
        frequencies = np.bincount(t.array, _normalize_weights(t), len(levels))
        predicted: Column[str] = wrap_column(np.full(len(actual), frequencies.argmax(), np.int32), levels)
        probabilities = Probabilities(levels, np.tile(frequencies.clip(0, 1), (len(actual), 1)))
        return compute_scores(predicted, probabilities if has_probabilities else None)

    classes, reference = get_class_names(fitted) or (), actual if training is None else training.t
    auc_name = "roc_auc" if len(classes) == 2 else "macro_roc_auc"
    return Result.do(
        _build_evaluation(
            compute_scores(predicted, probabilities),
            score_baseline(reference, probabilities is not None),
            ClassOutcome(actual, confusion, _compute_class_scores(confusion), probabilities),
            duplicate_rows,
            _build_label_notes(actual, classes),
        )
        for predicted, probabilities in predict_class_names(fitted, x, fitted.predict_probabilities is not None)
        for confusion in metrics.confusion_matrix(actual, predicted)
        for _ in _validate_total_weight(reference)
        for duplicate_rows in _count_duplicates(fitted.columns, x, actual, training)
    )


def _validate_total_weight[T](t: Column[T]) -> Result[None, str]:
    has_weight = t.weights is None or bool(t.weights.any())
    return require(has_weight, "Every weight is zero; expected at least one row with a positive weight.")


def _normalize_weights[T](t: Column[T]) -> Floats:
    weights = np.ones(len(t)) if t.weights is None else t.weights / t.weights.max()
    normalized: Floats = weights / weights.sum()
    return normalized


def _compute_class_scores(confusion: metrics.ConfusionMatrix[str]) -> tuple[ClassScores, ...]:
    counts = confusion.counts
    totals = zip(counts.diagonal().tolist(), counts.sum(axis=1).tolist(), counts.sum(axis=0).tolist(), strict=True)
    return tuple(
        ClassScores(
            label,
            rows=actual_count,
            precision=_compute_ratio(true_positives, predicted_count),
            recall=_compute_ratio(true_positives, actual_count),
            f1=_compute_ratio(2 * true_positives, actual_count + predicted_count),
        )
        for label, (true_positives, actual_count, predicted_count) in zip(confusion.classes, totals, strict=True)
    )


def _compute_ratio(numerator: float, denominator: float) -> float | None:
    return numerator / denominator if denominator else None
