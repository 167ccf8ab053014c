"""Prediction with a `Tree`: a table traverses its packed form, and a single row traverses its nodes."""

import math
from collections.abc import Mapping
from functools import lru_cache

import numpy as np
from returns.result import Failure, Result, Success

from foldml import _input
from foldml._base.results import catch_resource_errors
from foldml._trees.nodes import Branch, Leaf, Tree
from foldml._trees.packed import PackedTrees
from foldml._trees.packing import CACHE_SLOT, pack_tree
from foldml._trees.splits import CategorySplit, Side, Split
from foldml._trees.traversal import traverse_first_tree
from foldml.table import Column, Features, Row

_MIN_VALUE, _MAX_VALUE = -_input.MAX_EXACT_INTEGER, _input.MAX_EXACT_INTEGER
"""A number in this range is finite and exact as a float64, so it needs no further validation."""
_NUMBER_TYPES = (float, int)


@catch_resource_errors
def predict[L](model: Tree[L], x: Features) -> Result[Column[L], str]:
    """Return the label of the leaf that each row reaches. Only the columns that the tree splits on are required.

    >>> predict(Branch(Split("width", 0.5, 0.0), Leaf("a"), Leaf("b")), {"width": [0.5, 0.6]})
    <Success: Column(['a', 'b'])>
    """
    return (
        pack_tree(model)
        .bind(lambda packed: _predict_packed(packed.without_unused_columns, x))
        .map(lambda output: _input.copy_pandas_index(x, output))
    )


def _predict_packed[L](packed: PackedTrees[L], x: Features) -> Result[Column[L], str]:
    dtype = np.float64 if packed.labels is None else np.int32
    return traverse_first_tree(packed, x).map(
        lambda outputs: _input.wrap_column(outputs[1].astype(dtype, copy=False), packed.labels)
    )


@catch_resource_errors
def predict_one[L](model: Tree[L], row: Row) -> Result[L, str]:
    """Return the label for one row. Only the columns on its path through the tree are required.

    >>> predict_one(Branch(Split("width", 0.5, 0.0), Leaf("a"), Leaf("b")), {"width": 0.5})
    <Success: a>
    """
    # The cached packed form proves that the tree is valid.
    if not hasattr(model, CACHE_SLOT) and isinstance(packed := pack_tree(model), Failure):
        return packed
    record = row if type(row) is dict else _to_record(row)
    node = model
    while True:
        match node:  # the patterns capture nothing, because attribute access is faster
            case Branch():
                split = node.split
                value = record.get(split.feature)
                if isinstance(split, Split):
                    if isinstance(value, _NUMBER_TYPES) and _MIN_VALUE < value <= _MAX_VALUE and split.dates is None:
                        node = node.left if value <= split.threshold else node.right
                        continue
                elif type(value) is str and (value in split.left or value in split.right):
                    node = node.left if value in split.left else node.right
                    continue
                if (side := _find_side(model, node, value)) is None:
                    # The rules for a missing value and for invalid input are implemented only in `predict`.
                    return predict(model, [row]).map(lambda labels: labels[0])
                node = node.left if side is Side.LEFT else node.right
            case Leaf():
                return Success(node.label)


def _find_side[L](model: Tree[L], branch: Branch[L], value: object) -> Side | None:
    """Return the side of a date, or of text that `branch` does not list as written. Otherwise return `None`."""
    match branch.split:
        case Split(feature, threshold, dates=dates) if dates is not None:
            number = _input.encode_date(value, feature, dates).value_or(math.nan)
            return None if math.isnan(number) else Side.LEFT if number <= threshold else Side.RIGHT
        case CategorySplit(feature, left, right) if type(value) is str:
            matcher = pack_tree(model).unwrap().category_matchers[feature]
            category = None if (code := matcher.find_code(value)) is None else matcher.categories[code]
            return Side.LEFT if category in left else Side.RIGHT if category in right else branch.larger
        case _:
            return None


class _PositionalRecord:
    """A view of a sequence by the default column names, which converts a value only when it is read."""

    __slots__ = ("_get_value", "_indices")

    def __init__(self, row: np.ndarray[tuple[int], np.dtype[np.float64]] | list[object] | tuple[object, ...]) -> None:
        self._indices = _index_default_names(len(row))
        self._get_value = row.item if isinstance(row, np.ndarray) else row.__getitem__

    def get(self, name: str) -> object:
        index = self._indices.get(name)
        return None if index is None else self._get_value(index)


@lru_cache(maxsize=16)
def _index_default_names(column_count: int) -> Mapping[str, int]:
    """Cached by `column_count`, because hashing the names of a wide table would take longer than the traversal."""
    return _input.index_column_names(_input.get_default_names(column_count))


def _to_record(row: Row) -> Mapping[str, object] | _PositionalRecord:
    if (
        (type(row) is np.ndarray and row.ndim == 1 and row.dtype.kind in "fiub")
        or type(row) is list
        or type(row) is tuple
    ):
        return _PositionalRecord(row)
    return row if isinstance(row, Mapping) else {}
