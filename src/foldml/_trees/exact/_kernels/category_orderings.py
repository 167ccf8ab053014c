"""The orderings of the categories of a node, one for each class, and the choice between those of many classes.

The gains of one ordering cost classes × categories operations, so evaluating all orderings is quadratic in the class
count. But a purity depends on the classes only through sums of squares, and Σ l² is the sum of the entries of the Gram
matrix G[a, b] = Σ (class weight in category a) × (class weight in category b) over the categories on the left. With G,
all orderings together cost at most rows × categories operations, in exact integers.

Bin 0 of `scratch.category_sums` holds the missing values, and the categories follow in the order of their names.
"""

from typing import NamedTuple

from foldml._runtime.jit import inline_subroutine
from foldml._runtime.pointers import advance, load_scalar
from foldml._runtime.simd import LANE_COUNT, arange, broadcast, load, minimum, select, store
from foldml._runtime.wide_integers import approximate_int128, to_int128, view_as_int128
from foldml._trees.exact._kernels.exact_comparison import Purity, compare_purities
from foldml._trees.exact._kernels.gain import compute_weight_bounds
from foldml._trees.exact._kernels.scratch import ScratchBuffers
from foldml._trees.exact._kernels.state import MIN_GRAM_CLASSES, Node

_PURITY_ERROR = 2.0**-48
"""More than twice the relative rounding error of an approximate purity."""


class _GramMatrix(NamedTuple):
    """G, and vectors with one entry per bin."""

    lower_triangle: list[int]
    row_sums: list[int]
    name_order_increments: list[int]
    """The increase in Σ l² when a category joins all the categories that precede it by name."""
    increments: list[int]
    """The same in the current ordering."""
    total: int


class _BestPurity(NamedTuple):
    exact: Purity
    approximate: float
    class_index: int


@inline_subroutine
def sum_category_weights(scratch: ScratchBuffers, node: Node, bin_count: int) -> None:
    """Fill `scratch.category_weights`."""
    for start in range(0, bin_count, LANE_COUNT):
        weights = broadcast(0)
        for class_index in range(node.class_count):
            weights = weights + load(scratch.category_sums, class_index * bin_count + start)
        store(scratch.category_weights, start, weights)


@inline_subroutine
def sort_by_class_fraction(scratch: ScratchBuffers, node: Node, class_index: int, bin_count: int) -> int:
    """Write the categories to `scratch.category_order` by descending fraction of the class, and then by name.

    Return the length of a prefix that holds all categories with that class. Only those need a sort. Counting the
    predecessors of each needs no branches, and is faster than a comparison sort up to the category limit.
    """
    fractions, sorted_positions, present_bins = scratch.bin_floats, scratch.bin_integers, scratch.present_bins
    class_weights, present_count = advance(scratch.category_sums, class_index * bin_count), 0
    # Setting the other categories aside does not pay for a few, and rounding can make a soft label negative.
    sorts_all = (bin_count <= 2 * LANE_COUNT + 1) | node.has_soft_labels
    for bin_index in range(1, bin_count):
        weight = load_scalar(class_weights, bin_index)
        fractions[present_count], present_bins[present_count] = weight / scratch.category_weights[bin_index], bin_index
        present_count += (weight > 0) | sorts_all
    stop = present_count
    for bin_index in range(1, 0 if sorts_all else bin_count):
        scratch.category_order[stop] = bin_index
        stop += load_scalar(class_weights, bin_index) == 0
    store(scratch.category_order, stop, broadcast(0))  # gathers that overrun the last category must read valid indices
    for start in range(0, present_count, LANE_COUNT):
        lane_fractions, indices, predecessor_counts = load(fractions, start), arange(start), broadcast(0)
        for j in range(present_count):
            fraction = load_scalar(fractions, j)
            is_predecessor = (lane_fractions < fraction) | ((lane_fractions <= fraction) & (j < indices))
            predecessor_counts = select(is_predecessor, predecessor_counts + 1, predecessor_counts)
        store(sorted_positions, start, predecessor_counts)
    for i in range(present_count):
        scratch.category_order[load_scalar(sorted_positions, i)] = present_bins[i]
    return present_count


@inline_subroutine
def is_gram_matrix_faster(node: Node, category_count: int) -> bool:
    """Return whether the nonzero class weights of the categories are fewer than the square of the class count."""
    return (node.class_count >= MIN_GRAM_CLASSES) & (
        minimum(node.size, node.class_count * category_count) <= node.class_count * node.class_count
    )


@inline_subroutine
def _get_row(gram: _GramMatrix, bin_index: int) -> list[int]:
    return advance(gram.lower_triangle, bin_index * (bin_index + 1) >> 1)


