"""Branch and bound over coarse bins: only the bins that could contain a better split are subdivided.

The gain is convex in the sums of the left child. Within a bin those sums stay inside a box, so the gains at the corners
of the box bound every split in the bin. Each run of promising bins becomes a task on a stack.
"""

from foldml._base.arrays import Ints
from foldml._runtime.jit import inline_subroutine
from foldml._runtime.pointers import advance, load_scalar
from foldml._runtime.simd import (
    LANE_COUNT,
    Vector,
    arange,
    broadcast,
    compress,
    count_true,
    load,
    maximum,
    reduce_max,
    select,
    store,
    to_float64,
    to_int64,
)
from foldml._trees.exact._kernels.gain import find_next_at_least
from foldml._trees.exact._kernels.scratch import ScratchBuffers
from foldml._trees.exact._kernels.state import (
    NO_GAIN,
    TASK_START,
    TASK_STOP,
    TASK_SUMS,
    BinLayout,
    Histogram,
    Node,
    Scan,
)


@inline_subroutine
def _compute_class_gain(
    class_weight: Vector[int], left_weight: Vector[int], fraction: float, total_weight: int
) -> Vector[float]:
    """Return the term of one class in the gain."""
    residual = to_float64(class_weight) - to_float64(left_weight) * fraction
    return residual * residual / maximum(to_float64(left_weight) * to_float64(total_weight - left_weight), 1.0)


@inline_subroutine
def compute_gain_upper_bounds(
    scratch: ScratchBuffers, node: Node, scan: Scan, histogram: Histogram, candidate_count: int
) -> float:
    """Write the bound of each bin to `scratch.bin_floats` and return the maximum. Bin 0, of one rank, needs none."""
    sums, stride, total = histogram.sums, histogram.stride, node.total_weight
    weights, sample_counts = advance(sums, node.class_count * stride), advance(sums, (node.class_count + 1) * stride)
    max_left_weight = total - maximum(node.min_child_weight, select(scan.missing_right > 0, scan.missing_weight, 0))
    max_bounds = broadcast(NO_GAIN)
    for start in range(1, candidate_count + 1, LANE_COUNT):
        weight_before, weight_after = load(weights, start - 1), load(weights, start)
        bounds = broadcast(0.0)
        for class_index in range(node.scored_class_count):
            before, after = load(sums, class_index * stride + start - 1), load(sums, class_index * stride + start)
            fraction = scratch.class_fractions[class_index]
            # The four corners: both ends of the bin, and all rows of this class first or last within the bin.
            at_start = _compute_class_gain(before, weight_before, fraction, total)
            at_end = _compute_class_gain(after, weight_after, fraction, total)
            class_first = _compute_class_gain(after, weight_before + (after - before), fraction, total)
            class_last = _compute_class_gain(before, weight_after - (after - before), fraction, total)
            bounds = bounds + maximum(maximum(at_start, at_end), maximum(class_first, class_last))
        # No split lies inside a single row, among the missing values, or so near an end that a child is too small.
        has_candidates = (
            (weight_before + 1 < weight_after)
            & (node.min_child_weight < weight_after)
            & (weight_before < max_left_weight)
        )
        if node.needs_sample_counts:
            right_is_large_enough = node.min_leaf < node.sample_count - load(sample_counts, start - 1)
            has_candidates = has_candidates & (node.min_leaf < load(sample_counts, start)) & right_is_large_enough
        bounds = select(has_candidates, bounds, NO_GAIN)
        store(scratch.bin_floats, start, bounds)
        max_bounds = maximum(max_bounds, bounds)
    return reduce_max(max_bounds)


@inline_subroutine
def get_task(scratch: ScratchBuffers, node: Node, task_index: int) -> Ints:
    return advance(scratch.tasks, task_index * (TASK_SUMS + node.class_count + 2))


@inline_subroutine
def _compute_group_shift(candidate_count: int) -> int:
    """Return the shift that maps the bins to at most 64 groups, so that a set of groups fits in one word."""
    return (candidate_count >= 64) + (candidate_count >= 128) + (candidate_count >= 256) + (candidate_count >= 512)


