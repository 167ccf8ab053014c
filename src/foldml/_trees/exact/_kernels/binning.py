"""The cumulative histogram of a numeric column, with a binning method chosen by the number of rows and ranks."""

import math

import numpy as np

from foldml._base.arrays import Codes, Ints
from foldml._runtime.jit import inline_subroutine
from foldml._runtime.pointers import advance, load_scalar
from foldml._runtime.simd import (
    LANE_COUNT,
    arange,
    broadcast,
    compress,
    count_true,
    find_first_true,
    load,
    maximum,
    minimum,
    reduce_add,
    select,
    store,
    to_int32,
)
from foldml._trees.exact._kernels.histogram import accumulate_histogram, get_histogram, make_cumulative
from foldml._trees.exact._kernels.scratch import ScratchBuffers, round_up_to_lanes
from foldml._trees.exact._kernels.state import (
    IRREGULAR_BINS,
    MAX_BINS,
    MAX_PAIRWISE_SIZE,
    REFINEMENT_LEVEL_WORDS,
    TASK_SUMS,
    BinLayout,
    Histogram,
    Node,
)

_MAX_COUNTING_SIZE = 64
"""Up to this many rows, counting the lower ranks of each row is fast enough to give each rank its own bin."""
_MIN_SPARSE_SIZE = 24


@inline_subroutine
def _sum_pairwise(scratch: ScratchBuffers, node: Node, histogram: Histogram, bin_ranks: Codes) -> None:
    """Give each row a bin that sums all rows up to its rank. In a tiny node, this is faster than a histogram."""
    for start in range(0, histogram.stride, LANE_COUNT):
        ranks, first_sums, second_sums = load(scratch.ranks, start), broadcast(0), broadcast(0)
        for j in range(node.size):
            is_left = load_scalar(scratch.ranks, j) <= ranks
            first_sums = select(is_left, first_sums + scratch.weights[j], first_sums)
            second_sums = select(is_left, second_sums + scratch.second_weights[j], second_sums)
        store(histogram.sums, start, first_sums)
        store(histogram.sums, histogram.stride + start, second_sums)
        store(bin_ranks, start, ranks)


@inline_subroutine
def _bin_by_counting(
    scratch: ScratchBuffers, ranks: Codes, size: int, min_rank: int, max_rank: int, bin_ranks: Codes
) -> int:
    """Set the bin of each row to the number of rows below it, counting `min_rank` once. Return the bin count."""
    min_count = max_count = 0
    for start in range(0, size, 2 * LANE_COUNT):
        ranks_a, ranks_b = load(ranks, start), load(ranks, start + LANE_COUNT)
        below_a = below_b = to_int32(broadcast(0))
        min_count = max_count = 0
        for j in range(size):
            rank = load_scalar(ranks, j)
            below_a = select(rank < ranks_a, below_a + 1, below_a)
            below_b = select(rank < ranks_b, below_b + 1, below_b)
            min_count, max_count = min_count + (rank == min_rank), max_count + (rank == max_rank)
        store(scratch.row_buffer, start, maximum(below_a - (min_count - 1), 0))
        store(scratch.row_buffer, start + LANE_COUNT, maximum(below_b - (min_count - 1), 0))
    for i in range(size):
        bin_ranks[load_scalar(scratch.row_buffer, i)] = ranks[i]
    return size - min_count - max_count + 2


