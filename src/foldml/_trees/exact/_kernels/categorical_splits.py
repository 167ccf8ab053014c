"""The best split of a categorical column into two sets of categories.

For each class, the categories are sorted by their fraction of that class, and every prefix is a candidate. So is each
single category against the rest. With two classes, or in regression, the candidates include the best of all subsets.
"""

from foldml._runtime.jit import inline_subroutine
from foldml._runtime.pointers import advance, load_scalar
from foldml._runtime.simd import (
    LANE_COUNT,
    arange,
    broadcast,
    compress,
    count_true,
    gather,
    load,
    maximum,
    select,
    store,
)
from foldml._trees.exact._kernels.category_orderings import (
    find_best_ordering,
    is_gram_matrix_faster,
    sort_by_class_fraction,
    sum_category_weights,
)
from foldml._trees.exact._kernels.gain import accept_candidate, compute_gains, is_better_split
from foldml._trees.exact._kernels.histogram import accumulate_histogram, get_histogram, make_cumulative
from foldml._trees.exact._kernels.scratch import ScratchBuffers, round_up_to_lanes
from foldml._trees.exact._kernels.state import MISSING_RANK, BestSplit, Histogram, Node, Scan

_MIN_GAIN_FRACTION = 2.0**-10


@inline_subroutine
def _bin_categories(scratch: ScratchBuffers, node: Node, max_rank: int) -> int:
    """Renumber `scratch.ranks` so that the categories present count from 1, and return their number."""
    is_present, bin_of_rank, bin_count = scratch.category_is_present, scratch.category_lookup, 0
    is_present[MISSING_RANK] = 1
    for i in range(0, node.size, 4):  # `gather_ranks` pads the ranks with that of the first row
        is_present[scratch.ranks[i]] = is_present[scratch.ranks[i + 1]] = 1
        is_present[scratch.ranks[i + 2]] = is_present[scratch.ranks[i + 3]] = 1
    for start in range(0, max_rank + 1, LANE_COUNT):
        mask = load(is_present, start) > 0
        store(scratch.category_ranks, bin_count, compress(mask, arange(start)))
        bin_count += count_true(mask)
    for bin_index in range(bin_count):
        rank = load_scalar(scratch.category_ranks, bin_index)
        bin_of_rank[rank], is_present[rank] = bin_index, 0
    for start in range(0, node.size if bin_count <= max_rank else 0, LANE_COUNT):
        store(scratch.ranks, start, gather(bin_of_rank, scratch.ranks, start, 1))
    return bin_count - 1


@inline_subroutine
def _arrange_candidates(
    scratch: ScratchBuffers, node: Node, scan: Scan, histogram: Histogram, category_count: int, is_one_vs_rest: bool
) -> None:
    """Fill `histogram` so that its prefix sum at bin i is the first i + 1 sorted categories, or category i alone."""
    for channel in range(node.channel_count):
        sums = advance(scratch.category_sums, channel * (category_count + 1))
        # Bin 0 gains the missing values if they go left, and regains them if it is a difference from their bin.
        missing_sums = select(arange(0) < 1, broadcast(sums[0] * (1 - scan.missing_right + is_one_vs_rest)), 0)
        for start in range(0, histogram.stride, LANE_COUNT):
            if is_one_vs_rest:
                increments = load(sums, start + 1) - load(sums, start)
            else:
                increments = gather(sums, scratch.category_order, start, 1)
            increments = select(arange(start) < category_count, increments + missing_sums, 0)
            store(histogram.sums, channel * histogram.stride + start, increments)
            missing_sums = broadcast(0)


@inline_subroutine
def _penalize_gains(histogram: Histogram, candidate_count: int, max_gain: float, penalty: float) -> float:
    """Subtract `penalty` from the gains and return the new maximum. A small fraction remains, to keep their order."""
    for candidate in range(candidate_count):
        gain = load_scalar(histogram.gains, candidate)
        histogram.gains[candidate] = gain if gain < 0 else maximum(gain - penalty, gain * _MIN_GAIN_FRACTION)
    return maximum(max_gain - penalty, max_gain * _MIN_GAIN_FRACTION)


@inline_subroutine
def search_categories(
    scratch: ScratchBuffers,
    node: Node,
    column: int,
    visit_index: int,
    missing_weight: int,
    max_rank: int,
    is_penalized: bool,
    offset: int,
    best: BestSplit,
) -> BestSplit:
    """Update `best` with the splits of the categories in `scratch.ranks`. Of equal splits, the first one wins.

    The histogram starts at bin `offset`. With `is_penalized`, the gain expected of a random column is subtracted.
    """
    category_count = _bin_categories(scratch, node, max_rank)
    histogram = get_histogram(scratch, node, offset, round_up_to_lanes(category_count))
    penalty = is_penalized * node.impurity * (category_count - 1) / (node.size - 1)
    accumulate_histogram(scratch, node, scratch.category_sums, category_count + 1, scratch.ranks, 0, node.size, 0, 0)
    sum_category_weights(scratch, node, category_count + 1)
    first_class, class_stop = 0, 1 if category_count <= 2 else node.scored_class_count
    if class_stop > 1 and is_gram_matrix_faster(node, category_count):
        first_class = find_best_ordering(scratch, node, category_count + 1)
        class_stop = first_class + 1
    # One ordering contains the optimum, unless there are more than two classes, missing values or a minimum leaf size.
    needs_one_vs_rest = (category_count > 2) & ((node.class_count > 2) | (missing_weight > 0) | (node.min_leaf > 1))
    for class_index in range(first_class, class_stop + needs_one_vs_rest):
        is_one_vs_rest = class_index == class_stop
        if not is_one_vs_rest:
            sort_by_class_fraction(scratch, node, class_index, category_count + 1)
        for missing_right in range(category_count == 1, 2 if missing_weight else 1):
            reserved_weight = missing_weight * (category_count > 1)
            scan = Scan(column, visit_index, missing_weight, MISSING_RANK, missing_right, reserved_weight)
            _arrange_candidates(scratch, node, scan, histogram, category_count, is_one_vs_rest)
            make_cumulative(node, histogram)
            max_gain = compute_gains(scratch, node, scan, histogram)
            if is_penalized and max_gain > 0:
                max_gain = _penalize_gains(histogram, category_count, max_gain, penalty)
            min_gain = maximum(max_gain, best.gain) - node.tolerance
            accepted = -1
            for candidate in range(category_count):
                if histogram.gains[candidate] >= min_gain and is_better_split(
                    scratch, node, best, visit_index, 0, histogram, candidate
                ):
                    best = accept_candidate(scratch, node, scan, 0, histogram, candidate, category_count)
                    accepted = candidate
            for i in range(category_count if accepted >= 0 else 0):
                bin_index = i + 1 if is_one_vs_rest else load_scalar(scratch.category_order, i)
                goes_right = i != accepted if is_one_vs_rest else i > accepted
                code = load_scalar(scratch.category_ranks, bin_index) - 1
                scratch.best_categories[bin_index - 1] = 2 * code + goes_right
    return best
