"""The exact best threshold of numeric columns, found without sorting.

Rows are binned by rank. With few rows or few ranks, each value has its own bin. Otherwise the bins are coarse, and
`refinement` subdivides those that could contain a better split. Every candidate is either evaluated or excluded by an
upper bound.

The gains of several columns are queued before any is compared. The CPU then overlaps their computation, and only the
bins that could exceed the maximum gain of the whole queue are refined.
"""

import math

from foldml._base.arrays import Codes, Ints
from foldml._runtime.jit import inline_subroutine
from foldml._runtime.pointers import advance, load_record, store_record
from foldml._runtime.simd import (
    LANE_COUNT,
    arange,
    broadcast,
    load,
    maximum,
    minimum,
    reduce_max,
    reduce_min,
    select,
    to_int32,
)
from foldml._trees.exact._kernels.binning import build_histogram, get_max_left_rank
from foldml._trees.exact._kernels.gain import accept_candidate, compute_gains, find_next_at_least, is_better_split
from foldml._trees.exact._kernels.histogram import get_histogram
from foldml._trees.exact._kernels.records import gather_ranks, replace_missing_rank
from foldml._trees.exact._kernels.refinement import compute_gain_upper_bounds, get_task, refine_bins
from foldml._trees.exact._kernels.scratch import ScratchBuffers
from foldml._trees.exact._kernels.state import (
    MAX_QUEUED_SCANS,
    MAX_QUEUED_SUMS,
    MISSING_RANK,
    TASK_START,
    TASK_STOP,
    BestSplit,
    BinLayout,
    Histogram,
    Node,
    Scan,
    ScanQueue,
    TrainingData,
)


@inline_subroutine
def _find_rank_range(ranks: Codes, size: int) -> tuple[int, int]:
    minima = maxima = to_int32(broadcast(ranks[0]))
    for start in range(0, size, LANE_COUNT):
        valid_ranks = select(arange(start) < size, load(ranks, start), minima)
        minima, maxima = minimum(minima, valid_ranks), maximum(maxima, valid_ranks)
    return reduce_min(minima), reduce_max(maxima)


@inline_subroutine
def _evaluate_rows(
    scratch: ScratchBuffers,
    node: Node,
    scan: Scan,
    offset: int,
    start: int,
    size: int,
    min_rank: int,
    max_rank: int,
    task: Ints,
) -> tuple[BinLayout, float]:
    """Build a histogram as `build_histogram` does, and return its layout and its maximum gain."""
    layout = build_histogram(scratch, node, offset, start, size, min_rank, max_rank, task)
    return layout, compute_gains(scratch, node, scan, get_histogram(scratch, node, offset, layout.stride))


@inline_subroutine
def enqueue_column(
    scratch: ScratchBuffers,
    node: Node,
    column: int,
    visit_index: int,
    missing_weight: int,
    min_rank: int,
    max_rank: int,
    queue: ScanQueue,
) -> ScanQueue:
    """Compute the gains of the column in `scratch.ranks`, once for each side that its missing values can take."""
    current_missing_rank = MISSING_RANK
    for missing_right in range(min_rank == max_rank, 2 if missing_weight else 1):
        # Missing values rank just below the other values, or far enough above them to get their own bin.
        missing_rank = max_rank + 1 + (max_rank - min_rank) // 4 if missing_right else min_rank - 1
        reserved_weight = missing_weight * (min_rank < max_rank)
        scan = Scan(column, visit_index, missing_weight, missing_rank, missing_right, reserved_weight)
        if missing_weight:
            replace_missing_rank(scratch, node, current_missing_rank, missing_rank)
            current_missing_rank = missing_rank
        low, high = (min_rank, current_missing_rank) if missing_right else (min_rank - (missing_weight > 0), max_rank)
        layout, max_gain = _evaluate_rows(scratch, node, scan, queue.bin_count, 0, node.size, low, high, scratch.tasks)
        store_record(scratch.scans, queue.scan_count, scan)
        store_record(scratch.scan_layouts, queue.scan_count, layout)
        scratch.scan_upper_bounds[queue.scan_count] = select(layout.shift > 0, math.inf, max_gain)
        queue = ScanQueue(queue.scan_count + 1, queue.bin_count + layout.stride, maximum(queue.max_gain, max_gain))
    return queue


