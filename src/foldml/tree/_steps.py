"""The steps that tree growth performs at one node, as public functions."""

from collections import Counter

import numpy as np
from returns.maybe import Maybe, Nothing, Some
from returns.result import Failure, Result, Success

from foldml import _input
from foldml._base.results import catch_resource_errors
from foldml._trees.nodes import Branch, Leaf, Tree
from foldml._trees.splits import CategorySplit, Split
from foldml.table import Features, Labels
from foldml.tree._fit import fit
from foldml.tree._settings import Settings


def gini[L](labels: Labels[L]) -> float:
    """Return the Gini impurity 1 − Σ p² of the class fractions p, or 0 if there are no labels.

    >>> gini(["a", "a", "b", "b"])
    0.5
    """
    class_weights = _input.encode_labels(labels).map(
        lambda encoded: np.bincount(encoded.codes, encoded.weights).tolist()
    )
    # Labels that a fit would reject, such as missing values, can still be counted.
    counts = class_weights.lash(
        lambda _: Success(list(Counter(map(repr, _input.get_row_cells(labels) or ())).values()))
    ).unwrap()
    total = sum(counts)
    return float(sum(count * (total - count) for count in counts) / (total * total)) if total * total else 0.0


@catch_resource_errors
def majority[L](labels: Labels[L]) -> Result[L, str]:
    """Return the most frequent label. Of tied labels, the one that occurs first wins.

    >>> majority(["b", "a", "a", "b"])
    <Success: b>
    """

    def fit_single_leaf(encoded: _input.EncodedLabels[L]) -> Result[L, str]:
        if len(encoded.codes) == 0:
            return Failure("labels is empty; expected at least one label.")
        return fit(np.zeros((len(encoded.codes), 1)), labels).map(_get_leftmost_label)

    return _input.encode_labels(labels, name="labels").bind(fit_single_leaf)


def _get_leftmost_label[L](model: Tree[L]) -> L:
    return model.label if isinstance(model, Leaf) else _get_leftmost_label(model.left)


@catch_resource_errors
def best_split[L](x: Features, t: Labels[L]) -> Result[Maybe[Split | CategorySplit], str]:
    """Return the split with the lowest Gini impurity, or `Nothing` if there is nowhere to split.

    >>> best_split({"width": [0.1, 0.2, 0.8, 0.9]}, ["a", "a", "b", "b"]).unwrap().unwrap()
    Split(feature='width', threshold=0.5, impurity=0.0, gaps=None)
    """
    return Result.do(
        split
        for table in _input.borrow_table(x)
        for labels in _input.encode_labels(t)
        for _ in _input.require_same_length(table, labels.codes)
        for split in (
            Success(Nothing) if 0 in table.shape else fit(table, t, Settings(max_depth=1)).map(_get_root_split)
        )
    )


def _get_root_split[L](model: Tree[L]) -> Maybe[Split | CategorySplit]:
    match model:
        case Leaf():
            return Nothing
        case Branch(split):
            return Some(split)
