"""The traversal kernels.

A traversal follows one row through one tree. Many traversals advance in lockstep without branches, so that the CPU
overlaps their loads. A node is two words: a payload (its threshold, its prediction, or the offset of its category
bitset) and a link. A leaf links to itself.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from foldml._base.arrays import Codes, Floats, Ints
from foldml._runtime.jit import inline_subroutine, kernel
from foldml._runtime.pointers import advance, keep_alive, load_scalar, prefetch, to_pointers
from foldml._runtime.simd import select
from foldml._trees.constants import HAS_MISSING, LARGER_RIGHT, LEAF, MISSING_RIGHT

# From its lowest bit, a link holds three flags, the column, and the word offset of the left child, which the right
# child follows. `_IS_BRANCH` equals the size of a node, so masking with it gives the distance to the right child.
_MISSING_GOES_RIGHT, _IS_BRANCH, _IS_CATEGORICAL = 1, 2, 4
_COLUMN_SHIFT, _CHILD_SHIFT = 3, 32
_COLUMN_MASK = (1 << (_CHILD_SHIFT - _COLUMN_SHIFT)) - 1
_MAX_ACTIVE_TRAVERSALS = 256
_STEPS_PER_ROUND = 4
"""The number of steps between two checks for finished traversals."""


class TraversalTable(NamedTuple):
    """Nodes laid out for traversal. `payloads` and `links` are views of one array, read at even and at odd indices."""

    payloads: Floats
    links: Ints
    category_bitsets: Ints
    """For each categorical split, one bit for unseen categories and then one for each code. A set bit means right."""


class FeatureView(NamedTuple):
    """A feature matrix as a flat array with strides."""

    values: Floats
    """A narrower dtype is also accepted, and compiles the kernel again."""
    row_stride: int
    column_offsets: Ints
    """The offset in `values` of each column of the trees. `values` may hold other columns too."""
    has_missing: bool
    has_categories: bool


class _Traversals(NamedTuple):
    """The state of the active traversals, and the outputs of all traversals."""

    node_offsets: Ints
    row_offsets: Ints
    output_indices: Ints
    leaves: Codes
    predictions: Floats


@kernel
def fill_traversal_table(
    tree_offsets: Ints,
    split_columns: Codes,
    node_values: Floats,
    flags: NDArray[np.uint8],
    split_category_counts: Codes,
    split_categories: Codes,
    category_counts: Codes,
    out: tuple[Floats, Ints],
) -> Ints:
    """Write the payloads and links of a `TraversalTable` to `out`, and return its category bitsets."""
    bitset_size = 1  # numeric splits read one word and ignore it
    for node in range(len(split_columns) if len(split_categories) else 0):
        if split_columns[node] != LEAF and category_counts[split_columns[node]]:
            bitset_size += (category_counts[split_columns[node]] >> 6) + 1
    (payloads, links), bitsets = out, np.empty(bitset_size, np.int64)
    bitsets[-1] = branch = categorical_split = category_offset = bitset_offset = 0
    for tree in range(len(tree_offsets) - 1):
        child = tree_offsets[tree] + 1
        for node in range(tree_offsets[tree], tree_offsets[tree + 1]):
            payloads[2 * node], links[2 * node + 1] = node_values[node], 2 * node << _CHILD_SHIFT
            column = split_columns[node] + 0  # the addition widens to int64
            if column == LEAF:
                continue
            larger_right = flags[branch] & LARGER_RIGHT != 0
            missing_right = flags[branch] & MISSING_RIGHT != 0 if flags[branch] & HAS_MISSING else larger_right
            link = 2 * child << _CHILD_SHIFT | column << _COLUMN_SHIFT | _MISSING_GOES_RIGHT * missing_right
            if category_counts[column]:
                link |= _IS_CATEGORICAL
                links[2 * node], word_count = bitset_offset, (category_counts[column] >> 6) + 1
                for i in range(word_count):
                    bitsets[bitset_offset + i] = -1 if larger_right else 0
                category_stop = category_offset + split_category_counts[categorical_split]
                for i in range(category_offset, category_stop):
                    bit = (split_categories[i] >> 1) + 1
                    bitsets[bitset_offset + (bit >> 6)] ^= ((split_categories[i] & 1) ^ larger_right) << (bit & 63)
                bitset_offset, category_offset = bitset_offset + word_count, category_stop
                categorical_split += 1
            links[2 * node + 1] = link | _IS_BRANCH
            branch, child = branch + 1, child + 2
    return bitsets


@inline_subroutine
def _descend_one_level(table: TraversalTable, features: FeatureView, state: _Traversals, active_count: int) -> None:
    for i in range(active_count):
        node_offset = load_scalar(state.node_offsets, i)
        link = table.links[node_offset + 1]
        value_offset = state.row_offsets[i] + features.column_offsets[link >> _COLUMN_SHIFT & _COLUMN_MASK]
        value = np.float64(features.values[value_offset])
        goes_right = (value > table.payloads[node_offset]) + 0
        is_missing = math.isnan(value)
        if features.has_categories:
            is_category = (link & _IS_CATEGORICAL != 0) & (not is_missing)
            bit = select(is_category, int(value) + 1, 0)  # a selection between floats would compile to a branch
            bitset_offset = select(is_category, load_scalar(table.links, node_offset), 0)
            is_in_right_set = load_scalar(table.category_bitsets, bitset_offset + (bit >> 6)) >> (bit & 63) & 1
            goes_right = select(is_category, is_in_right_set, goes_right)
        if features.has_missing:
            goes_right |= is_missing & link & _MISSING_GOES_RIGHT
        node_offset = (link >> _CHILD_SHIFT) + (2 * goes_right & link)  # the second term is 0 at a leaf
        state.node_offsets[i] = node_offset
        prefetch(advance(table.links, node_offset))


@inline_subroutine
def _retire_finished(table: TraversalTable, state: _Traversals, active_count: int) -> int:
    """Write the outputs, move the unfinished traversals to the front, and return their number."""
    remaining = 0
    for i in range(active_count):
        node_offset, output_index = load_scalar(state.node_offsets, i), state.output_indices[i]
        state.leaves[output_index], state.predictions[output_index] = node_offset >> 1, table.payloads[node_offset]
        state.node_offsets[remaining], state.row_offsets[remaining] = node_offset, state.row_offsets[i]
        state.output_indices[remaining] = output_index
        remaining += table.links[node_offset + 1] & _IS_BRANCH != 0
    return remaining


@inline_subroutine
def _run_traversals(
    table: TraversalTable, features: FeatureView, state: _Traversals, roots: Ints, rows: Codes, steps_per_round: int
) -> None:
    active_count = started_count = tree = row = 0
    total_count = len(roots) * len(rows)
    while active_count or started_count < total_count:
        # New traversals replace finished ones, so that the few deepest never run alone.
        while active_count < _MAX_ACTIVE_TRAVERSALS and started_count < total_count:
            state.node_offsets[active_count], state.output_indices[active_count] = 2 * roots[tree], started_count
            state.row_offsets[active_count] = rows[row] * features.row_stride
            active_count, started_count, row = active_count + 1, started_count + 1, row + 1
            if row == len(rows):
                tree, row = tree + 1, 0
        for _ in range(steps_per_round):
            _descend_one_level(table, features, state, active_count)
        active_count = _retire_finished(table, state, active_count)


@kernel
def traverse(table: TraversalTable, features: FeatureView, roots: Ints, rows: Codes) -> tuple[Codes, Floats]:
    """Return the leaf that each of `rows` reaches from each of `roots`, and its prediction, in root-major order."""
    total_count = len(roots) * len(rows)
    state = _Traversals(
        node_offsets=np.empty(_MAX_ACTIVE_TRAVERSALS, np.int64),
        row_offsets=np.empty(_MAX_ACTIVE_TRAVERSALS, np.int64),
        output_indices=np.empty(_MAX_ACTIVE_TRAVERSALS, np.int64),
        leaves=np.empty(total_count, np.int32),
        predictions=np.empty(total_count, np.float64),
    )
    # A tree that is a single leaf may have no column to read.
    steps_per_round = _STEPS_PER_ROUND if len(features.column_offsets) else 0
    _run_traversals(to_pointers(table), to_pointers(features), to_pointers(state), roots, rows, steps_per_round)
    keep_alive(state)
    return state.leaves, state.predictions
