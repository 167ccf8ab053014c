"""The out-of-bag score, for which each training row is predicted by the trees that did not draw it."""

import numpy as np
from returns.result import Failure, Result

from foldml import _input, metrics, table
from foldml._base.arrays import AnyArray, Bools, Codes, freeze_array
from foldml._base.messages import Parameter, build_message
from foldml._base.results import OK, catch_resource_errors
from foldml._base.text import format_count, format_values
from foldml._trees.traversal import FeatureView
from foldml.forest._ensemble import Ensemble, aggregate_leaf_values, find_leaf_values
from foldml.forest._model import Forest, compute_fingerprint, get_label_ensemble, validate_forest
from foldml.forest._predict import map_row_blocks
from foldml.forest._sampling import Sampler
from foldml.forest._settings import Settings
from foldml.table import Column, Features, Labels, Table

_MIN_SCORING_PROBABILITY = 0.25
"""A row is oversampled if its weight makes it less likely than this to be out of bag for at least one tree."""
_MAX_EXCLUDED_WEIGHT_FRACTION = 0.1
"""The greatest fraction of the total sampling weight that the excluded oversampled rows may have."""
_CROSS_VALIDATION_REMEDY = "score on held-out rows with selection.cross_validate"
_ROW_MISMATCH_MESSAGE = (
    "x and t are not the rows that the forest was fitted on; pass the training features and labels in the same order."
)


@catch_resource_errors
def out_of_bag_score[L](
    model: Forest[L], x: Features, t: Labels[L], *, weights: Labels[float] | None = None
) -> Result[float, str]:
    """Return the out-of-bag accuracy, or R² for regression, on the training rows, weighted by `weights`.

    A row that every tree drew is excluded. If that excludes a whole class, or heavily weighted rows with more than a
    tenth of the total weight, the score would be biased, and the result is a `Failure`.

    >>> from foldml.forest import fit
    >>> x, t = [[1], [2], [3], [7], [8], [9]], ["a", "a", "a", "b", "b", "b"]
    >>> fit(x, t).bind(lambda model: out_of_bag_score(model, x, t))
    <Success: 1.0>
    """
    return Result.do(
        score
        for _ in validate_forest(model)
        for features in _input.require_columns(x, model.columns)
        for labels in table.weighted(t, weights)
        for _ in _input.require_same_length(features, labels)
        for score in _compute_score(model, features, labels)
    )


def _compute_score[L](model: Forest[L], x: Table, t: Column[L]) -> Result[float, str]:
    if len(t) != model.lottery.row_count + len(model.skipped):
        return Failure(_ROW_MISMATCH_MESSAGE)
    if len(model.skipped):
        weighted_rows = model.kept_rows()
        x, t = x.take(weighted_rows), t.take(weighted_rows)
    numeric_t: Column[float] = t  # type: ignore[assignment]  # used only if the forest has no classes
    parsed_targets: Result[AnyArray, str] = (
        _input.parse_targets(numeric_t).map(lambda parsed: parsed.array)
        if model.classes is None
        else _encode_as_classes(t, model.classes)
    )
    if (targets := parsed_targets.value_or(None)) is None or compute_fingerprint(targets) != model.fingerprint:
        return Failure(_ROW_MISMATCH_MESSAGE)

    samples = Sampler(model.settings, model.lottery, len(model.columns)).generate_samples()
    is_in_bag = np.array([np.bincount(rows, minlength=len(x)) > 0 for rows, _ in samples])
    is_scored = ~is_in_bag.all(axis=0)
    has_weight = np.ones(len(t), np.bool_) if t.weights is None else t.weights > 0
    scored_rows = np.flatnonzero(is_scored)

    def predict_out_of_bag(ensemble: Ensemble, features: FeatureView, rows: Codes) -> AnyArray:
        leaf_values = np.where(is_in_bag[:, rows[0] : rows[-1] + 1], np.nan, find_leaf_values(ensemble, features, rows))
        return aggregate_leaf_values(ensemble, freeze_array(leaf_values))

    def score_predictions(predictions: AnyArray) -> Result[float, str]:
        if model.classes is None:
            return metrics.r2(numeric_t.take(scored_rows), Column[float](predictions[scored_rows]))
        return metrics.accuracy(t.take(scored_rows), Column(predictions[scored_rows], model.classes))

    return Result.do(
        score
        for _ in _require_scored_rows(is_scored & has_weight)
        for _ in _require_every_class(model, targets, is_scored, has_weight)
        for _ in _limit_excluded_weight(model, ~is_scored & has_weight)
        for predictions in map_row_blocks(model, get_label_ensemble(model), x, predict_out_of_bag)
        for score in score_predictions(predictions)
    )


