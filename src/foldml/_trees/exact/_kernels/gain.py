"""The gains of the split candidates of a histogram, and their comparison.

The gain is the impurity decrease Σ (l − w·p)² / (w·v), summed over the classes, where l is the weight of the class in
the left child, p is its fraction in the node, and w and v are the weights of the children. Floating-point gains filter
the candidates, and `exact_comparison` decides between those within the tolerance.
"""

from foldml._base.arrays import Floats
from foldml._runtime.jit import inline_subroutine
from foldml._runtime.pointers import advance, load_scalar
from foldml._runtime.simd import (
    LANE_COUNT,
    broadcast,
    find_first_true,
    load,
    maximum,
    reduce_max,
    select,
    store,
    to_float64,
)
from foldml._trees.constants import HAS_MISSING, LEAF, MISSING_RIGHT
from foldml._trees.exact._kernels.exact_comparison import compare_splits
from foldml._trees.exact._kernels.scratch import ScratchBuffers
from foldml._trees.exact._kernels.state import NO_GAIN, BestSplit, Histogram, Node, Scan

_MAX_FLOAT_COMPARISON_WEIGHT = 400
"""Up to this node weight, distinct gains differ by at least 16 / weight**5, which is far more than the tolerance."""


@inline_subroutine
def compute_weight_bounds(node: Node, missing_right: int, reserved_weight: int) -> tuple[int, int]:
    """Return exclusive bounds on the weight of the left child."""
    left_margin = maximum(node.min_child_weight - 1, select(missing_right > 0, 0, reserved_weight))
    right_margin = maximum(node.min_child_weight - 1, select(missing_right > 0, reserved_weight, 0))
    return left_margin, node.total_weight - right_margin


@inline_subroutine
def compute_gains(scratch: ScratchBuffers, node: Node, scan: Scan, histogram: Histogram) -> float:
    """Fill the weight channel and the gains of a cumulative histogram, and return the maximum gain."""
    sums, stride = histogram.sums, histogram.stride
    weights, sample_counts = advance(sums, node.class_count * stride), advance(sums, (node.class_count + 1) * stride)
    lower_bound, upper_bound = compute_weight_bounds(node, scan.missing_right, scan.reserved_weight)
    max_gains = broadcast(NO_GAIN)
    for start in range(0, stride, LANE_COUNT):
        # The first two classes are peeled off, because most nodes have no others.
        first_sums = load(sums, start)
        left_weights = first_sums + load(sums, stride + start)
        for class_index in range(2, node.class_count):
            left_weights = left_weights + load(sums, class_index * stride + start)
        store(weights, start, left_weights)
        residuals = to_float64(first_sums) - to_float64(left_weights) * scratch.class_fractions[0]
        squares = residuals * residuals
        for class_index in range(1, node.scored_class_count):
            actual = to_float64(load(sums, class_index * stride + start))
            residuals = actual - to_float64(left_weights) * scratch.class_fractions[class_index]
            squares = squares + residuals * residuals
        is_allowed = (lower_bound < left_weights) & (left_weights < upper_bound)
        if node.needs_sample_counts:
            left_counts = load(sample_counts, start)
            is_allowed = (
                is_allowed & (node.min_leaf - 1 < left_counts) & (node.min_leaf - 1 < node.sample_count - left_counts)
            )
        denominators = to_float64(left_weights) * to_float64(node.total_weight - left_weights)
        gains = select(is_allowed, squares / denominators, NO_GAIN)
        store(histogram.gains, start, gains)
        max_gains = maximum(max_gains, gains)
    return reduce_max(max_gains)


@inline_subroutine
def find_next_at_least(values: Floats, start: int, stop: int, min_value: float) -> int:
    """Return the first index from `start` whose value is at least `min_value`, or else an index of at least `stop`."""
    while start < stop:
        lane = find_first_true(min_value <= load(values, start))
        start += lane
        if lane < LANE_COUNT:
            break
    return start


@inline_subroutine
def is_better_split(
    scratch: ScratchBuffers,
    node: Node,
    best: BestSplit,
    visit_index: int,
    tie_key: int,
    histogram: Histogram,
    candidate: int,
) -> bool:
    """Return whether an allowed candidate replaces `best`. Ties go to the lower `visit_index`, then `tie_key`."""
    difference = histogram.gains[candidate] - best.gain
    if best.column == LEAF or abs(difference) > node.tolerance:
        return best.column == LEAF or bool(difference > 0.0)
    sign = 0
    if node.total_weight > _MAX_FLOAT_COMPARISON_WEIGHT:
        sign = compare_splits(
            advance(histogram.sums, candidate),
            histogram.stride,
            scratch.best_left_sums,
            scratch.class_weights,
            node.class_count,
            node.total_weight,
        )
    return sign > 0 or (
        sign == 0 and (visit_index < best.visit_index or (visit_index == best.visit_index and tie_key < best.tie_key))
    )


@inline_subroutine
def accept_candidate(
    scratch: ScratchBuffers, node: Node, scan: Scan, tie_key: int, histogram: Histogram, candidate: int, boundary: int
) -> BestSplit:
    """Return `candidate` as the best split, and copy the sums of its left child to `scratch.best_left_sums`."""
    for channel in range(node.class_count + 1):
        scratch.best_left_sums[channel] = load_scalar(histogram.sums, channel * histogram.stride + candidate)
    flags = HAS_MISSING * (scan.missing_weight > 0) | MISSING_RIGHT * scan.missing_right
    return BestSplit(histogram.gains[candidate], scan.column, scan.visit_index, tie_key, boundary, flags)


@inline_subroutine
def recompute_best_gain(scratch: ScratchBuffers, node: Node) -> float:
    """Return the gain of the best split, in a form that is exactly 0 if the children have equal class fractions."""
    left_sums = scratch.best_left_sums
    left_weight, total_weight, squares = float(left_sums[node.class_count]), float(node.total_weight), 0.0
    for class_index in range(node.scored_class_count):
        scaled_residual = (
            load_scalar(left_sums, class_index) * total_weight - left_weight * scratch.class_weights[class_index]
        )
        residual = scaled_residual / total_weight
        squares += residual * residual
    return squares / (left_weight * float(node.total_weight - left_sums[node.class_count]))
