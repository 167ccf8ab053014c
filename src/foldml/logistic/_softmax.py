"""The softmax function and the cross-entropy loss."""

import numpy as np
from returns.result import Failure, Result, Success

from foldml import _input
from foldml._base.arrays import Floats, freeze_array
from foldml._base.results import OK, catch_resource_errors
from foldml._base.text import format_value, format_values
from foldml._model.probability import Probabilities, validate_layout
from foldml.logistic import _kernels
from foldml.table import Column, Features, Labels, Table

_PROBABILITY_OFFSET = 1e-12


@catch_resource_errors
def softmax(scores: Labels[float]) -> Result[Column[float], str]:
    """Convert one row's scores to probabilities. The largest score is subtracted first, which prevents overflow.

    >>> softmax([1000.0, 1000.0])
    <Success: Column([0.5, 0.5])>
    """

    def compute_probabilities(values: Floats) -> Result[Column[float], str]:
        if len(values) == 0:
            return Failure("scores is empty; expected one score for each class.")
        return Success(_input.wrap_column(_kernels.compute_softmax(freeze_array(values[:, None]))[:, 0]))

    return _input.parse_finite_numbers("scores", scores).bind(compute_probabilities)


@catch_resource_errors
def cross_entropy[L](actual: Labels[L], probabilities: Probabilities[L] | Features) -> Result[float, str]:
    """Return the mean of −log(p + 1e-12), where p is the probability of each row's actual class.

    If `probabilities` is a plain table, its classes are the column indices 0, 1, ...

    >>> cross_entropy([0, 1], [[0.5, 0.5], [0.5, 0.5]]).map(lambda loss: round(loss, 4))
    <Success: 0.6931>
    """
    classes = probabilities.classes if isinstance(probabilities, Probabilities) else None
    rows = probabilities.values if isinstance(probabilities, Probabilities) else probabilities
    return Result.do(
        loss
        for _ in (validate_layout(probabilities) if isinstance(probabilities, Probabilities) else OK)
        for _ in _input.require_same_index(actual, probabilities, "actual", "probabilities")
        for data in _input.parse_classification_data(rows, actual)
        for loss in _compute_cross_entropy(*data, classes)
    )


def _compute_cross_entropy[L](
    probabilities: Table, actual: _input.EncodedLabels[L], class_labels: tuple[L, ...] | None
) -> Result[float, str]:
    values, row_count = probabilities.values, len(probabilities)
    if probabilities.has_text:
        return Failure("probabilities contains text; expected numbers from 0 to 1, such as the output of softmax.")
    if not (is_in_range := (values >= 0) & (values <= 1)).all():
        row, column = np.argwhere(~is_in_range)[0]
        return Failure(
            f"probabilities[{row}][{column}] is {values[row, column]}; expected a number from 0 to 1, "
            "such as the output of softmax."
        )
    classes = class_labels or range(len(probabilities.columns))
    class_indices: dict[object, int] = {label: index for index, label in enumerate(classes)}
    if unknown := [label for label in actual.classes if label not in class_indices]:
        return Failure(
            f"The label {format_value(unknown[0])} in actual has no probability; "
            f"expected one of {format_values(classes)}."
        )
    columns = np.array([class_indices[label] for label in actual.classes])[actual.codes]
    weights = np.ones(row_count) if actual.weights is None else actual.weights
    return Success(compute_mean_cross_entropy(values[np.arange(row_count), columns], weights / weights.sum()))


def compute_mean_cross_entropy(actual_class_probabilities: Floats, normalized_weights: Floats) -> float:
    return -float(np.log(actual_class_probabilities + _PROBABILITY_OFFSET) @ normalized_weights)
