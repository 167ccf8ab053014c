"""The kernels of a forest: bootstrap sampling, class counts of leaves, and the aggregation of its trees.

`predictions[tree, row]` is the value of a leaf, or NaN where the tree is excluded for that row. In classification, the
value of a pure leaf is its class code, and that of an impure leaf is `-1 - i`. Row i of `distributions` then holds the
leaf's label and number of classes, and each following row holds one of those classes and its fraction.
"""

import math

import numpy as np

from foldml._base.arrays import Codes, Floats, Ints
from foldml._runtime.jit import inline_subroutine, kernel
from foldml._trees.splitmix import draw_index, draw_int64

_TIE_TOLERANCE = 2.0**-52
"""Times n squared, this exceeds the rounding error of the difference between two classes' sums over n trees."""


@kernel
def draw_seeds(seed: int, count: int) -> Ints:
    """Return the first `count` outputs of the SplitMix64 stream of `seed`."""
    seeds = np.empty(count, np.int64)
    for i in range(count):
        seeds[i] = draw_int64(seed, i + 1)
    return seeds


@kernel
def draw_bootstrap_samples(
    seeds: Ints, row_count: int, cumulative_weights: Ints, draw_count: int
) -> tuple[Ints, Codes, Codes, Ints]:
    """For each seed, draw `draw_count` rows with replacement, and then the seed of the root of the tree.

    A uniform integer from `cumulative_weights[r - 1]` up to `cumulative_weights[r]` selects row r. If that array is
    empty, each row has weight 1. Return the offsets of the samples, their distinct rows in ascending order, the
    multiplicities of those rows, and the root seeds.
    """
    offsets, root_seeds = np.empty(len(seeds) + 1, np.int64), np.empty(len(seeds), np.int64)
    rows, multiplicities = np.empty(len(seeds) * row_count, np.int32), np.empty(len(seeds) * row_count, np.int32)
    counts, guide_table = np.empty(row_count, np.int32), np.empty(len(cumulative_weights), np.int32)
    total_weight, row = cumulative_weights[-1] if len(cumulative_weights) else row_count, 0
    # The guide table holds the first row of each of `row_count` equal intervals, so a search takes one or two steps.
    for interval in range(len(cumulative_weights)):
        while cumulative_weights[row] <= interval * total_weight // row_count:
            row += 1
        guide_table[interval] = row
    offsets[0] = stop = 0
    for sample, seed in enumerate(seeds):
        for row in range(row_count):
            counts[row] = 0
        for draw in range(draw_count):
            row = variate = draw_index(seed, draw + 1, total_weight)
            if len(cumulative_weights):
                row = guide_table[variate * row_count // total_weight]
                while cumulative_weights[row] <= variate:
                    row += 1
            counts[np.uint32(row)] += 1
        for row in range(row_count):
            rows[stop], multiplicities[stop] = row, counts[row]
            stop += counts[row] > 0
        offsets[sample + 1], root_seeds[sample] = stop, draw_int64(seed, draw_count + 1)
    return offsets, rows[:stop], multiplicities[:stop], root_seeds


@kernel
def count_leaf_classes(
    leaves: Ints, offsets: Ints, rows: Codes, multiplicities: Codes, labels: Codes, class_count: int
) -> tuple[Codes, Codes, Codes]:
    """Return the number of classes in each of `leaves` of a frontier, those classes, and their sample counts.

    The classes of a leaf are in order of first occurrence, so its cost does not depend on `class_count`.
    """
    capacity = entry_count = 0
    for leaf in leaves:
        capacity += min(offsets[leaf + 1] - offsets[leaf], class_count)
    sizes, class_totals = np.empty(len(leaves), np.int32), np.zeros(class_count, np.int32)
    classes, counts = np.empty(capacity + 1, np.int32), np.empty(capacity, np.int32)
    for i in range(len(leaves)):
        first_entry = entry_count
        for position in range(offsets[leaves[i]], offsets[leaves[i] + 1]):
            label = np.uint32(labels[np.uint32(rows[position])])
            classes[entry_count] = label  # the next row overwrites it unless the class is new, which avoids a branch
            entry_count += class_totals[label] == 0
            class_totals[label] += multiplicities[position]
        for entry in range(first_entry, entry_count):
            counts[entry], class_totals[classes[entry]] = class_totals[classes[entry]], 0
        sizes[i] = entry_count - first_entry
    return sizes, classes[:entry_count], counts[:entry_count]


@inline_subroutine
def _break_tie(predictions: Floats, distributions: Floats, sums: Floats, row: int, min_tied_sum: float) -> int:
    """Return the tied class that a tree predicts first, or the first tied class if no tree predicts one."""
    for tree in range(len(predictions)):
        value = predictions[tree, row]
        label = distributions[int(-1.0 - value), 0] if value < 0 else value
        if label >= 0 and sums[row, int(label)] >= min_tied_sum:
            return int(label)
    class_code = 0
    while sums[row, class_code] < min_tied_sum:
        class_code += 1
    return class_code


@kernel
def sum_distributions(
    predictions: Floats, distributions: Floats, initial_sums: Floats, class_count: int
) -> tuple[Floats, Codes, Floats]:
    """Add the class distributions of the leaves to `initial_sums[row, class]`, which is empty for zeros.

    Return the sums, the winning class of each row, and its margin over the runner-up. A row is summed in tree order,
    with additions only, so its sums depend neither on the other rows nor on the CPU. Classes within rounding error of
    the greatest sum are tied, and all receive that sum.
    """
    tree_count, row_count = predictions.shape
    sums = np.zeros((row_count, class_count))
    winners, margins = np.empty(row_count, np.int32), np.empty(row_count, np.float64)
    for row in range(len(initial_sums)):
        for class_code in range(class_count):
            sums[row, class_code] = initial_sums[row, class_code]
    for tree in range(tree_count):
        for row in range(row_count):
            value = predictions[tree, row]
            if value >= 0:
                sums[row, np.uint32(value)] += 1.0
            elif value < 0:
                header = int(-1.0 - value)
                for entry in range(header + 1, header + 1 + int(distributions[np.uint64(header), 1])):
                    sums[row, np.uint32(distributions[np.uint64(entry), 0])] += distributions[np.uint64(entry), 1]
    for row in range(row_count):
        max_sum, runner_up_sum, winner = 0.0, 0.0, 0
        for class_code in range(class_count):
            class_sum = sums[row, class_code]
            runner_up_sum = max(runner_up_sum, min(max_sum, class_sum))
            winner, max_sum = class_code if class_sum > max_sum else winner, max(max_sum, class_sum)
        min_tied_sum = max_sum - tree_count * tree_count * _TIE_TOLERANCE
        if runner_up_sum >= min_tied_sum:
            winner = _break_tie(predictions, distributions, sums, row, min_tied_sum)
            for class_code in range(class_count):
                if sums[row, class_code] >= min_tied_sum:
                    sums[row, class_code] = max_sum
        winners[row], margins[row] = winner, max_sum - runner_up_sum
    return sums, winners, margins


@kernel
def average_predictions(predictions: Floats) -> Floats:
    """Return the mean for each row. Summing offsets from its first prediction makes it exact if the trees agree."""
    tree_count, row_count = predictions.shape
    origins, offset_sums, counts = np.zeros(row_count), np.zeros(row_count), np.zeros(row_count)
    for tree in range(tree_count):
        for row in range(row_count):
            prediction, is_included = predictions[tree, row], not math.isnan(predictions[tree, row])
            origins[row] = prediction if is_included & (counts[row] == 0) else origins[row]
            offset_sums[row] += prediction - origins[row] if is_included else 0.0
            counts[row] += is_included
    for row in range(row_count):
        origins[row] += offset_sums[row] / max(counts[row], 1.0)
    return origins
