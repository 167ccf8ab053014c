"""Histograms of the row weights by class and bin. Most of the time of a fit is spent here."""

from foldml._base.arrays import Codes, Ints
from foldml._runtime.jit import inline_subroutine
from foldml._runtime.pointers import advance
from foldml._runtime.simd import LANE_COUNT, broadcast, broadcast_last, load, prefix_sum, select, store
from foldml._trees.exact._kernels.scratch import ScratchBuffers
from foldml._trees.exact._kernels.state import MAX_REPLICATED_SUMS, REPLICA_COUNT, Histogram, Node


@inline_subroutine
def get_histogram(scratch: ScratchBuffers, node: Node, offset: int, stride: int) -> Histogram:
    """Return a view of the scratch buffers, starting at bin `offset`."""
    return Histogram(advance(scratch.sums, offset * (node.class_count + 2)), advance(scratch.gains, offset), stride)


@inline_subroutine
def _fill_zeros(sums: Ints, count: int) -> None:
    for start in range(0, count, LANE_COUNT):
        store(sums, start, broadcast(0))


@inline_subroutine
def sum_by_index(sums: Ints, sum_count: int, indices: Codes, weights: Ints, size: int) -> None:
    """Set `sums[:sum_count]` as `np.bincount` would. It may overwrite `REPLICA_COUNT * MAX_REPLICATED_SUMS` entries."""
    use_replicas = sum_count <= MAX_REPLICATED_SUMS and size > 64 + REPLICA_COUNT * sum_count
    step = select(use_replicas, sum_count, 0)
    second, third, fourth = advance(sums, step), advance(sums, 2 * step), advance(sums, 3 * step)
    _fill_zeros(sums, sum_count + 3 * step)
    unrolled_size = size & -REPLICA_COUNT
    for i in range(0, unrolled_size, REPLICA_COUNT):
        sums[indices[i]] += weights[i]
        second[indices[i + 1]] += weights[i + 1]
        third[indices[i + 2]] += weights[i + 2]
        fourth[indices[i + 3]] += weights[i + 3]
    for i in range(unrolled_size, size):
        sums[indices[i]] += weights[i]
    for index in range(step):
        sums[index] += second[index] + third[index] + fourth[index]


@inline_subroutine
def accumulate_histogram(
    scratch: ScratchBuffers,
    node: Node,
    sums: Ints,
    stride: int,
    keys: Codes,
    offset: int,
    size: int,
    shift: int,
    base: int,
) -> None:
    """Sum the `size` rows at `scratch.row_positions[offset:]` into the bins `(key - base) >> shift`."""
    if offset == 0 and not node.needs_sample_counts and not node.has_soft_labels:  # the most common case
        for start in range(0, size, LANE_COUNT):
            bins = (load(keys, start) - base) >> shift
            store(scratch.sum_indices, start, load(scratch.classes, start) * stride + bins)
        sum_by_index(sums, node.class_count * stride, scratch.sum_indices, scratch.weights, size)
        return
    _fill_zeros(sums, node.channel_count * stride)
    sample_counts = advance(sums, (node.class_count + 1) * stride)
    for i in range(size):
        bin_index, position = (keys[i] - base) >> shift, scratch.row_positions[offset + i]
        if node.has_soft_labels:
            sums[bin_index] += scratch.weights[position]
            sums[stride + bin_index] += scratch.second_weights[position]
        else:
            sums[scratch.classes[position] * stride + bin_index] += scratch.weights[position]
        if node.needs_sample_counts:
            sample_counts[bin_index] += node.multiplicities[position]


@inline_subroutine
def _make_channel_cumulative(channel: Ints, stride: int) -> None:
    carry = broadcast(0)
    for start in range(0, stride, LANE_COUNT):
        sums = prefix_sum(load(channel, start))
        store(channel, start, sums + carry)
        carry = carry + broadcast_last(sums)


@inline_subroutine
def make_cumulative(node: Node, histogram: Histogram) -> None:
    """Replace the sums of each bin by their prefix sums, which describe the left child of a split after that bin."""
    stride = histogram.stride
    for class_index in range(node.class_count):
        _make_channel_cumulative(advance(histogram.sums, class_index * stride), stride)
    if node.needs_sample_counts:
        _make_channel_cumulative(advance(histogram.sums, (node.class_count + 1) * stride), stride)