@inline_subroutine
def is_queue_full(node: Node, queue: ScanQueue) -> bool:
    return queue.scan_count >= MAX_QUEUED_SCANS or queue.bin_count * (node.class_count + 2) >= MAX_QUEUED_SUMS


@inline_subroutine
def _compare_candidates(
    scratch: ScratchBuffers,
    node: Node,
    scan: Scan,
    layout: BinLayout,
    histogram: Histogram,
    min_gain: float,
    best: BestSplit,
) -> BestSplit:
    """Update `best` with each candidate of `histogram` whose gain is at least `min_gain`."""
    weights = advance(histogram.sums, node.class_count * histogram.stride)
    candidate = find_next_at_least(histogram.gains, 0, layout.candidate_count, min_gain)
    while candidate < layout.candidate_count:
        # The lower threshold wins a tie, and then missing values on the left.
        tie_key = 2 * weights[candidate] + 1 if scan.missing_right else 2 * (weights[candidate] - scan.missing_weight)
        is_distinct = candidate == 0 or weights[candidate] != weights[candidate - 1]  # an empty bin repeats a split
        if is_distinct and is_better_split(scratch, node, best, scan.visit_index, tie_key, histogram, candidate):
            max_left_rank = get_max_left_rank(scratch, layout, candidate)
            best = accept_candidate(scratch, node, scan, tie_key, histogram, candidate, max_left_rank)
        candidate = find_next_at_least(histogram.gains, candidate + 1, layout.candidate_count, min_gain)
    return best


@inline_subroutine
def _search_scan(
    data: TrainingData,
    scratch: ScratchBuffers,
    node: Node,
    queue: ScanQueue,
    scan_index: int,
    active_fields: Ints,
    best: BestSplit,
) -> BestSplit:
    """Update `best` with the candidates of one queued scan, refining its coarse bins depth first."""
    scan, layout = (
        load_record(scratch.scans, scan_index, Scan),
        load_record(scratch.scan_layouts, scan_index, BinLayout),
    )
    start, size, task_count, max_gain = 0, node.size, 0, queue.max_gain
    while True:
        min_gain = maximum(maximum(queue.max_gain, max_gain), best.gain) - node.tolerance
        histogram = get_histogram(scratch, node, layout.offset, layout.stride)
        best = _compare_candidates(scratch, node, scan, layout, histogram, min_gain, best)
        if (
            layout.shift > 0
            and compute_gain_upper_bounds(scratch, node, scan, histogram, layout.candidate_count) >= min_gain
        ):
            if start == 0:  # later columns have overwritten `scratch.ranks`
                gather_ranks(data, scratch, node, scan.column, active_fields)
                if scan.missing_weight:
                    replace_missing_rank(scratch, node, MISSING_RANK, scan.missing_rank)
            task_count = refine_bins(scratch, node, layout, histogram, task_count, start, size, min_gain)
        task, min_rank, max_rank = scratch.tasks, 0, 0
        while task_count and min_rank == max_rank:
            task_count -= 1
            task = get_task(scratch, node, task_count)
            start, size = task[TASK_START], task[TASK_STOP] - task[TASK_START]
            min_rank, max_rank = _find_rank_range(advance(scratch.ranks, start), size)
        if min_rank == max_rank:
            return best
        layout, max_gain = _evaluate_rows(scratch, node, scan, queue.bin_count, start, size, min_rank, max_rank, task)


@inline_subroutine
def drain_queue(
    data: TrainingData, scratch: ScratchBuffers, node: Node, queue: ScanQueue, active_fields: Ints, best: BestSplit
) -> BestSplit:
    """Update `best` with each queued scan whose upper bound reaches the maximum gain so far."""
    min_gain = maximum(queue.max_gain, best.gain) - node.tolerance
    scan_index = find_next_at_least(scratch.scan_upper_bounds, 0, queue.scan_count, min_gain)
    while scan_index < queue.scan_count:
        best = _search_scan(data, scratch, node, queue, scan_index, active_fields, best)
        scan_index = find_next_at_least(scratch.scan_upper_bounds, scan_index + 1, queue.scan_count, min_gain)
    return best
