"""One step of growth: each node of a frontier becomes a leaf, or a branch with two children in the next frontier."""

import math

import numpy as np

from foldml._runtime.arena import assign_buffers, count_arena_words
from foldml._runtime.jit import inline_subroutine, simd_kernel
from foldml._runtime.pointers import advance, keep_alive, load_scalar, to_pointers, to_read_only
from foldml._runtime.references import to_reference
from foldml._runtime.simd import broadcast, maximum, minimum, select, store
from foldml._trees.constants import LARGER_RIGHT, LEAF, MISSING_RIGHT, PRESENCE_THRESHOLD
from foldml._trees.exact._kernels.gain import recompute_best_gain
from foldml._trees.exact._kernels.node_statistics import summarize_node
from foldml._trees.exact._kernels.partition import ROW_MASK, map_categories_to_sides, partition_rows
from foldml._trees.exact._kernels.records import gather_ranks, prefetch_records, replace_missing_rank
from foldml._trees.exact._kernels.scratch import ScratchBuffers, initialize_scratch, reserve_scratch
from foldml._trees.exact._kernels.split_search import find_best_split
from foldml._trees.exact._kernels.state import (
    MAX_RANK,
    MISSING_RANK,
    PADDING,
    Frontier,
    GrownNodes,
    SplitConstraints,
    TrainingData,
)
from foldml._trees.splitmix import draw_int64

type _Fields = tuple[object, ...]


@inline_subroutine
def _compute_midpoint(low: float, high: float) -> float:
    """Return the midpoint without overflow, or `low` if it would round to `high`."""
    midpoint = (low + high) / 2
    midpoint = select(math.isinf(midpoint), low / 2 + high / 2, midpoint)
    return select(midpoint < high, midpoint, low)


@inline_subroutine
def _compute_thresholds(data: TrainingData, scratch: ScratchBuffers, level: GrownNodes, node_count: int) -> None:
    """Set the threshold of each numeric split. In a loop of their own, these cache misses can overlap."""
    for i in range(node_count):
        values = advance(data.values, maximum(level.split_columns[i], 0) * data.column_stride)
        boundary_rows = maximum(scratch.boundary_rows[i], 0)
        left_row, right_row = boundary_rows >> 32, boundary_rows & ROW_MASK
        midpoint = _compute_midpoint(
            load_scalar(values, left_row * data.row_stride), load_scalar(values, right_row * data.row_stride)
        )
        threshold = select(left_row == right_row, PRESENCE_THRESHOLD, midpoint)
        level.thresholds[i] = select(scratch.boundary_rows[i] < 0, 0.0, threshold)


