"""Joint validation of the features, labels and weights of a fit."""

from collections.abc import Sized

import numpy as np
from returns.result import Failure, Result

from foldml._base.arrays import Floats, Ints
from foldml._base.messages import build_message
from foldml._base.results import OK
from foldml._base.text import format_count
from foldml._input._column import Column
from foldml._input._features import borrow_table
from foldml._input._labels import EncodedLabels, encode_labels, parse_targets
from foldml._input._messages import LABELS_NAME
from foldml._input._pandas_index import require_same_index
from foldml._input._table import Table
from foldml._input._types import Features, Labels


def require_same_length(x: Sized, t: Sized, name: str = LABELS_NAME) -> Result[None, str]:
    """Require one label for each row, and equal pandas indexes. `name` is what the message calls `t`."""
    if len(x) == len(t):
        return require_same_index(x, t, "x", name)
    rows, labels = format_count(len(x), "row"), format_count(len(t), "label")
    return Failure(build_message(t"x has {rows} but {name} has {labels}; expected one label for each row."))


def validate_training_data(x: Table, t: Sized, weights: Floats | None) -> Result[None, str]:
    if type(pairing := require_same_length(x, t)) is Failure:
        return pairing
    if len(x) == 0:
        return Failure("The training data is empty; expected at least one row.")
    if not x.columns:
        return Failure("The training data has no columns; expected at least one feature column.")
    if weights is not None and not weights.any():
        return Failure("Every weight is zero; expected at least one row with a positive weight.")
    return OK


def parse_classification_data[L](
    x: Features, t: Labels[L], weights: Labels[float] | None = None
) -> Result[tuple[Table, EncodedLabels[L]], str]:
    """Return a borrowed table and its encoded class labels."""

    def validate_pair(table: Table, labels: EncodedLabels[L]) -> Result[tuple[Table, EncodedLabels[L]], str]:
        return (
            require_same_index(table, t, "x", LABELS_NAME)
            .bind(lambda _: require_same_index(table, weights, "x", "weights"))
            .bind(lambda _: validate_training_data(table, labels.codes, labels.weights))
            .map(lambda _: (table, labels))
        )

    return (
        borrow_table(x)
        .map(drop_group_columns)
        .bind(lambda table: encode_labels(t, weights).bind(lambda labels: validate_pair(table, labels)))
    )


def parse_regression_data(
    x: Features, t: Labels[float], weights: Labels[float] | None = None
) -> Result[tuple[Table, Column[float]], str]:
    """Return a borrowed table and its numeric targets."""

    def validate_pair(table: Table, targets: Column[float]) -> Result[tuple[Table, Column[float]], str]:
        return (
            require_same_index(table, weights, "x", "weights")
            .bind(lambda _: validate_training_data(table, targets, targets.weights))
            .map(lambda _: (table, targets))
        )

    return (
        borrow_table(x)
        .map(drop_group_columns)
        .bind(lambda table: parse_targets(t, weights).bind(lambda targets: validate_pair(table, targets)))
    )


def drop_group_columns(x: Table) -> Table:
    """Return the columns that a model may learn from."""
    if not x.group_columns:
        return x
    return x.pick([index for index, name in enumerate(x.columns) if name not in x.group_columns])


def find_weighted_rows(weights: Floats | None) -> Ints | None:
    """Return the indices of the rows with positive weight, or `None` if no row has to be removed.

    Every fit and score treats a row of weight 0 as absent.

    >>> find_weighted_rows(np.array([2.0, 0.0, 1.0])), find_weighted_rows(np.ones(3))
    (array([0, 2]), None)
    """
    return None if weights is None or weights.all() else np.flatnonzero(weights)
