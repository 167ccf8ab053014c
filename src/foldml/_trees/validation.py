"""The validation of packed trees, from a model file or from memory. The traversal kernels check no bounds."""

import sys
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from returns.result import Failure, Result

from foldml import limits
from foldml._base.arrays import AnyArray, Floats, Ints, freeze_array
from foldml._base.results import OK, FoldmlError, get_error_message
from foldml._base.text import format_value
from foldml._input import Categories, DateEncoding
from foldml._trees.constants import FLAG_COMBINATION_COUNT, LEAF
from foldml._trees.packed import PackedTrees, compute_left_children, count_categories, is_valid, mark_valid

_ARRAY_DTYPES = frozendict(
    tree_offsets=np.int64,
    split_columns=np.int32,
    node_values=np.float64,
    impurities=np.float64,
    flags=np.uint8,
    split_category_counts=np.int32,
    split_categories=np.int32,
)


class ArraySource(Protocol):
    """An unvalidated array: a `Field` of a model file, or an attribute of `PackedTrees`. Errors are `FoldmlError`."""

    def read_integers(self, count: int | None, upper_bound: int) -> AnyArray: ...
    def read_floats(self, count: int | None = None, max_magnitude: float = ...) -> Floats: ...
    def build_error(self, requirement: str) -> FoldmlError: ...


class NodeArrays(NamedTuple):
    """The validated structure of trees, in any dtypes."""

    tree_offsets: Ints
    splits: AnyArray
    """For each node, 0 for a leaf, or the index of the split column plus 1."""
    branch_nodes: Ints
    thresholds: Floats
    impurities: Floats
    flags: AnyArray
    split_category_counts: AnyArray
    split_categories: AnyArray
    bitset_bytes: int
    """The memory that the category bitsets of the traversal table will take."""


def read_structure(
    get_source: Callable[[str], ArraySource], tree_count: int, categories: tuple[Categories, ...]
) -> NodeArrays:
    """Validate everything but the leaves. `get_source` takes the name that an array has in a model file."""
    tree_offsets = _read_tree_offsets(get_source("sizes"), tree_count)
    splits = get_source("splits").read_integers(int(tree_offsets[-1]), len(categories) + 1)
    branch_nodes = (splits != 0).nonzero()[0]
    if not _has_tree_structure(tree_offsets, branch_nodes):
        raise get_source("splits").build_error("form trees in which each child follows its parent")
    return NodeArrays(
        tree_offsets,
        splits,
        branch_nodes,
        get_source("thresholds").read_floats(len(branch_nodes)),
        get_source("impurities").read_floats(len(branch_nodes)),
        get_source("sides").read_integers(len(branch_nodes), FLAG_COMBINATION_COUNT),
        *_read_split_categories(get_source("member_counts"), get_source("members"), categories, splits, branch_nodes),
    )


def read_leaves(source: ArraySource, leaf_count: int | None, label_count: int | None, max_magnitude: float) -> AnyArray:
    """Return codes below `label_count`, or for `None`, floats of at most `max_magnitude`."""
    if label_count is None:
        return source.read_floats(leaf_count, max_magnitude)
    return source.read_integers(leaf_count, label_count)


def _read_tree_offsets(source: ArraySource, tree_count: int) -> Ints:
    tree_sizes = source.read_integers(tree_count, limits.NODES + 1)
    tree_offsets = np.zeros(tree_count + 1, np.int64)
    np.add.accumulate(tree_sizes, dtype=np.int64, out=tree_offsets[1:])
    if np.count_nonzero(tree_sizes & 1) < tree_count or tree_offsets[-1] > limits.NODES:
        raise source.build_error(f"give each tree an odd number of nodes, with a total of at most {limits.NODES:,}")
    return tree_offsets


def _has_tree_structure(tree_offsets: Ints, branch_nodes: Ints) -> bool:
    """Return whether each tree has one more leaf than branches, and each branch precedes its children.

    The first condition gives each node except the root exactly one parent, and the second excludes cycles.
    """
    expected_offsets = 2 * branch_nodes.searchsorted(tree_offsets) + np.arange(len(tree_offsets))
    has_valid_counts = not np.count_nonzero(expected_offsets - tree_offsets)
    return has_valid_counts and not np.count_nonzero(branch_nodes >= compute_left_children(tree_offsets))


def _read_split_categories(
    count_source: ArraySource,
    entry_source: ArraySource,
    categories: tuple[Categories, ...],
    splits: AnyArray,
    branch_nodes: Ints,
) -> tuple[AnyArray, AnyArray, int]:
    """Return the last three fields of `NodeArrays`."""
    if categories.count(None) == len(categories):
        return count_source.read_integers(0, 0), entry_source.read_integers(0, 0), 0
    is_categorical = np.array([False, *(names is not None for names in categories)])
    branch_splits = splits.take(branch_nodes)
    cardinalities = count_categories((None, *categories)).take(
        branch_splits.compress(is_categorical.take(branch_splits))
    )
    counts = count_source.read_integers(len(cardinalities), int(cardinalities.max(initial=0)) + 1)
    if not counts.all():
        raise count_source.build_error("not hold 0")
    entries = entry_source.read_integers(int(counts.sum(dtype=np.int64)), 2**31)
    codes, last_indices = entries >> 1, counts.cumsum(dtype=np.int64) - 1
    is_ascending = codes[1:] > codes[:-1]
    is_ascending[last_indices[:-1]] = True  # the next split starts again from a low code
    if not (is_ascending.all() and (codes.take(last_indices) < cardinalities).all()):
        raise entry_source.build_error("list categories of each split's column, in order")
    return counts, entries, int((cardinalities >> 3).sum(dtype=np.int64))


