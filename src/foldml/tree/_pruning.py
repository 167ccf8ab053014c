"""Minimal cost-complexity pruning: a subtree stays only if it decreases the impurity by more than alpha per split."""

import heapq
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from foldml._base.arrays import Floats
from foldml._trees.constants import LEAF
from foldml._trees.exact import GrownNodes, find_branches

_ALPHA_TOLERANCE = 1e-12
"""Alphas within this relative distance are treated as equal, because they differ only by rounding."""


@dataclass(frozen=True, slots=True)
class PruningStep:
    """The tree that `Settings(pruning=alpha)` produces: the weighted mean impurity of its leaves, and their number."""

    alpha: float
    impurity: float
    leaves: int


class _WeakestLink(NamedTuple):
    """A group of splits that are pruned together. Its alpha is negated, so that a min-heap yields the highest first."""

    negated_alpha: float
    gain: float
    split_count: int


def _find_weakest_links(nodes: GrownNodes) -> tuple[Floats, list[_WeakestLink]]:
    """Return the alpha at which each branch becomes a leaf, and the links of the whole tree by ascending alpha."""
    gains = (nodes.gains / nodes.weights[0]).tolist()
    alphas = np.zeros(len(gains))
    subtree_heaps: dict[int, list[_WeakestLink]] = {}
    for branch, node in reversed(list(enumerate(find_branches(nodes).tolist()))):
        child_heaps = subtree_heaps.pop(2 * branch + 1, []), subtree_heaps.pop(2 * branch + 2, [])
        smaller_heap, heap = sorted(child_heaps, key=len)
        for link in smaller_heap:
            heapq.heappush(heap, link)
        gain, split_count = gains[node], 1
        # A descendant with a higher alpha than this branch is pruned together with it.
        while heap and -heap[0].negated_alpha >= gain / split_count:
            link = heapq.heappop(heap)
            gain, split_count = gain + link.gain, split_count + link.split_count
        alphas[node] = gain / split_count
        heapq.heappush(heap, _WeakestLink(-gain / split_count, gain, split_count))
        subtree_heaps[node] = heap
    return alphas, sorted(subtree_heaps.get(0, []), reverse=True)


def prune_nodes(nodes: GrownNodes, alpha: float) -> GrownNodes:
    stays_branch = (nodes.split_columns != LEAF) & (_find_weakest_links(nodes)[0] > alpha * (1 + _ALPHA_TOLERANCE))
    is_reachable = np.ones(len(stays_branch), np.bool_)
    for branch, node in enumerate(find_branches(nodes).tolist()):
        is_reachable[2 * branch + 1 : 2 * branch + 3] = is_reachable[node] and stays_branch[node]
    collapsed = nodes._replace(
        split_columns=np.where(stays_branch, nodes.split_columns, np.int32(LEAF)),
        split_category_counts=nodes.split_category_counts * stays_branch,
    )
    split_categories = nodes.split_categories[(is_reachable & stays_branch).repeat(nodes.split_category_counts)]
    return GrownNodes._make([*(field[is_reachable] for field in collapsed[:-1]), split_categories])


def compute_pruning_path(nodes: GrownNodes) -> tuple[PruningStep, ...]:
    is_leaf = nodes.split_columns == LEAF
    impurity = float((nodes.scaled_impurities[is_leaf] / nodes.weights[is_leaf]).sum() / nodes.weights[0])
    path = [PruningStep(0.0, impurity, int(is_leaf.sum()))]
    for link in _find_weakest_links(nodes)[1]:
        previous = path[-1]
        has_same_alpha = -link.negated_alpha <= previous.alpha * (1 + _ALPHA_TOLERANCE)
        alpha = path.pop().alpha if has_same_alpha else -link.negated_alpha
        path.append(PruningStep(alpha, previous.impurity + link.gain, previous.leaves - link.split_count))
    return tuple(path)
