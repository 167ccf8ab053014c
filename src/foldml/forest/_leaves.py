"""The class counts of impure leaves. A pure leaf stores nothing, because its label determines its distribution."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from foldml._base.arrays import AnyArray, Codes, Floats, freeze_array
from foldml._trees import exact
from foldml._trees.constants import LEAF
from foldml.forest._arrays import CopiedArrays, are_ascending_indices, is_vector, is_within
from foldml.forest._kernels import count_leaf_classes


@dataclass(frozen=True, slots=True, eq=False)
class ImpureLeaves(CopiedArrays):
    """The leaves that hold several classes, as a sparse matrix with one entry for each class that a leaf holds."""

    indices: Codes
    """The index of each among all leaves of the forest, ascending."""
    sizes: Codes
    """The number of entries of each."""
    classes: Codes
    """The class code of each entry."""
    counts: Codes
    """For each entry, the number of bootstrap draws of its class that reached its leaf."""


_EMPTY_CODES = np.empty(0, np.int32)
NO_IMPURE_LEAVES = ImpureLeaves(_EMPTY_CODES, _EMPTY_CODES, _EMPTY_CODES, _EMPTY_CODES)


class LevelCounts(NamedTuple):
    """The fields of `ImpureLeaves` for the nodes of one frontier."""

    sizes: Codes
    classes: Codes
    counts: Codes


def _is_impure_leaf(nodes: exact.GrownNodes) -> AnyArray:
    is_impure_leaf: AnyArray = (nodes.split_columns == LEAF) & (nodes.scaled_impurities > 0)
    return is_impure_leaf


def count_level_classes(
    data: exact.TrainingData, frontier: exact.Frontier, level: exact.GrownNodes
) -> LevelCounts | None:
    """Count the classes in the impure leaves of `level`. Return `None` if it has none, or in regression."""
    if not data.class_count or not len(leaves := _is_impure_leaf(level).nonzero()[0]):
        return None
    return LevelCounts._make(
        count_leaf_classes(
            freeze_array(leaves),
            frontier.offsets,
            frontier.rows,
            frontier.multiplicities,
            data.labels,
            data.class_count,
        )
    )


def collect_impure_leaves(nodes: exact.GrownNodes, levels: Sequence[LevelCounts | None]) -> ImpureLeaves:
    """Group the counts of the interleaved `nodes` by tree, in the order of the packed leaves."""
    if not (counted_levels := [level for level in levels if level is not None]):
        return NO_IMPURE_LEAVES
    sizes, classes, counts = map(np.concatenate, zip(*counted_levels, strict=True))
    leaves = (nodes.split_columns == LEAF).nonzero()[0]
    is_impure = _is_impure_leaf(nodes).take(leaves)
    leaf_trees = nodes.tree_indices.take(leaves).astype(np.int16)  # NumPy sorts 16-bit integers with a radix sort
    impure_trees = leaf_trees.compress(is_impure)
    entry_order = impure_trees.repeat(sizes).argsort(kind="stable")
    return ImpureLeaves(
        indices=is_impure.take(leaf_trees.argsort(kind="stable")).nonzero()[0].astype(np.int32),
        sizes=sizes.take(impure_trees.argsort(kind="stable")),
        classes=classes.take(entry_order),
        counts=counts.take(entry_order),
    )


def concatenate_impure_leaves(batches: Sequence[ImpureLeaves], leaf_counts: Sequence[int]) -> ImpureLeaves:
    """Concatenate the impure leaves of consecutive batches, which have `leaf_counts` leaves in total each."""
    first_leaves = np.cumsum([0, *leaf_counts[:-1]])
    indices = [batch.indices + first_leaf for batch, first_leaf in zip(batches, first_leaves, strict=True)]
    return ImpureLeaves(
        indices=np.concatenate(indices, dtype=np.int32),
        sizes=np.concatenate([batch.sizes for batch in batches]),
        classes=np.concatenate([batch.classes for batch in batches]),
        counts=np.concatenate([batch.counts for batch in batches]),
    )


def find_violated_requirement(leaves: ImpureLeaves, leaf_labels: AnyArray, class_count: int) -> str | None:
    """Return what `leaves` must do and does not. `leaf_labels` holds the class code of every leaf of the forest."""
    if not all(is_vector(array, np.int32) for array in (leaves.indices, leaves.sizes, leaves.classes, leaves.counts)):
        return "hold 1-D int32 arrays"
    if not are_ascending_indices(leaves.indices, len(leaf_labels)):
        return "list leaves of the trees, in order"
    if len(leaves.sizes) != len(leaves.indices) or not is_within(leaves.sizes, 2, class_count + 1):
        return f"have a size from 2 to the number of classes, {class_count:,}, for each leaf"
    if not leaves.sizes.sum(dtype=np.int64) == len(leaves.classes) == len(leaves.counts):
        return "have as many classes and counts as the total of the sizes"
    if not is_within(leaves.classes, 0, class_count) or not is_within(leaves.counts, 1, 2**31):
        return f"hold class indices below {class_count:,} and positive counts"
    first_entries = leaves.sizes.cumsum() - leaves.sizes
    label_counts = leaves.counts * (leaves.classes == leaf_labels.take(leaves.indices).repeat(leaves.sizes))
    if (np.maximum.reduceat(label_counts, first_entries) < np.maximum.reduceat(leaves.counts, first_entries)).any():
        return "have the greatest count of each leaf at the label of that leaf"
    return None


def build_distribution_table(leaves: ImpureLeaves, labels: Floats) -> tuple[Floats, Floats]:
    """Return the `distributions` that `_kernels.sum_distributions` reads, and the value that refers to each leaf."""
    first_entries = leaves.sizes.cumsum() - leaves.sizes
    totals = np.add.reduceat(leaves.counts, first_entries, dtype=np.int64)
    header_rows = first_entries + np.arange(len(leaves.sizes))
    entry_rows = np.arange(len(leaves.classes)) + np.arange(1, len(leaves.sizes) + 1).repeat(leaves.sizes)
    table = np.empty((len(header_rows) + len(entry_rows), 2))
    table[header_rows, 0], table[header_rows, 1] = labels, leaves.sizes
    table[entry_rows, 0], table[entry_rows, 1] = leaves.classes, leaves.counts / totals.repeat(leaves.sizes)
    return freeze_array(table), -1.0 - header_rows
