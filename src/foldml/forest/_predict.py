"""Prediction with a forest: the rows traverse the trees, and the predictions of the trees are aggregated."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from returns.result import Failure, Result, Success

from foldml import _input
from foldml._base import checks
from foldml._base.arrays import AnyArray, Codes, freeze_array
from foldml._base.results import catch_resource_errors, collect_results
from foldml._base.text import format_values
from foldml._model.probability import Probabilities
from foldml._runtime.cpu import resolve_thread_count
from foldml._runtime.parallel import map_parallel, split_range
from foldml._trees.traversal import FeatureView, view_row, view_table
from foldml.forest._ensemble import (
    Ensemble,
    aggregate_leaf_values,
    compute_probabilities,
    find_leaf_values,
    find_vote_winners,
    predict_rows,
)
from foldml.forest._model import Forest, get_label_ensemble, get_probability_ensemble, is_valid_forest, validate_forest
from foldml.table import Column, Features, Labels, Row

_MAX_BLOCK_TRAVERSALS = 1 << 18
"""Rows times trees in one kernel call. Many rows traverse each tree while it is in the cache."""
_MIN_TRAVERSALS_PER_THREAD = 1 << 14
_FIRST_ROW = freeze_array(np.zeros(1, np.int32))


@catch_resource_errors
def predict[L](model: Forest[L], x: Features) -> Result[Column[L], str]:
    """Return the most probable class of each row, or the mean of the trees in regression.

    A `PerTree` forest returns the majority vote of its trees. Of tied classes, the one that a tree predicts first wins.

    >>> from foldml.forest import fit
    >>> fit([[1], [2], [8], [9]], ["a", "a", "b", "b"]).bind(lambda model: predict(model, [[0], [10]]))
    <Success: Column(['a', 'b'])>
    """
    return Result.do(
        _input.wrap_column(values, model.classes)
        for _ in validate_forest(model)
        for values in map_row_blocks(model, get_label_ensemble(model), x, predict_rows)
    ).map(lambda output: _input.copy_pandas_index(x, output))


@catch_resource_errors
def predict_one[L](model: Forest[L], row: Row) -> Result[L, str]:
    """Return the prediction for one row.

    >>> from foldml.forest import fit
    >>> fit([[1], [2], [8], [9]], ["a", "a", "b", "b"]).bind(lambda model: predict_one(model, [10]))
    <Success: b>
    """
    if not is_valid_forest(model) or (features := view_row(model.packed, row)) is None:
        return predict(model, [row]).map(lambda labels: labels[0])
    ensemble = get_label_ensemble(model)
    prediction = aggregate_leaf_values(ensemble, find_leaf_values(ensemble, features, _FIRST_ROW)).item()
    return Success(prediction if model.classes is None else model.classes[prediction])


@catch_resource_errors
def probabilities[L](model: Forest[L], x: Features) -> Result[Probabilities[L], str]:
    """Return, for each row, the mean of the class distributions of the leaves that it reaches.

    >>> from foldml.forest import fit
    >>> model = fit([[1], [9]] * 20, ["a", "b"] * 20).unwrap()
    >>> dict(probabilities(model, [[10]]).unwrap()[0])
    {'a': 0.0, 'b': 1.0}
    """
    if not is_valid_forest(model) or (classes := model.classes) is None:
        message = "model is a regression forest, which has no classes; expected a forest from forest.fit."
        return validate_forest(model).bind(lambda _: Failure(message))
    return (
        map_row_blocks(model, get_probability_ensemble(model), x, compute_probabilities, len(classes))
        .map(lambda values: Probabilities(classes, values))
        .map(lambda output: _input.copy_pandas_index(x, output))
    )


@catch_resource_errors
def majority_vote[L](votes: Sequence[Labels[L]]) -> Result[Column[L], str]:
    """Return the most frequent label of each row in `votes[voter][row]`. Of tied labels, the first voted wins.

    >>> majority_vote([["a", "b"], ["a", "c"], ["b", "c"]])
    <Success: Column(['a', 'c'])>
    """

    def find_winners(encoded: _input.EncodedLabels[L]) -> Column[L]:
        codes = encoded.codes.reshape(len(votes), -1).astype(np.float64)
        return _input.wrap_column(find_vote_winners(codes, len(encoded.classes)), encoded.classes)

    def combine_columns(columns: tuple[Column[L], ...]) -> Result[Column[L], str]:
        if len(lengths := sorted(set(map(len, columns)))) > 1:
            return Failure(
                f"The items of votes have lengths {format_values(lengths)}; expected one label for each row."
            )
        return Result.do(
            find_winners(encoded)
            for _ in collect_results(
                _input.require_same_index(columns[0], column, "votes[0]", f"votes[{voter}]")
                for voter, column in enumerate(columns)
            )
            for encoded in _input.encode_labels([*column for column in columns], name="votes")
        )

    if not (voters := _input.get_row_cells(votes)):
        return checks.report_invalid_value("votes", votes, "a non-empty list with the labels of each voter")
    columns = collect_results(_input.parse_labels(votes[voter], f"votes[{voter}]") for voter in range(len(voters)))
    return columns.bind(combine_columns)


def map_row_blocks[L](
    model: Forest[L],
    ensemble: Ensemble,
    x: Features,
    function: Callable[[Ensemble, FeatureView, Codes], AnyArray],
    output_count: int = 1,
) -> Result[AnyArray, str]:
    """Concatenate `function(ensemble, features, rows)` over blocks of consecutive rows, for a valid `model`.

    Each row has `output_count` values.
    """

    def run_blocks(features: FeatureView, row_count: int, max_thread_count: int) -> AnyArray:
        traversal_count = row_count * max(model.packed.tree_count, len(model.classes or ()))
        thread_count = max(1, min(max_thread_count, traversal_count // _MIN_TRAVERSALS_PER_THREAD))
        block_count = thread_count * (traversal_count // (thread_count * _MAX_BLOCK_TRAVERSALS) + 1)
        blocks = [np.arange(start, stop, dtype=np.int32) for start, stop in split_range(row_count, block_count)]
        return np.concatenate(list(map_parallel(partial(function, ensemble, features), blocks, thread_count)))

    return Result.do(
        run_blocks(features, len(parsed), thread_count)
        for parsed in _input.require_columns(x, model.columns)
        for _ in _input.validate_table_size(len(parsed), output_count)
        for features in view_table(model.packed, parsed)
        for thread_count in resolve_thread_count(model.settings.threads)
    )
