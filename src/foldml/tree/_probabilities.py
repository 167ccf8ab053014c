"""The probabilities of a tree classifier: the fraction of each class in the training weight of each leaf."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from returns.result import Result

from foldml import _input
from foldml._base.arrays import ArrayValue, Codes, Floats, Ints, freeze_array
from foldml._base.results import catch_resource_errors, require
from foldml._model.probability import Distribution, Probabilities
from foldml._model.reader import is_ascending
from foldml._trees.constants import LEAF
from foldml._trees.exact import TrainingSet
from foldml._trees.nodes import Tree
from foldml._trees.packed import PackedTrees, mark_valid
from foldml._trees.packing import pack_tree
from foldml._trees.traversal import find_leaves
from foldml.table import Features
from foldml.tree._kernels import expand_probabilities

_TREE_MISMATCH_MESSAGE = "These probabilities were computed for another tree than model; fit the classifier again."


@dataclass(frozen=True, eq=False)
class LeafProbabilities[L](ArrayValue):
    """A matrix of nodes by classes. It is stored sparsely, because most leaves contain a single class."""

    classes: tuple[L, ...]
    flat_indices: Ints
    """`node * len(classes) + class_code` for each nonzero entry, ascending."""
    values: Floats

    @catch_resource_errors
    def __call__(self, model: Tree[L], x: Features) -> Result[Probabilities[L], str]:
        return Result.do(
            Probabilities(self.classes, self.expand_rows(leaves))
            for packed in pack_tree(model)
            for _ in require(packed.node_count == self._node_count, _TREE_MISMATCH_MESSAGE)
            for leaves in find_leaves(packed.without_unused_columns, x)
            for _ in _input.validate_table_size(len(leaves), len(self.classes))
        )

    def expand_rows(self, leaves: Codes) -> Floats:
        return expand_probabilities(
            freeze_array(leaves), self._node_offsets, self.flat_indices, self.values, len(self.classes)
        )

    @cached_property
    def _node_count(self) -> int | None:
        """The size of the tree, or `None` if `dataclasses.replace` has left arrays that the kernel must not read."""
        indices, values = self.flat_indices, self.values
        has_valid_types = isinstance(self.classes, tuple) and {type(indices), type(values)} == {np.ndarray}
        if not (has_valid_types and indices.dtype == np.int64 and values.dtype == np.float64):
            return None
        if not (indices.ndim == 1 and indices.shape == values.shape and len(indices) and self.classes):
            return None
        return indices.item(-1) // len(self.classes) + 1 if indices[0] >= 0 and is_ascending(indices) else None

    @cached_property
    def _node_offsets(self) -> Ints:
        """The index of the first entry of each node, followed by the number of entries."""
        return freeze_array(np.concatenate([[0], np.bincount(self.flat_indices // len(self.classes)).cumsum()]))


def compute_leaf_probabilities[L](
    training_set: TrainingSet[L], packed: PackedTrees[L]
) -> Result[LeafProbabilities[L], str]:
    data = training_set.data

    def compute_fractions(leaves: Codes) -> LeafProbabilities[L]:
        flat_indices, row_entries = np.unique(
            leaves.astype(np.int64) * data.class_count + data.labels, return_inverse=True
        )
        entry_weights = np.bincount(row_entries, data.weights if data.is_weighted else None)
        entry_leaves = flat_indices // data.class_count
        fractions = entry_weights / np.bincount(entry_leaves, entry_weights)[entry_leaves]
        return LeafProbabilities(training_set.classes or (), flat_indices, fractions)

    # The training table holds its dates as numbers already.
    numeric_tree = mark_valid(replace(packed, date_encodings=frozendict())) if packed.date_encodings else packed
    return find_leaves(numeric_tree, training_set.table).map(compute_fractions)


def attach_distributions[L](
    packed: PackedTrees[L], probabilities: LeafProbabilities[L]
) -> PackedTrees[Distribution[L]]:
    """Replace the label of each leaf by its class distribution. Equal distributions share one label."""
    leaves = np.flatnonzero(packed.split_columns == LEAF)
    rows = list(map(tuple, probabilities.expand_rows(leaves.astype(np.int32)).tolist()))
    codes = {row: code for code, row in enumerate(dict.fromkeys(rows))}
    node_values = packed.node_values.copy()
    node_values[leaves] = [codes[row] for row in rows]
    distributions = tuple(Distribution(probabilities.classes, row) for row in codes)
    return mark_valid(replace(packed, node_values=node_values)).replace_labels(distributions)
