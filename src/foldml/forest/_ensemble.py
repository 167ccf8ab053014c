"""The trees of a valid forest in the form that prediction reads, and the aggregation of their leaves."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from foldml._base.arrays import AnyArray, Codes, Floats, Ints, freeze_array
from foldml._trees._kernels import TraversalTable, traverse
from foldml._trees.constants import LEAF
from foldml._trees.packed import PackedTrees, mark_valid
from foldml._trees.traversal import FeatureView
from foldml.forest._kernels import average_predictions, sum_distributions
from foldml.forest._leaves import ImpureLeaves, build_distribution_table

_EMPTY_MATRIX = freeze_array(np.empty((0, 2)))
_MIN_EARLY_EXIT_TRAVERSALS = 1 << 14
_ROUNDING_ALLOWANCE = 2.0**-10
"""Greater than the rounding error of a margin plus the tolerance of a tie, even for `limits.TREES` trees."""


class Ensemble(NamedTuple):
    table: TraversalTable
    roots: Ints
    distributions: Floats
    """The table that the negative values of impure leaves refer to; see `_kernels`."""
    class_count: int
    """0 for regression."""


def build_ensemble(packed: PackedTrees[float], leaves: ImpureLeaves, class_count: int) -> Ensemble:
    """Return trees whose leaves are one-hot, except for `leaves`."""
    roots = packed.tree_offsets[:-1]
    if not len(leaves.indices):
        return Ensemble(packed.traversal_table, roots, _EMPTY_MATRIX, class_count)
    nodes = (packed.split_columns == LEAF).nonzero()[0].take(leaves.indices)
    # The reference replaces the label in the node, so that a pure leaf needs no further memory access.
    node_values = packed.node_values.copy()
    distributions, node_values[nodes] = build_distribution_table(leaves, node_values.take(nodes))
    table = mark_valid(replace(packed, node_values=node_values)).traversal_table
    return Ensemble(table, roots, distributions, class_count)


def find_leaf_values(
    ensemble: Ensemble, features: FeatureView, rows: Codes, start: int = 0, stop: int | None = None
) -> Floats:
    """Return the value of the leaf that each row reaches in the trees from `start` up to `stop`, as `[tree, row]`."""
    roots = ensemble.roots[start:stop]
    values = traverse(ensemble.table, features, roots, freeze_array(rows))[1]
    return freeze_array(values.reshape(len(roots), len(rows)))


def aggregate_leaf_values(ensemble: Ensemble, leaf_values: Floats) -> AnyArray:
    """Reduce read-only `leaf_values[tree, row]` to the class code of each row, or to the mean in regression."""
    if not ensemble.class_count:
        return average_predictions(leaf_values)
    return sum_distributions(leaf_values, ensemble.distributions, _EMPTY_MATRIX, ensemble.class_count)[1]


def find_vote_winners(votes: Floats, class_count: int) -> Codes:
    """Return the most frequent class code of each row in `votes[voter, row]`."""
    return sum_distributions(freeze_array(votes), _EMPTY_MATRIX, _EMPTY_MATRIX, class_count)[1]


def compute_probabilities(ensemble: Ensemble, features: FeatureView, rows: Codes) -> Floats:
    leaf_values = find_leaf_values(ensemble, features, rows)
    sums = sum_distributions(leaf_values, ensemble.distributions, _EMPTY_MATRIX, ensemble.class_count)[0]
    return sums / len(leaf_values)


def predict_rows(ensemble: Ensemble, features: FeatureView, rows: Codes) -> AnyArray:
    """Return the class code or the number for each of `rows`."""
    tree_count = len(ensemble.roots)
    first_stop = 4 * tree_count // 7 + 1  # no class is certain before more than half of the trees are summed
    if not ensemble.class_count or first_stop >= tree_count or tree_count * len(rows) < _MIN_EARLY_EXIT_TRAVERSALS:
        return aggregate_leaf_values(ensemble, find_leaf_values(ensemble, features, rows))
    return _classify_with_early_exit(ensemble, features, rows, _EMPTY_MATRIX, 0, first_stop)


def _classify_with_early_exit(
    ensemble: Ensemble, features: FeatureView, rows: Codes, initial_sums: Floats, start: int, stop: int
) -> Codes:
    """Add the trees from `start` up to `stop` to `initial_sums`. Only rows whose class is uncertain continue."""
    tree_count = len(ensemble.roots)
    leaf_values = find_leaf_values(ensemble, features, rows, start, stop)
    sums, winners, margins = sum_distributions(leaf_values, ensemble.distributions, initial_sums, ensemble.class_count)
    undecided = (margins <= tree_count - stop + _ROUNDING_ALLOWANCE).nonzero()[0]  # a tree adds at most 1 to a class
    if not len(undecided):
        return winners
    if stop == tree_count:  # the tie rule needs the leaves of all trees
        winners[undecided] = aggregate_leaf_values(ensemble, find_leaf_values(ensemble, features, rows[undecided]))
        return winners
    next_stop = min(stop + tree_count // 7 + 1, tree_count)
    next_sums = freeze_array(sums.take(undecided, 0))
    winners[undecided] = _classify_with_early_exit(ensemble, features, rows[undecided], next_sums, stop, next_stop)
    return winners