@inline_subroutine
def _filter_by_group(scratch: ScratchBuffers, layout: BinLayout, offset: int, size: int, group_bitset: int) -> int:
    """Write to `scratch.row_buffer` the indices of the ranks whose group is in `group_bitset`, and count them."""
    match_count, shift = 0, layout.shift + _compute_group_shift(layout.candidate_count)
    for start in range(offset, offset + size, LANE_COUNT):
        groups = (load(scratch.ranks, start) - layout.base_rank) >> shift & 63
        mask = ((group_bitset >> to_int64(groups) & 1) > 0) & (arange(start) < offset + size)
        store(scratch.row_buffer, match_count, compress(mask, arange(start)))
        match_count += count_true(mask)
    return match_count


@inline_subroutine
def _push_tasks(
    scratch: ScratchBuffers, node: Node, histogram: Histogram, candidate_count: int, task_count: int, min_gain: float
) -> tuple[int, int]:
    """Push an empty task for each run of promising bins, and write the task of each bin to `scratch.bin_integers`.

    Return the new number of tasks, and the bitset of the groups that contain a promising bin.
    """
    task_of_bin, run_length, group_bitset = scratch.bin_integers, 0, 0
    for start in range(0, histogram.stride, LANE_COUNT):
        store(task_of_bin, start, broadcast(-1))
    bin_index = find_next_at_least(scratch.bin_floats, 1, candidate_count + 1, min_gain)
    while bin_index <= candidate_count:
        if task_of_bin[bin_index - 1] < 0 or 4 * (run_length + 1) > candidate_count:
            task = get_task(scratch, node, task_count)
            for channel in range(node.channel_count):
                task[TASK_SUMS + channel] = load_scalar(histogram.sums, channel * histogram.stride + bin_index - 1)
            task[TASK_STOP] = 0
            task_count, run_length = task_count + 1, 0
        task_of_bin[bin_index], run_length = task_count - 1, run_length + 1
        group_bitset |= 1 << (bin_index >> _compute_group_shift(candidate_count))
        bin_index = find_next_at_least(scratch.bin_floats, bin_index + 1, candidate_count + 1, min_gain)
    return task_count, group_bitset


@inline_subroutine
def _get_task_index(scratch: ScratchBuffers, layout: BinLayout, i: int) -> int:
    """Return the index of the task that `scratch.ranks[i]` belongs to, or -1."""
    return load_scalar(scratch.bin_integers, (scratch.ranks[i] - layout.base_rank) >> layout.shift)


@inline_subroutine
def refine_bins(
    scratch: ScratchBuffers,
    node: Node,
    layout: BinLayout,
    histogram: Histogram,
    task_count: int,
    start: int,
    size: int,
    min_gain: float,
) -> int:
    """Push tasks for the bins whose upper bound reaches `min_gain`, and return the new number of tasks.

    A counting sort by task copies the rows of those bins to the next segment of `scratch.ranks`.
    """
    first_new_task = task_count
    task_count, group_bitset = _push_tasks(scratch, node, histogram, layout.candidate_count, task_count, min_gain)
    row_count = 0
    for k in range(_filter_by_group(scratch, layout, start, size, group_bitset)):
        scratch.row_buffer[row_count] = i = load_scalar(scratch.row_buffer, k)
        row_count += _get_task_index(scratch, layout, i) >= 0
    for k in range(row_count):
        get_task(scratch, node, _get_task_index(scratch, layout, load_scalar(scratch.row_buffer, k)))[TASK_STOP] += 1
    # The same range of the next segment is free, because the task that used it has been searched.
    position = start + scratch.segment_size if start < 2 * scratch.segment_size else start - scratch.segment_size
    for task_index in range(first_new_task, task_count):
        task = get_task(scratch, node, task_index)
        task_size = load_scalar(task, TASK_STOP)
        task[TASK_START] = task[TASK_STOP] = position
        position += task_size
    for k in range(row_count):
        i = load_scalar(scratch.row_buffer, k)
        task = get_task(scratch, node, _get_task_index(scratch, layout, i))
        target = task[TASK_STOP]
        scratch.ranks[target], scratch.row_positions[target] = scratch.ranks[i], scratch.row_positions[i]
        task[TASK_STOP] += 1
    return task_count
