"""The search for the best split of one node, over all of its columns or a random sample of them."""

from foldml._base.arrays import Ints
from foldml._runtime.jit import inline_subroutine
from foldml._runtime.pointers import load_scalar
from foldml._trees.constants import LEAF
from foldml._trees.exact._kernels.categorical_splits import search_categories
from foldml._trees.exact._kernels.numeric_splits import drain_queue, enqueue_column, is_queue_full
from foldml._trees.exact._kernels.records import gather_ranks, sum_missing_weight
from foldml._trees.exact._kernels.scratch import ScratchBuffers
from foldml._trees.exact._kernels.state import (
    MISSING_RANK,
    NO_GAIN,
    WORD_CACHE_SLOTS,
    BestSplit,
    Node,
    ScanQueue,
    TrainingData,
)
from foldml._trees.splitmix import draw_index

_MAX_UNPENALIZED_CATEGORIES = 64
"""Subsets of more categories can fit almost any rows, so their gain is penalized when columns are sampled."""
_CHILD_SEED_COUNT = 2
"""The first outputs of a node's random stream seed its children, and the rest sample its columns."""


@inline_subroutine
def _is_penalized(data: TrainingData, column: int, max_features: int) -> bool:
    return max_features > 0 and bool(data.category_counts[column] > _MAX_UNPENALIZED_CATEGORIES)


@inline_subroutine
def _is_optimal(data: TrainingData, scratch: ScratchBuffers, node: Node, max_features: int, best: BestSplit) -> bool:
    """Return whether both children of `best` are pure and its gain is not penalized, so other splits can only tie."""
    if best.column == LEAF or node.class_count > 2 or _is_penalized(data, best.column, max_features):
        return False
    first, second = scratch.best_left_sums[0], scratch.best_left_sums[1]
    is_pure = (first == scratch.class_weights[0] and second == 0) or (first == 0 and second == scratch.class_weights[1])
    return node.size == 2 or bool(is_pure)


@inline_subroutine
def _choose_column(data: TrainingData, scratch: ScratchBuffers, visit_index: int, max_features: int, seed: int) -> int:
    """Return the next column in order, or by one step of a Fisher-Yates shuffle if columns are sampled."""
    index = visit_index
    if max_features:
        index += draw_index(seed, _CHILD_SEED_COUNT + 1 + visit_index, data.nonconstant_count - visit_index)
    column = load_scalar(scratch.column_order, index)
    scratch.column_order[index], scratch.column_swaps[visit_index] = scratch.column_order[visit_index], index
    return column


@inline_subroutine
def _restore_column_order(data: TrainingData, scratch: ScratchBuffers, visit_count: int) -> None:
    """Undo the shuffle, so that the sample of a node does not depend on the nodes before it."""
    for visit_index in range(visit_count):
        index = load_scalar(scratch.column_swaps, visit_index)
        scratch.column_order[index] = data.nonconstant_columns[index]


@inline_subroutine
def _load_column(
    data: TrainingData, scratch: ScratchBuffers, node: Node, column: int, active_fields: Ints
) -> tuple[bool, int, int, int]:
    """Gather `column`. Return whether it varies, its missing weight, and the minimum and maximum rank of its values."""
    word, field_mask = data.field_offsets[column] >> 6, data.field_masks[column] << (data.field_offsets[column] & 63)
    if active_fields[word] & field_mask == 0:
        return False, 0, 0, 0
    min_rank, max_rank = gather_ranks(data, scratch, node, column, active_fields)
    missing_weight, min_rank = sum_missing_weight(scratch, node) if min_rank == MISSING_RANK else (0, min_rank)
    if min_rank > max_rank or (min_rank == max_rank and missing_weight == 0):
        active_fields[word] &= ~field_mask
        return False, 0, 0, 0
    return True, missing_weight, min_rank, max_rank


@inline_subroutine
def find_best_split(
    data: TrainingData,
    scratch: ScratchBuffers,
    node: Node,
    max_features: int,
    seed: int,
    active_fields: Ints,
) -> BestSplit:
    """Search all columns in order, or sample columns until `max_features` of them have varied in the node.

    Constant columns are cleared in `active_fields`. If no split is allowed, the column of the result is `LEAF`.
    """
    best = BestSplit(0.0, LEAF, 0, 0, 0, 0)
    for slot in range(WORD_CACHE_SLOTS):
        scratch.word_cache_tags[slot] = -1
    visit_count, remaining = 0, max_features or data.nonconstant_count
    while (
        visit_count < data.nonconstant_count and remaining and not _is_optimal(data, scratch, node, max_features, best)
    ):
        queue = ScanQueue(0, 0, NO_GAIN)
        while visit_count < data.nonconstant_count and remaining:
            column, visit_count = _choose_column(data, scratch, visit_count, max_features, seed), visit_count + 1
            varies, missing_weight, min_rank, max_rank = _load_column(data, scratch, node, column, active_fields)
            if not varies:
                continue
            remaining -= 1
            if data.category_counts[column]:
                is_penalized = _is_penalized(data, column, max_features)
                best = search_categories(
                    scratch, node, column, visit_count, missing_weight, max_rank, is_penalized, queue.bin_count, best
                )
            else:
                queue = enqueue_column(scratch, node, column, visit_count, missing_weight, min_rank, max_rank, queue)
            if node.size == 2 or is_queue_full(node, queue):  # any column that varies separates two rows perfectly
                break
        best = drain_queue(data, scratch, node, queue, active_fields, best)
    _restore_column_order(data, scratch, visit_count)
    return best
