"""Trees as flat arrays: the form that forests keep, model files store and traversal starts from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from foldml._base.arrays import ArrayValue, Codes, Floats, Ints, freeze_array
from foldml._base.results import FoldmlError
from foldml._input import Categories, CategoryMatcher, DateEncoding
from foldml._trees._kernels import TraversalTable, fill_traversal_table
from foldml._trees.constants import LEAF

_VALIDITY_KEY = "_is_valid"


@dataclass(frozen=True, eq=False, repr=False)
class PackedTrees[L](ArrayValue):
    """Consecutive trees, each in level order. Within a tree, the children of branch n are nodes 2n + 1 and 2n + 2."""

    columns: tuple[str, ...]
    categories: tuple[Categories, ...]
    """For each column, `None` for numbers or dates, and `()` if it had no training values."""
    labels: tuple[L, ...] | None
    """The labels that the values of the leaves index. With `None`, a leaf predicts its value."""
    tree_offsets: Ints
    """The index of the root of each tree, followed by the number of nodes."""
    split_columns: Codes
    """For each node, the index in `columns` of its split column, or `LEAF`."""
    node_values: Floats
    """For each node, the threshold of a branch or the value of a leaf."""
    impurities: Floats
    """For each branch, the impurity of its split."""
    flags: NDArray[np.uint8]
    """For each branch, a combination of `HAS_MISSING`, `MISSING_RIGHT` and `LARGER_RIGHT`."""
    split_category_counts: Codes
    """For each categorical split, the number of categories that reached it in training."""
    split_categories: Codes
    """Those categories, ascending within each split. Each is twice its code, plus 1 if it goes right."""
    date_encodings: frozendict[str, DateEncoding] = frozendict()
    """For each date column, by name, how its dates convert to the numbers that the thresholds are compared with."""
    exact_categories: bool = False
    """Whether text matches a category only as written, as in a model from a format 1 file."""

    @property
    def tree_count(self) -> int:
        return len(self.tree_offsets) - 1

    @property
    def node_count(self) -> int:
        return len(self.split_columns)

    @cached_property
    def has_categories(self) -> bool:
        return any(self.categories)

    @cached_property
    def column_indices(self) -> Ints:
        return freeze_array(np.arange(len(self.columns)))

    @cached_property
    def category_matchers(self) -> Mapping[str, CategoryMatcher]:
        return {
            column: CategoryMatcher(categories, self.exact_categories)
            for column, categories in zip(self.columns, self.categories, strict=True)
            if categories
        }

    @cached_property
    def traversal_table(self) -> TraversalTable:
        if not is_valid(self):
            raise FoldmlError("These packed trees have not been validated; predict through the model that holds them.")
        # Traversal accesses this array at random, so it benefits from huge pages, which only NumPy requests.
        payloads = np.empty(2 * self.node_count)
        links = payloads.view(np.int64)
        bitsets = fill_traversal_table(
            self.tree_offsets,
            self.split_columns,
            self.node_values,
            self.flags,
            self.split_category_counts,
            self.split_categories,
            count_categories(self.categories),
            (payloads, links),
        )
        return TraversalTable(freeze_array(payloads), freeze_array(links), freeze_array(bitsets))

    @cached_property
    def without_unused_columns(self) -> PackedTrees[L]:
        is_used = np.zeros(len(self.columns) + 1, np.bool_)
        is_used[self.split_columns] = True  # `LEAF` indexes the extra last entry
        used_indices = is_used[:-1].nonzero()[0].tolist()
        new_indices = is_used.cumsum(dtype=np.int32) - 1
        new_indices[LEAF] = LEAF
        columns = tuple(self.columns[index] for index in used_indices)
        categories = tuple(self.categories[index] for index in used_indices)
        reduced = replace(
            self,
            columns=columns,
            categories=categories,
            split_columns=new_indices[self.split_columns],
            date_encodings=frozendict(
                {name: self.date_encodings[name] for name in columns if name in self.date_encodings}
            ),
        )
        return mark_valid(reduced) if is_valid(self) else reduced

    def replace_labels[M](self, labels: tuple[M, ...] | None) -> PackedTrees[M]:
        relabeled: PackedTrees[M] = replace(self, labels=labels)  # type: ignore[arg-type, assignment]  # `replace` cannot change a type argument
        return mark_valid(relabeled) if is_valid(self) else relabeled


def mark_valid[L](packed: PackedTrees[L]) -> PackedTrees[L]:
    """Record that the structure of `packed` needs no validation. `dataclasses.replace` and pickling drop the mark."""
    vars(packed)[_VALIDITY_KEY] = True
    return packed


def is_valid[L](packed: PackedTrees[L]) -> bool:
    return _VALIDITY_KEY in vars(packed)


def count_categories(categories: tuple[Categories, ...]) -> Codes:
    """Return the number of categories of each column, which is 0 for a numeric column."""
    return freeze_array(np.array([len(names) if names else 0 for names in categories], np.int32))


def compute_branch_trees(tree_offsets: Ints) -> Ints:
    """Return the index of the tree of each branch."""
    return np.arange(len(tree_offsets) - 1).repeat((tree_offsets[1:] - tree_offsets[:-1]) // 2)


def compute_left_children(tree_offsets: Ints) -> Ints:
    """Return the node index of the left child of each branch. The right child follows it."""
    branch_trees = compute_branch_trees(tree_offsets)
    left_children: Ints = branch_trees + np.arange(1, 2 * len(branch_trees), 2)
    return left_children


def concatenate_trees[L](batches: Sequence[PackedTrees[L]]) -> PackedTrees[L]:
    """Concatenate trees that have the same columns, categories and labels."""
    tree_sizes = np.concatenate([[0], *(np.diff(batch.tree_offsets) for batch in batches)])
    return replace(
        batches[0],
        tree_offsets=tree_sizes.cumsum(),
        split_columns=np.concatenate([batch.split_columns for batch in batches]),
        node_values=np.concatenate([batch.node_values for batch in batches]),
        impurities=np.concatenate([batch.impurities for batch in batches]),
        flags=np.concatenate([batch.flags for batch in batches]),
        split_category_counts=np.concatenate([batch.split_category_counts for batch in batches]),
        split_categories=np.concatenate([batch.split_categories for batch in batches]),
    )


def compute_importances[L](packed: PackedTrees[L], branch_gains: Floats) -> Floats:
    """Sum the gains by split column and normalize them to a total of 1. If the total is 0, all are 0."""
    branch_columns = packed.split_columns.compress(packed.split_columns != LEAF)
    column_gains = np.bincount(branch_columns, branch_gains, len(packed.columns))
    importances: Floats = column_gains / (column_gains.sum() or 1.0)
    return importances
