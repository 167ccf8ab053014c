"""The kernels that derive importances and probabilities from the leaves that rows reach."""

import numpy as np

from foldml._base.arrays import Codes, Floats, Ints
from foldml._runtime.jit import kernel


@kernel
def compute_branch_gains(
    branch_nodes: Ints, leaves: Codes, classes: Codes, weighted_values: Floats, weights: Floats, class_count: int
) -> Floats:
    """Return the weight times the impurity decrease of each branch.

    That is Σ w·v / (w + v) × d² over the classes, for children of weights w and v whose means differ by d. The value
    of a row is 1 in classification. In regression it is the target, and all rows have class 0.
    """
    gains = np.zeros(len(branch_nodes))
    node_weights, node_sums = np.zeros(2 * len(branch_nodes) + 1), np.zeros(2 * len(branch_nodes) + 1)
    for row in range(len(leaves)):
        node_weights[leaves[row]] += weights[row]
    for class_index in range(class_count):
        for node in range(len(node_sums)):
            node_sums[node] = 0.0
        for row in range(len(leaves)):
            node_sums[leaves[row]] += weighted_values[row] * (classes[row] == class_index)
        for branch in range(len(branch_nodes) - 1, -1, -1):
            node, left, right = branch_nodes[branch], 2 * branch + 1, 2 * branch + 2
            left_weight, right_weight = node_weights[left], node_weights[right]
            node_weights[node], node_sums[node] = left_weight + right_weight, node_sums[left] + node_sums[right]
            if left_weight > 0 and right_weight > 0:
                difference = node_sums[left] / left_weight - node_sums[right] / right_weight
                gains[branch] += left_weight * (right_weight / (left_weight + right_weight)) * difference * difference
    return gains


@kernel
def expand_probabilities(
    leaves: Codes, node_offsets: Ints, flat_indices: Ints, values: Floats, class_count: int
) -> Floats:
    """Return one dense row for each of `leaves`, from the sparse matrix of a `LeafProbabilities`."""
    probabilities = np.zeros((len(leaves), class_count))
    for row, leaf in enumerate(leaves):
        for i in range(node_offsets[leaf], node_offsets[leaf + 1]):
            probabilities[row, flat_indices[i] - leaf * class_count] = values[i]
    return probabilities
