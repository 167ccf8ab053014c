"""The stable partition of a node's rows between its children. The row order decides a tied majority."""

from foldml._base.arrays import Codes
from foldml._runtime.jit import inline_subroutine
from foldml._runtime.pointers import load_scalar
from foldml._runtime.simd import (
    LANE_COUNT,
    arange,
    broadcast,
    compress,
    count_true,
    gather,
    load,
    maximum,
    reduce_max,
    select,
    store,
    to_int64,
)
from foldml._trees.constants import MISSING_RIGHT
from foldml._trees.exact._kernels.scratch import ScratchBuffers
from foldml._trees.exact._kernels.state import MAX_RANK, MISSING_RANK, BestSplit, Frontier, Node

ROW_MASK = (1 << 32) - 1


@inline_subroutine
def map_categories_to_sides(scratch: ScratchBuffers, node: Node, best: BestSplit, split_categories: Codes) -> None:
    """Replace each rank by 0 for left or 1 for right, and copy the categories of `best` to `split_categories`."""
    side_of_rank = scratch.category_lookup
    side_of_rank[MISSING_RANK] = best.flags & MISSING_RIGHT != 0
    for i in range(best.boundary):
        split_categories[i] = load_scalar(scratch.best_categories, i)
        side_of_rank[(split_categories[i] >> 1) + 1] = split_categories[i] & 1
    for start in range(0, node.size, LANE_COUNT):
        store(scratch.ranks, start, gather(side_of_rank, scratch.ranks, start, 1))


@inline_subroutine
def _fill_child(scratch: ScratchBuffers, node: Node, children: Frontier, child: int, sign: int, max_key: int) -> int:
    """Copy the rows whose key, `sign * rank`, is at most `max_key`. Return the greatest `key << 32 | row`."""
    stop, closest = children.offsets[child], broadcast(-(1 << 63))
    for start in range(0, node.size, LANE_COUNT):
        keys, rows = load(scratch.ranks, start) * sign, load(node.rows, start)
        mask = (keys <= max_key) & (arange(start) < node.size)
        closest = select(mask, maximum(closest, to_int64(keys) << 32 | to_int64(rows)), closest)
        store(children.rows, stop, compress(mask, rows))
        store(children.multiplicities, stop, compress(mask, load(node.multiplicities, start)))
        store(children.classes, stop, compress(mask, load(scratch.classes, start)))
        stop += count_true(mask)
    children.offsets[child + 1] = stop
    return reduce_max(closest)


@inline_subroutine
def partition_rows(scratch: ScratchBuffers, node: Node, children: Frontier, child: int, max_left_rank: int) -> int:
    """Fill `child` and its right sibling, and return the rows adjacent to the split as `left << 32 | right`.

    If only missing values go right, both halves hold the left row.
    """
    left = _fill_child(scratch, node, children, child, 1, max_left_rank)
    right = _fill_child(scratch, node, children, child + 1, -1, -max_left_rank - 1)
    return (left & ROW_MASK) << 32 | select(right >> 32 == -MAX_RANK, left, right) & ROW_MASK
