"""The scratch buffers of one call of `split_level`."""

from typing import NamedTuple

import numpy as np

from foldml._base.arrays import Codes, Floats, Ints
from foldml._runtime.arena import reserve
from foldml._runtime.jit import inline_subroutine
from foldml._runtime.simd import LANE_COUNT, select
from foldml._trees.exact._kernels.state import (
    MAX_BINS,
    MAX_QUEUED_SCANS,
    MAX_QUEUED_SUMS,
    MAX_REFINEMENT_DEPTH,
    MAX_REPLICATED_SUMS,
    MIN_GRAM_CLASSES,
    PADDING,
    REFINEMENT_LEVEL_WORDS,
    REPLICA_COUNT,
    WORD_CACHE_SLOTS,
    BinLayout,
    Scan,
    TrainingData,
)

_OVERFLOW_BINS = 3 * MAX_BINS
"""The capacity beyond a full queue: two scans of the last column, and one refinement."""
_SCAN_RECORD_WORDS = max(len(Scan._fields), len(BinLayout._fields))


class ScratchBuffers(NamedTuple):
    """Buffers that the nodes of one frontier reuse. Each is aligned: a store across two cache lines stalls a load."""

    word_cache: Ints
    """A direct-mapped cache of words of the node's records, from which their other columns are cheap to extract."""
    word_cache_tags: Ints
    segment_size: int
    ranks: Codes
    """Three segments of `segment_size` entries: the rows of the node, then two that refinements use alternately."""
    row_positions: Codes
    """For each entry of `ranks`, the position of its row in the node."""
    row_buffer: Codes
    """Temporary values, one per row: bins, or indices into `ranks`."""
    sum_indices: Codes

    # The current node: four arrays with one entry per row, then three with one entry per class.
    targets: Floats
    classes: Codes
    weights: Ints
    second_weights: Ints
    class_lookup: Codes
    """Maps the class indices of the parent node to those of this node."""
    class_weights: Ints
    class_fractions: Floats

    # The scan queue: its concatenated histograms, then one entry per scan.
    sums: Ints
    gains: Floats
    bin_ranks: Codes
    """The rank of each bin of a histogram with `IRREGULAR_BINS`."""
    scans: Ints
    scan_layouts: Ints
    scan_upper_bounds: Floats

    bin_floats: Floats
    """Temporary values, one per bin: upper bounds of the gain, or class fractions."""
    bin_integers: Codes
    """Temporary values, one per bin: task indices, or sorted positions."""
    best_left_sums: Ints
    tasks: Ints
    """The stack of refinement tasks."""
    boundary_rows: Ints
    """For each node, the two rows adjacent to its threshold in 32 bits each, or -1 if it has no threshold."""
    column_order: Codes
    column_swaps: Codes

    # Categorical columns only.
    category_sums: Ints
    category_weights: Ints
    category_is_present: Codes
    category_lookup: Codes
    """Maps a rank to its bin during the search, and to its side during the partition."""
    category_ranks: Codes
    category_order: Codes
    best_categories: Codes
    present_bins: Codes
    """The bins that contain the current class."""
    gram_matrix: Ints
    """The lower triangle and three vectors of `category_orderings`, with two words per entry."""
    is_ordering_seen: Codes


@inline_subroutine
def round_up_to_lanes(count: int) -> int:
    return (count + LANE_COUNT - 1) & -LANE_COUNT


@inline_subroutine
def reserve_scratch(
    node_count: int, max_node_size: int, class_count: int, column_count: int, category_count: int
) -> ScratchBuffers:
    """Return the layout of the buffers. The spare cache lines after each hold at least `PADDING` entries."""
    gram_bin_count = select(class_count >= MIN_GRAM_CLASSES, category_count + 1, 0)
    segment_size = round_up_to_lanes(max_node_size) + LANE_COUNT
    return ScratchBuffers(
        word_cache=reserve(WORD_CACHE_SLOTS * (max_node_size + LANE_COUNT), np.int64),
        word_cache_tags=reserve(WORD_CACHE_SLOTS, np.int64),
        segment_size=segment_size,
        ranks=reserve(3 * segment_size, np.int32),
        row_positions=reserve(3 * segment_size, np.int32),
        row_buffer=reserve(max_node_size, np.int32),
        sum_indices=reserve(max_node_size, np.int32),
        targets=reserve(max_node_size, np.float64),
        classes=reserve(max_node_size, np.int32),
        weights=reserve(max_node_size, np.int64),
        second_weights=reserve(max_node_size, np.int64),
        class_lookup=reserve(class_count, np.int32),
        class_weights=reserve(class_count, np.int64),
        class_fractions=reserve(class_count, np.float64),
        sums=reserve(MAX_QUEUED_SUMS + (class_count + 2) * _OVERFLOW_BINS, np.int64),
        gains=reserve(MAX_QUEUED_SUMS + _OVERFLOW_BINS, np.float64),
        bin_ranks=reserve(MAX_QUEUED_SUMS + _OVERFLOW_BINS, np.int32),
        scans=reserve((MAX_QUEUED_SCANS + 1) * _SCAN_RECORD_WORDS, np.int64),
        scan_layouts=reserve((MAX_QUEUED_SCANS + 1) * _SCAN_RECORD_WORDS, np.int64),
        scan_upper_bounds=reserve(MAX_QUEUED_SCANS, np.float64),
        bin_floats=reserve(MAX_BINS, np.float64),
        bin_integers=reserve(MAX_BINS, np.int32),
        best_left_sums=reserve(class_count + 1, np.int64),
        tasks=reserve(MAX_REFINEMENT_DEPTH * (REFINEMENT_LEVEL_WORDS + 32 * (class_count + 4)), np.int64),
        boundary_rows=reserve(node_count, np.int64),
        column_order=reserve(column_count, np.int32),
        column_swaps=reserve(column_count, np.int32),
        category_sums=reserve((class_count + 2) * (category_count + 1) + REPLICA_COUNT * MAX_REPLICATED_SUMS, np.int64),
        category_weights=reserve(category_count + 1, np.int64),
        category_is_present=reserve(category_count, np.int32),
        category_lookup=reserve(category_count, np.int32),
        category_ranks=reserve(category_count, np.int32),
        category_order=reserve(category_count + 1, np.int32),
        best_categories=reserve(category_count + 1, np.int32),
        present_bins=reserve(category_count + 1, np.int32),
        gram_matrix=reserve(gram_bin_count * (gram_bin_count + 7), np.int64),
        is_ordering_seen=reserve(gram_bin_count, np.int32),
    )


@inline_subroutine
def initialize_scratch(scratch: ScratchBuffers, data: TrainingData, category_count: int) -> None:
    """Initialize the buffers that each node restores after use."""
    for position in range(scratch.segment_size):
        scratch.row_positions[position] = position
    for index in range(data.nonconstant_count):
        scratch.column_order[index] = data.nonconstant_columns[index]
    for rank in range(category_count + PADDING):
        scratch.category_is_present[rank] = 0
