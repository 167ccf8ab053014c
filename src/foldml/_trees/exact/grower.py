"""Tree growth as a fold over frontiers, and the conversion of its result to `PackedTrees`."""

from collections.abc import Callable
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from returns.maybe import Maybe, Nothing, Some

from foldml._base.arrays import Floats, Ints
from foldml._base.folds import reduce_until_nothing
from foldml._base.linked_list import LinkedList, to_list
from foldml._input import Categories
from foldml._trees.constants import LEAF
from foldml._trees.exact._kernels.level import split_level
from foldml._trees.exact._kernels.state import Frontier, GrownNodes, SplitConstraints, TrainingData
from foldml._trees.exact.frontier import RootSamples, create_root_frontier, divide_for_cache, divide_for_interrupts
from foldml._trees.exact.settings import GrowthLimits
from foldml._trees.packed import PackedTrees


class _PartialTrees[S](NamedTuple):
    """The trees so far. Each level and each frontier is paired with its depth."""

    levels: LinkedList[tuple[int, GrownNodes, S]]
    frontiers: tuple[tuple[int, Frontier], ...]
    """The nodes that remain to be split, from left to right."""


def grow_trees(data: TrainingData, limits: GrowthLimits, samples: RootSamples) -> GrownNodes:
    """Grow one tree for each sample."""
    return grow_and_summarize_trees(data, limits, samples, lambda _frontier, _level: None)[0]


def grow_and_summarize_trees[S](
    data: TrainingData, limits: GrowthLimits, samples: RootSamples, summarize_level: Callable[[Frontier, GrownNodes], S]
) -> tuple[GrownNodes, list[S]]:
    """Also return `summarize_level` of each frontier and its nodes, in node order. No later step has their rows."""

    def split_next_frontier(trees: _PartialTrees[S]) -> Maybe[_PartialTrees[S]]:
        """Turn the leftmost frontier into leaves and branches, or return `Nothing` if there is nowhere to split."""
        if not trees.frontiers:
            return Nothing
        (depth, frontier), *remaining = trees.frontiers
        constraints = SplitConstraints(depth != limits.max_depth, limits.min_leaf, limits.max_features)
        level, children = split_level(data, constraints, frontier)
        # The children come first, so a part of a divided frontier is completed while its records are in the cache.
        halves = divide_for_cache(data, Frontier._make(children))
        deeper = [(depth + 1, part) for half in halves for part in divide_for_interrupts(data, half)]
        nodes = GrownNodes._make(level)
        levels = (trees.levels, (depth, nodes, summarize_level(frontier, nodes)))
        return Some(_PartialTrees(levels, (*deeper, *remaining)))

    roots = create_root_frontier(data, samples)
    max_node_count = 2 * data.row_count * roots.node_count
    frontiers = tuple((0, part) for part in divide_for_interrupts(data, roots))
    trees = reduce_until_nothing(split_next_frontier, _PartialTrees[S](None, frontiers), max_node_count)
    _, levels, summaries = zip(*sorted(to_list(trees.levels), key=itemgetter(0)), strict=True)
    return GrownNodes(*map(np.concatenate, zip(*levels, strict=True))), list(summaries)


def find_branches(nodes: GrownNodes) -> Ints:
    return np.flatnonzero(nodes.split_columns != LEAF)


def pack_grown_nodes[L](
    nodes: GrownNodes, columns: tuple[str, ...], categories: tuple[Categories, ...], labels: tuple[L, ...] | None
) -> tuple[PackedTrees[L], Floats]:
    """Group the interleaved nodes by tree. Return the packed trees and the gain of each branch."""
    branches = find_branches(nodes)
    tree_count = len(nodes.split_columns) - 2 * len(branches)
    split_columns, split_categories = nodes.split_columns, nodes.split_categories
    node_values = np.where(split_columns == LEAF, nodes.predictions, nodes.thresholds)
    impurities, tree_offsets = _compute_split_impurities(nodes, tree_count), np.array([0, len(split_columns)])
    if tree_count > 1:
        node_trees = nodes.tree_indices.astype(np.int16)  # NumPy's stable sort of 16-bit integers is a radix sort
        branch_trees = node_trees.take(branches)
        node_order, branch_order = node_trees.argsort(kind="stable"), branch_trees.argsort(kind="stable")
        if len(split_categories):
            category_trees = branch_trees.repeat(nodes.split_category_counts.take(branches))
            split_categories = split_categories.take(category_trees.argsort(kind="stable"))
        tree_offsets = node_trees.searchsorted(np.arange(tree_count + 1, dtype=np.int16), sorter=node_order)
        split_columns, node_values = split_columns.take(node_order), node_values.take(node_order)
        impurities, branches = impurities.take(branch_order), branches.take(branch_order)
    split_category_counts = nodes.split_category_counts.take(branches if len(split_categories) else branches[:0])
    packed = PackedTrees(
        columns=columns,
        categories=categories,
        labels=labels,
        tree_offsets=tree_offsets,
        split_columns=split_columns,
        node_values=node_values,
        impurities=impurities,
        flags=nodes.flags.take(branches).astype(np.uint8),
        split_category_counts=split_category_counts[split_category_counts > 0],
        split_categories=split_categories,
    )
    return packed, nodes.gains.take(branches)


def _compute_split_impurities(nodes: GrownNodes, tree_count: int) -> Floats:
    """Return the weighted mean impurity of the children of each branch, with one division so that it rounds once."""
    left, right = slice(tree_count, None, 2), slice(tree_count + 1, None, 2)
    left_weights, right_weights = nodes.weights[left], nodes.weights[right]
    numerators = nodes.scaled_impurities[left] * right_weights + nodes.scaled_impurities[right] * left_weights
    impurities: Floats = numerators / (left_weights * right_weights * (left_weights + right_weights))
    return impurities