def _encode_as_classes[L](t: Column[L], classes: tuple[L, ...]) -> Result[AnyArray, str]:
    """Return the index of each label in `classes`, or -1. The order of unorderable classes depends on skipped rows."""
    class_codes = {label: code for code, label in enumerate(classes)}
    return _input.encode_labels(t).map(
        lambda encoded: np.array([class_codes.get(label, -1) for label in encoded.classes])[encoded.codes]
    )


def _require_scored_rows(is_scored: Bools) -> Result[None, str]:
    if is_scored.any():
        return OK
    return Failure(
        build_message(
            t"Every tree drew every row of positive weight, so no row is out of bag; increase {Parameter('n_trees')}, "
            t"or {_CROSS_VALIDATION_REMEDY}."
        )
    )


def _require_every_class[L](
    model: Forest[L], class_codes: AnyArray, is_scored: Bools, has_weight: Bools
) -> Result[None, str]:
    """Fail if the score would omit a class that has a row of positive weight."""
    if model.classes is None:
        return OK
    row_counts, scored_counts = (
        np.bincount(class_codes[mask], minlength=len(model.classes)) for mask in (has_weight, has_weight & is_scored)
    )
    omitted_codes = np.flatnonzero((row_counts > 0) & (scored_counts == 0))
    if not len(omitted_codes):
        return OK
    omitted = format_values([model.classes[code] for code in omitted_codes])
    subject, pronoun = (f"Class {omitted} is", "it") if len(omitted_codes) == 1 else (f"Classes {omitted} are", "them")
    rows = format_count(int(row_counts[omitted_codes].sum()), "row")
    remedy = _build_remedy(model, bool(_find_oversampled_rows(model)[np.isin(class_codes, omitted_codes)].any()))
    return Failure(
        build_message(
            t"{subject} never out of bag ({rows}, drawn by every tree), so the score would omit {pronoun}; {remedy}."
        )
    )


def _limit_excluded_weight[L](model: Forest[L], is_excluded: Bools) -> Result[None, str]:
    """Fail if the score would omit the rows that the weights emphasize. Few trees omit rows too, but at random."""
    if not len(model.lottery.cumulative_weights):
        return OK
    probabilities = model.lottery.row_probabilities[is_excluded & _find_oversampled_rows(model)]
    weight_fraction = probabilities.sum()
    if weight_fraction <= _MAX_EXCLUDED_WEIGHT_FRACTION:
        return OK
    return Failure(
        build_message(
            t"Every tree drew {format_count(len(probabilities), 'row')} with {weight_fraction:.0%} of the total "
            t"weight, which the score would omit; {_build_remedy(model, True)}."
        )
    )


def _find_oversampled_rows[L](model: Forest[L]) -> Bools:
    bootstrap = model.lottery
    tree_count = max(model.packed.tree_count, Settings().n_trees)  # in a smaller forest, any row may be excluded
    in_bag_probabilities = 1 - (1 - bootstrap.row_probabilities) ** bootstrap.draw_count
    return 1 - in_bag_probabilities**tree_count < _MIN_SCORING_PROBABILITY


def _build_remedy[L](model: Forest[L], is_caused_by_weights: bool) -> str:
    if not is_caused_by_weights:
        return build_message(t"increase {Parameter('n_trees')}, or {_CROSS_VALIDATION_REMEDY}")
    cause = "balanced" if model.settings.balanced else "weights"
    return build_message(t"{_CROSS_VALIDATION_REMEDY}, or fit without {Parameter(cause)}")