@inline_subroutine
def _compute_gram_matrix(scratch: ScratchBuffers, node: Node, bin_count: int) -> _GramMatrix:
    memory, zero = view_as_int128(scratch.gram_matrix), to_int128(0)
    for i in range(bin_count * (bin_count + 7) >> 1):
        memory[i] = zero
    total = zero
    for class_index in range(node.class_count):
        class_weight = load_scalar(scratch.class_weights, class_index)
        total = total + to_int128(class_weight) * class_weight
    gram = _GramMatrix(
        advance(memory, 3 * bin_count), memory, advance(memory, bin_count), advance(memory, 2 * bin_count), total
    )
    for class_index in range(node.class_count):
        class_weights, present_count = advance(scratch.category_sums, class_index * bin_count), 0
        for a in range(bin_count):
            if load_scalar(class_weights, a) == 0:
                continue
            scratch.present_bins[present_count], present_count = a, present_count + 1
            weight, row = to_int128(class_weights[a]), _get_row(gram, a)
            gram.row_sums[a] = gram.row_sums[a] + weight * scratch.class_weights[class_index]
            for i in range(present_count):
                b = load_scalar(scratch.present_bins, i)
                row[b] = row[b] + weight * class_weights[b]
    for a in range(1, bin_count):
        row, products = _get_row(gram, a), zero
        for b in range(1, a):
            products = products + row[b]
        gram.name_order_increments[a] = row[a] + products * 2
    return gram


@inline_subroutine
def _compute_increments(scratch: ScratchBuffers, gram: _GramMatrix, bin_count: int, present_count: int) -> None:
    """Fill `gram.increments`. The product of two categories belongs to the later one, so each inversion moves it."""
    positions, increments = scratch.bin_integers, gram.increments
    for position in range(bin_count - 1):
        a = load_scalar(scratch.category_order, position)
        positions[a], increments[a] = position, gram.name_order_increments[a]
    for position in range(present_count):  # the other categories follow in the order of their names
        a = load_scalar(scratch.category_order, position)
        row, increment = _get_row(gram, a), increments[a]
        for b in range(1, a):
            product = row[b] * (2 * (load_scalar(positions, b) > position))
            increments[b], increment = increments[b] + product, increment - product
        increments[a] = increment


@inline_subroutine
def _compare_prefixes(
    scratch: ScratchBuffers,
    node: Node,
    gram: _GramMatrix,
    bin_count: int,
    class_index: int,
    missing_right: int,
    best: _BestPurity,
) -> _BestPurity:
    """Update `best` with each allowed prefix of `scratch.category_order`."""
    sample_counts = advance(scratch.category_sums, (node.class_count + 1) * bin_count)
    missing_weight, missing_left = scratch.category_weights[0], 1 - missing_right
    lower_bound, upper_bound = compute_weight_bounds(node, missing_right, missing_weight)
    weight, sample_count = missing_weight * missing_left, sample_counts[0] * missing_left
    squares, row_sums = gram.lower_triangle[0] * missing_left, gram.row_sums[0] * missing_left
    for position in range(bin_count - 1):
        a = load_scalar(scratch.category_order, position)
        weight, sample_count = weight + scratch.category_weights[a], sample_count + sample_counts[a]
        squares, row_sums = squares + gram.increments[a], row_sums + gram.row_sums[a]
        if missing_weight * missing_left:
            squares = squares + _get_row(gram, a)[0] * 2
        is_too_small = (sample_count < node.min_leaf) | (node.sample_count - sample_count < node.min_leaf)
        if (weight <= lower_bound) | (weight >= upper_bound) | (node.needs_sample_counts & is_too_small):
            continue
        purity = Purity(squares, gram.total - row_sums * 2 + squares, weight, node.total_weight - weight)
        approximate = (
            approximate_int128(squares) / weight + approximate_int128(purity.right_squares) / purity.right_weight
        )
        if approximate >= best.approximate * (1 - _PURITY_ERROR) and compare_purities(purity, best.exact) > 0:
            best = _BestPurity(purity, approximate, class_index)
    return best


@inline_subroutine
def find_best_ordering(scratch: ScratchBuffers, node: Node, bin_count: int) -> int:
    """Return the first class whose ordering has a prefix of the greatest purity, or 0 if no prefix is allowed."""
    gram = _compute_gram_matrix(scratch, node, bin_count)
    best = _BestPurity(Purity(to_int128(0), to_int128(0), 1, 1), 0.0, 0)
    for start in range(0, bin_count, LANE_COUNT):
        store(scratch.is_ordering_seen, start, broadcast(0))
    for class_index in range(node.class_count):
        present_count = sort_by_class_fraction(scratch, node, class_index, bin_count)
        if present_count == 1:  # the classes that occur only in the same category have the same ordering
            if scratch.is_ordering_seen[scratch.category_order[0]]:
                continue
            scratch.is_ordering_seen[scratch.category_order[0]] = 1
        _compute_increments(scratch, gram, bin_count, present_count)
        for missing_right in range(2 if scratch.category_weights[0] else 1):
            best = _compare_prefixes(scratch, node, gram, bin_count, class_index, missing_right, best)
    return best.class_index
