"""Validation and alignment of a metric's arguments, `actual` and `predicted`."""

from collections.abc import Sequence, Sized
from numbers import Number
from typing import NamedTuple

import numpy as np
from returns.result import Failure, Result, Success

from foldml import _input
from foldml._base import checks
from foldml._base.arrays import Codes, Floats
from foldml._base.results import OK
from foldml._base.text import format_type, format_value, format_values
from foldml._model.probability import Probabilities, validate_layout
from foldml.table import Labels

_MAX_PROBABILITY = 1 + 1e-9
"""Allows for the rounding error of a sum of probabilities."""


class AlignedLabels[L](NamedTuple):
    """Actual and predicted labels as indices into `classes`, which holds the classes that occur in either."""

    actual: Codes
    predicted: Codes
    classes: tuple[L, ...]
    weights: Floats | None


def align_labels[L](actual: Labels[L], predicted: Labels[L]) -> Result[AlignedLabels[L], str]:
    if isinstance(predicted, Probabilities):
        return Failure("predicted has type Probabilities; expected labels for this metric, as predict returns them.")
    return _input.encode_labels(actual, name="actual").bind(
        lambda actual_labels: _input.encode_labels(predicted, name="predicted").bind(
            lambda predicted_labels: _merge_classes(actual_labels, predicted_labels)
        )
    )


def _merge_classes[L](
    actual: _input.EncodedLabels[L], predicted: _input.EncodedLabels[L]
) -> Result[AlignedLabels[L], str]:
    if isinstance(validation := validate_rows(actual.codes, actual.weights, predicted.codes), Failure):
        return validation
    if actual.classes == predicted.classes:
        return Success(AlignedLabels(actual.codes, predicted.codes, actual.classes, actual.weights))
    return Result.do(
        AlignedLabels(_recode_labels(actual, classes), _recode_labels(predicted, classes), classes, actual.weights)
        for _ in validate_comparable_classes(actual.classes, predicted.classes)
        for _, classes, _ in _input.encode_labels(list(dict.fromkeys(actual.classes + predicted.classes)))
    )


def _recode_labels[L](labels: _input.EncodedLabels[L], classes: tuple[L, ...]) -> Codes:
    return labels.codes if labels.classes == classes else find_class_indices(labels.classes, classes)[labels.codes]


def validate_rows(actual: Sized, weights: Floats | None, predicted: Sized) -> Result[None, str]:
    """Require one prediction for each row, and at least one row of positive weight."""
    if len(actual) != len(predicted):
        return Failure(
            f"predicted has length {len(predicted):,} and actual has length {len(actual):,}; "
            "expected one prediction for each row."
        )
    if len(actual) == 0:
        return Failure("actual is empty, so the score is undefined; expected at least one row.")
    if weights is not None and not weights.any():
        return Failure("Every weight is zero, so the score is undefined; expected at least one positive weight.")
    return OK


def require_same_rows(actual: object, predicted: object) -> Result[None, str]:
    """Compare the pandas indexes of the arguments, as the caller passed them."""
    return _input.require_same_index(actual, predicted, "actual", "predicted")


def validate_comparable_classes(actual: Sequence[object], predicted: Sequence[object]) -> Result[None, str]:
    """Reject labels that can never be equal, such as "1" and 1, which would score as a model that is always wrong."""
    if not set(map(_get_label_type, actual)).isdisjoint(map(_get_label_type, predicted)):
        return _validate_number_formats(actual, predicted)
    return Failure(
        f"actual has labels of type {format_type(type(actual[0]))}, such as {format_value(actual[0])}, but predicted "
        f"has labels of type {format_type(type(predicted[0]))}, such as {format_value(predicted[0])}; "
        "convert both to the same type."
    )


def _get_label_type(label: object) -> type:
    return str if isinstance(label, str) else Number if isinstance(label, Number) else type(label)


def _validate_number_formats(actual: Sequence[object], predicted: Sequence[object]) -> Result[None, str]:
    """Reject a number that is formatted differently in the two arguments, such as "1" and "1.0" or "true"."""
    predicted_by_number = _index_labels_by_number(predicted)
    for number, label in _index_labels_by_number(actual).items():
        # Distinct identifiers that are too long for float64 round to the same number.
        if predicted_by_number.get(number, label) != label and abs(number) < _input.MAX_EXACT_INTEGER:
            return Failure(
                f"actual has the label {format_value(label)} where predicted has "
                f"{format_value(predicted_by_number[number])}; use the same format for this class in the training "
                "data and in the scored rows."
            )
    return OK


def _index_labels_by_number(labels: Sequence[object]) -> dict[float, str]:
    """Return an empty index if `labels` has two formats of one number, because those are then distinct classes."""
    pairs = [
        (number, label)
        for label in labels
        if isinstance(label, str) and (number := _input.parse_number(label)) is not None
    ]
    return index if len(index := dict(pairs)) == len(pairs) else {}


def validate_probabilities(predicted: object) -> Result[Probabilities[object], str]:
    """Validate the shape and range of probabilities, which a user-defined model may have built."""
    if not isinstance(predicted, Probabilities):
        return Failure(
            f"predicted has type {format_type(type(predicted))}; expected Probabilities, as a fitted model's "
            "probabilities function returns them."
        )
    if type(layout := validate_layout(predicted)) is Failure:
        return layout
    values = predicted.values
    if not (values.min(initial=0) >= 0 and values.max(initial=1) <= _MAX_PROBABILITY):
        row, column = np.argwhere(~((values >= 0) & (values <= _MAX_PROBABILITY)))[0]
        return Failure(
            f"Probabilities.values[{row}, {column}] is {values[row, column]}; expected a number from 0 to 1, "
            "so fix the model that returned it."
        )
    return Success(predicted)


def find_weighted_classes[L](labels: _input.EncodedLabels[L]) -> list[L]:
    """Return the classes that have a row of positive weight."""
    return [labels.classes[code] for code in np.flatnonzero(np.bincount(labels.codes, labels.weights)).tolist()]


def find_class_indices(labels: Sequence[object], classes: Sequence[object]) -> Codes:
    """Return the index of each label in `classes`, or -1 where it is absent."""
    indices = {label: index for index, label in enumerate(classes)}
    return np.array([indices.get(label, -1) for label in labels], np.int32)


def find_class_index(label: object, classes: Sequence[object]) -> Result[int, str]:
    if checks.contains_label(label, classes):
        return Success(classes.index(label))
    return Failure(
        f"The label {format_value(label)} does not occur, so its score is undefined; expected one of "
        f"{format_values(classes)}. A stratified split keeps every class in each subset."
    )