@inline_subroutine
def _split_nodes(
    data: TrainingData,
    constraints: SplitConstraints,
    frontier: Frontier,
    scratch: ScratchBuffers,
    level: GrownNodes,
    children: Frontier,
) -> tuple[int, int]:
    """Fill `level` and `children`, and return the number of children and the length of `level.split_categories`."""
    word_count = data.words_per_record
    child = category_offset = children.offsets[0] = 0
    for i in range(frontier.node_count):
        prefetch_records(data, frontier, i)
        summary, gain_scale = summarize_node(data, scratch, constraints, frontier, level, i)
        node = to_reference(summary)
        level.split_columns[i], level.flags[i], level.gains[i], level.split_category_counts[i] = LEAF, 0, 0.0, 0
        level.tree_indices[i], scratch.boundary_rows[i] = frontier.tree_indices[i >> frontier.is_paired], -1
        if not constraints.may_split or node.class_count == 1 or node.sample_count // 2 < constraints.min_leaf:
            continue
        active_fields = advance(children.active_fields, child // 2 * word_count)
        for word in range(word_count):
            active_fields[word] = load_scalar(frontier.active_fields, (i >> frontier.is_paired) * word_count + word)
        best = find_best_split(data, scratch, node, constraints.max_features, frontier.seeds[i], active_fields)
        if best.column == LEAF:
            continue

        level.split_columns[i], level.gains[i] = best.column, gain_scale * recompute_best_gain(scratch, node)
        level.flags[i] = best.flags | LARGER_RIGHT * (2 * scratch.best_left_sums[node.class_count] < node.total_weight)
        gather_ranks(data, scratch, node, best.column, active_fields)
        is_categorical = data.category_counts[best.column] > 0
        if is_categorical:
            map_categories_to_sides(scratch, node, best, advance(level.split_categories, category_offset))
            level.split_category_counts[i], category_offset = best.boundary, category_offset + best.boundary
        elif best.flags & MISSING_RIGHT:
            replace_missing_rank(scratch, node, MISSING_RANK, MAX_RANK)
        boundary_rows = partition_rows(scratch, node, children, child, select(is_categorical, 0, best.boundary))
        scratch.boundary_rows[i] = select(is_categorical, -1, boundary_rows)
        children.class_counts[child // 2], children.tree_indices[child // 2] = node.class_count, level.tree_indices[i]
        for side in range(2):
            children.seeds[child + side] = draw_int64(frontier.seeds[i], 1 + side)
        child += 2

    # Gathers that overrun the last row must read valid indices.
    store(children.rows, children.offsets[child], broadcast(0))
    store(children.classes, children.offsets[child], broadcast(0))
    _compute_thresholds(data, scratch, level, frontier.node_count)
    return child, category_offset


@simd_kernel
def split_level(data: TrainingData, constraints: SplitConstraints, frontier: Frontier) -> tuple[_Fields, _Fields]:
    """Return the fields of the `GrownNodes` of `frontier`, and those of the next `Frontier`."""
    node_count = frontier.node_count
    row_count = frontier.offsets[node_count] - frontier.offsets[0]
    max_node_size = max_category_count = 0
    for i in range(node_count):
        max_node_size = maximum(max_node_size, frontier.offsets[i + 1] - frontier.offsets[i])
    for category_count in data.category_counts:
        max_category_count = maximum(max_category_count, category_count)
    layout = reserve_scratch(
        node_count, max_node_size, maximum(data.class_count, 2) + 1, data.nonconstant_count, max_category_count
    )
    arena = np.empty(count_arena_words(layout), np.int64)
    level = GrownNodes(
        tree_indices=np.empty(node_count, np.int32),
        split_columns=np.empty(node_count, np.int32),
        thresholds=np.empty(node_count, np.float64),
        flags=np.empty(node_count, np.int32),
        predictions=np.empty(node_count, np.float64),
        weights=np.empty(node_count, np.float64),
        scaled_impurities=np.empty(node_count, np.float64),
        gains=np.empty(node_count, np.float64),
        split_category_counts=np.empty(node_count, np.int32),
        split_categories=np.empty(minimum(row_count, node_count * max_category_count), np.int32),
    )
    children = Frontier(
        node_count=0,
        offsets=np.empty(2 * node_count + 1, np.int64),
        rows=np.empty(row_count + PADDING, np.int32),
        multiplicities=np.empty(row_count + PADDING, np.int32),
        classes=np.empty(row_count + PADDING, np.int32),
        seeds=np.empty(2 * node_count, np.int64),
        is_paired=True,
        class_counts=np.empty(node_count, np.int32),
        tree_indices=np.empty(node_count, np.int32),
        active_fields=np.empty(node_count * data.words_per_record, np.int64),
    )
    scratch, data_reference = to_reference(assign_buffers(layout, arena)), to_reference(to_pointers(data))
    initialize_scratch(scratch, data_reference, max_category_count)
    child_count, category_stop = _split_nodes(
        data_reference,
        constraints,
        to_reference(to_pointers(frontier)),
        scratch,
        to_reference(to_pointers(level)),
        to_reference(to_pointers(children)),
    )
    keep_alive(arena)
    return (*level[:-1], level.split_categories[:category_stop]), (child_count, *to_read_only(children)[1:])