def validate_packed_trees(
    packed: object, label_count: int | None = None, max_magnitude: float = sys.float_info.max
) -> Result[None, str]:
    """Validate the structure of `packed`, and its leaves as `read_leaves` does. Only the former is cached."""
    if not isinstance(packed, PackedTrees):
        return Failure(f"model.packed is {format_value(packed)}; expected the packed trees of a fitted model.")

    def check_leaves() -> None:
        leaves = _AttributeSource("node_values", packed.node_values.compress(packed.split_columns == LEAF))
        read_leaves(leaves, None, label_count, max_magnitude)

    return validate_structure(packed).bind(lambda _: _run_check(check_leaves))


def validate_structure[L](packed: PackedTrees[L]) -> Result[None, str]:
    """Validate everything that traversal relies on. A success is cached in `packed`."""
    return OK if is_valid(packed) else _run_check(lambda: _check_structure(packed))


def _run_check(check: Callable[[], None]) -> Result[None, str]:
    try:
        check()
    except FoldmlError as error:
        return Failure(get_error_message(error))
    return OK


def _check_structure[L](packed: PackedTrees[L]) -> None:
    _check_columns(packed.columns, packed.categories, packed.date_encodings)
    if type(packed.exact_categories) is not bool:
        raise _build_attribute_error("exact_categories", "be True or False")
    for name, dtype in _ARRAY_DTYPES.items():
        array = getattr(packed, name)
        if type(array) is not np.ndarray or array.ndim != 1 or array.dtype != dtype:
            raise _build_attribute_error(name, f"be a one-dimensional array of {dtype.__name__}")
        # The caller may still write to its own array, which would invalidate the cached result.
        object.__setattr__(packed, name, freeze_array(array.copy()))
    if packed.tree_count < 1 or packed.tree_offsets[0] != 0:
        raise _build_attribute_error("tree_offsets", "start at 0 and delimit at least one tree")
    if len(packed.node_values) != packed.node_count:
        raise _build_attribute_error("node_values", "have the length of split_columns")
    sources = {
        "sizes": _AttributeSource("tree_offsets", np.diff(packed.tree_offsets)),
        "splits": _AttributeSource("split_columns", packed.split_columns + 1),
        "thresholds": _AttributeSource("node_values", packed.node_values.compress(packed.split_columns != LEAF)),
        "impurities": _AttributeSource("impurities", packed.impurities),
        "sides": _AttributeSource("flags", packed.flags),
        "member_counts": _AttributeSource("split_category_counts", packed.split_category_counts),
        "members": _AttributeSource("split_categories", packed.split_categories),
    }
    read_structure(sources.__getitem__, packed.tree_count, packed.categories)
    mark_valid(packed)


def _check_columns(columns: object, categories: object, date_encodings: object) -> None:
    if not isinstance(columns, tuple) or not _are_distinct_strings(columns) or len(columns) > limits.COLUMNS:
        raise _build_attribute_error("columns", f"be a tuple of at most {limits.COLUMNS:,} distinct str")
    if not (
        isinstance(categories, tuple)
        and len(categories) == len(columns)
        and all(names is None or _are_distinct_strings(names) for names in categories)
    ):
        raise _build_attribute_error("categories", "be a tuple with None or a tuple of distinct str for each column")
    numeric_columns = {name for name, names in zip(columns, categories, strict=True) if names is None}
    if not isinstance(date_encodings, frozendict) or not all(
        name in numeric_columns and isinstance(encoding, DateEncoding) for name, encoding in date_encodings.items()
    ):
        raise _build_attribute_error("date_encodings", "be a frozendict from numeric columns to their encodings")


def _are_distinct_strings(values: object) -> bool:
    return isinstance(values, tuple) and len({value for value in values if isinstance(value, str)}) == len(values)


def _build_attribute_error(name: str, requirement: str) -> FoldmlError:
    return FoldmlError(f"model.packed.{name} must {requirement}; use the model as a fit or store.load returned it.")


class _AttributeSource(NamedTuple):
    """The `ArraySource` for values that are derived from the attribute `name` of `PackedTrees`."""

    name: str
    array: AnyArray

    def read_integers(self, count: int | None, upper_bound: int) -> AnyArray:
        is_in_range = not len(self.array) or 0 <= self.array.min() <= self.array.max() < upper_bound
        if not is_in_range or (self.array.dtype.kind == "f" and (self.array != np.floor(self.array)).any()):
            raise self.build_error("hold indices or counts that are within the bounds of the model")
        return self._require_count(count)

    def read_floats(self, count: int | None = None, max_magnitude: float = sys.float_info.max) -> Floats:
        if len(self.array) and not -max_magnitude <= self.array.min() <= self.array.max() <= max_magnitude:
            raise self.build_error(f"hold finite numbers of at most {max_magnitude:g}")
        return self._require_count(count)

    def build_error(self, requirement: str) -> FoldmlError:
        return _build_attribute_error(self.name, requirement)

    def _require_count(self, count: int | None) -> AnyArray:
        if count is not None and len(self.array) != count:
            raise self.build_error(f"hold {count:,} numbers, not {len(self.array):,}")
        return self.array