@inline_subroutine
def _choose_shift(node: Node, size: int, rank_range: int) -> int:
    """Return the number of low bits to drop from a rank.

    The noise in the gains grows as √size, and the upper bounds of much wider bins exclude few candidates.
    """
    if rank_range < 32 or (size <= _MAX_COUNTING_SIZE and rank_range < 2 * _MAX_COUNTING_SIZE):
        return 0
    capacity = minimum(MAX_BINS // 2 - LANE_COUNT, REFINEMENT_LEVEL_WORDS // (TASK_SUMS + node.class_count + 2))
    sqrt_factor = 8.0 if node.has_soft_labels else 4.0  # the upper bound is looser in regression
    bin_count = maximum(16, minimum(math.floor(sqrt_factor * math.sqrt(size)), capacity))
    # The exponent bits of the quotient give its binary logarithm, rounded down, plus 1.
    exponent_bits = int(np.float64(rank_range / bin_count).view(np.int64) >> 52)
    return 0 if rank_range < 2 * bin_count else exponent_bits - 1022


@inline_subroutine
def _find_sparse_representative(scratch: ScratchBuffers, size: int, min_rank: int) -> int:
    """Return the position of a row with `min_rank` if most of a sample from the middle of the node has it, or -1."""
    middle = (size - LANE_COUNT) // 2
    is_min_rank = load(scratch.ranks, middle) <= min_rank
    return middle + find_first_true(is_min_rank) if count_true(is_min_rank) >= LANE_COUNT - 3 else -1


@inline_subroutine
def _compress_sparse_rows(scratch: ScratchBuffers, size: int, min_rank: int, representative: int) -> int:
    """Copy `representative` and all rows above `min_rank` to the second segment, and return their number."""
    offset = scratch.segment_size
    scratch.ranks[offset], scratch.row_positions[offset] = min_rank, representative
    stop = offset + 1
    for start in range(0, size, LANE_COUNT):
        ranks, positions = load(scratch.ranks, start), arange(start)
        is_higher = (min_rank < ranks) & (positions < size)
        store(scratch.ranks, stop, compress(is_higher, ranks))
        store(scratch.row_positions, stop, compress(is_higher, positions))
        stop += count_true(is_higher)
    return stop - offset


@inline_subroutine
def _complete_first_bin(scratch: ScratchBuffers, node: Node, histogram: Histogram) -> None:
    """Add the rows that were skipped to bin 0, by subtracting the histogram from the totals of the node."""
    for channel in range(node.channel_count):
        sums, accumulated = advance(histogram.sums, channel * histogram.stride), broadcast(0)
        for start in range(0, histogram.stride, LANE_COUNT):
            accumulated = accumulated + load(sums, start)
        total = scratch.class_weights[channel] if channel < node.class_count else node.sample_count
        sums[0] += total - reduce_add(accumulated)


@inline_subroutine
def build_histogram(
    scratch: ScratchBuffers, node: Node, offset: int, start: int, size: int, min_rank: int, max_rank: int, task: Ints
) -> BinLayout:
    """Build the cumulative histogram of `scratch.ranks[start : start + size]`, beginning at bin `offset`.

    With `start` 0, the rows are the whole node. Otherwise the refinement `task` holds the sums to their left.
    """
    bin_ranks = advance(scratch.bin_ranks, offset)
    if start == 0 and size <= MAX_PAIRWISE_SIZE and node.has_soft_labels and not node.needs_sample_counts:
        _sum_pairwise(scratch, node, get_histogram(scratch, node, offset, round_up_to_lanes(size)), bin_ranks)
        return BinLayout(offset, round_up_to_lanes(size), size, 0, IRREGULAR_BINS)

    # A sparse column consists mostly of zeros or missing values. One row represents those, and the rest are skipped.
    representative = (
        _find_sparse_representative(scratch, size, min_rank) if start == 0 and size > _MIN_SPARSE_SIZE else -1
    )
    is_sparse, row_offset = representative >= 0, start
    if is_sparse:
        row_offset, size = scratch.segment_size, _compress_sparse_rows(scratch, size, min_rank, representative)
    keys = advance(scratch.ranks, row_offset)
    is_irregular = size <= _MAX_COUNTING_SIZE and max_rank - min_rank > maximum(2 * LANE_COUNT - 1, size + size // 2)
    if is_irregular:
        bin_count = _bin_by_counting(scratch, keys, size, min_rank, max_rank, bin_ranks)
        keys, base_rank, shift = scratch.row_buffer, 0, 0
    else:
        shift = _choose_shift(node, size, max_rank - min_rank)
        base_rank = min_rank + 1 - (1 << shift)  # `min_rank` gets its own bin, because many rows often share it
        bin_count = ((max_rank - base_rank) >> shift) + 1
    histogram = get_histogram(scratch, node, offset, round_up_to_lanes(bin_count))
    accumulate_histogram(scratch, node, histogram.sums, histogram.stride, keys, row_offset, size, shift, base_rank)
    if is_sparse:
        _complete_first_bin(scratch, node, histogram)
    for channel in range(node.channel_count if start else 0):
        histogram.sums[channel * histogram.stride] += load_scalar(task, TASK_SUMS + channel)
    make_cumulative(node, histogram)
    return BinLayout(offset, histogram.stride, bin_count - 1, base_rank, select(is_irregular, IRREGULAR_BINS, shift))


@inline_subroutine
def get_max_left_rank(scratch: ScratchBuffers, layout: BinLayout, candidate: int) -> int:
    """Return a rank that partitions the rows exactly as `candidate` does."""
    if layout.shift == IRREGULAR_BINS:
        return load_scalar(scratch.bin_ranks, layout.offset + candidate)
    return layout.base_rank + ((candidate + 1) << layout.shift) - 1
