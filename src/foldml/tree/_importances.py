"""Impurity-based importances of the columns of a tree."""

import math
from collections.abc import Mapping

import numpy as np
from returns.result import Result

from foldml import _input
from foldml._base.arrays import Codes, Floats, freeze_array
from foldml._base.results import catch_resource_errors
from foldml._model.description import ImpurityDecreases
from foldml._trees.constants import LEAF
from foldml._trees.nodes import Tree
from foldml._trees.packed import PackedTrees, compute_importances
from foldml._trees.packing import pack_tree
from foldml._trees.traversal import find_leaves
from foldml.table import Features, Labels, Table
from foldml.tree._kernels import compute_branch_gains


@catch_resource_errors
def importances[L](
    model: Tree[object], x: Features, t: Labels[L], *, weights: Labels[float] | None = None
) -> Result[Mapping[str, float], str]:
    """Return each column's fraction of the total impurity decrease on these rows.

    The impurity is the variance if the leaves hold floats, and the Gini impurity otherwise.

    >>> from foldml.tree import fit
    >>> x, t = {"a": [1, 2, 3, 4], "b": [1, 1, 1, 1]}, ["p", "p", "q", "q"]
    >>> fit(x, t).bind(lambda model: importances(model, x, t))
    <Success: {'a': 1.0, 'b': 0.0}>
    """

    def measure_tree(packed: PackedTrees[object]) -> Result[Mapping[str, float], str]:
        if packed.labels is None or all(type(label) is float for label in packed.labels):
            return Result.do(
                result
                for table, targets in _input.parse_regression_data(x, t, weights)  # type: ignore[arg-type]  # it rejects other labels
                for result in _measure_importances(
                    packed, table, np.zeros(len(table), np.int32), _center_targets(targets.array), targets.weights
                )
            )
        return Result.do(
            result
            for table, labels in _input.parse_classification_data(x, t, weights)
            for result in _measure_importances(packed, table, labels.codes, np.ones(len(table)), labels.weights)
        )

    return pack_tree(model).bind(lambda packed: measure_tree(packed.without_unused_columns))


def _center_targets(targets: Floats) -> Floats:
    """Subtract a median target and scale by a power of two, so integers stay exact and squares do not underflow."""
    offsets: Floats = targets - np.partition(targets, len(targets) // 2)[len(targets) // 2]
    return np.ldexp(offsets, -math.frexp(np.abs(offsets).max())[1])


def _measure_importances(
    packed: PackedTrees[object], x: Table, classes: Codes, values: Floats, weights: Floats | None
) -> Result[Mapping[str, float], str]:
    row_weights = np.ones(len(x)) if weights is None else weights

    def sum_gains_by_column(leaves: Codes) -> Mapping[str, float]:
        gains = compute_branch_gains(
            freeze_array(np.flatnonzero(packed.split_columns != LEAF)),
            freeze_array(leaves),
            freeze_array(classes),
            freeze_array(values * row_weights),
            freeze_array(row_weights),
            int(classes.max()) + 1,
        )
        fractions = compute_importances(packed, gains).tolist()
        return ImpurityDecreases(dict.fromkeys(x.columns, 0.0) | dict(zip(packed.columns, fractions, strict=True)))

    return find_leaves(packed, x).map(sum_gains_by_column)
