"""Ranks bit-packed into one record per row, and the extraction of one column for the rows of a node.

Deep in a tree, the rows of a node lie far apart in memory. A record occupies one or two cache lines, and each of its
words serves several columns.
"""

import numpy as np

from foldml._base.arrays import Codes, Ints
from foldml._runtime.jit import inline_subroutine, kernel
from foldml._runtime.pointers import advance, prefetch
from foldml._runtime.simd import (
    LANE_COUNT,
    arange,
    broadcast,
    gather,
    load,
    maximum,
    minimum,
    reduce_add,
    reduce_max,
    reduce_min,
    reduce_or,
    select,
    store,
    to_int32,
)
from foldml._trees.exact._kernels.scratch import ScratchBuffers, round_up_to_lanes
from foldml._trees.exact._kernels.state import (
    CACHE_WORDS,
    MAX_RANK,
    MISSING_RANK,
    WORD_CACHE_SLOTS,
    Frontier,
    Node,
    TrainingData,
)

_PACKING_CHUNK_SIZE = 256
_MAX_PREFETCHED_RECORD_WORDS = 16
_PREFETCH_DISTANCE, _PREFETCH_WINDOW = 32, 96


@kernel
def pack_records(ranks: Codes, max_ranks: Codes) -> tuple[Ints, int, Codes, Ints]:
    """Return the flat records, the words per record, and the bit offset and mask of each column's field.

    A field has just enough bits for its column, and never crosses a word boundary.
    """
    column_count, row_count = ranks.shape
    offsets, masks = np.empty(column_count, np.int32), np.empty(column_count, np.int64)
    record_bits = 0
    for column in range(column_count):
        field_bits = 1
        while max_ranks[column] >> field_bits:
            field_bits += 1
        offsets[column] = record_bits if (record_bits & 63) + field_bits <= 64 else (record_bits + 63) & -64
        masks[column], record_bits = (1 << field_bits) - 1, offsets[column] + field_bits
    word_count = (record_bits + 63) >> 6
    records, words = np.empty(row_count * word_count, np.int64), np.empty(_PACKING_CHUNK_SIZE, np.int64)
    for start in range(0, row_count, len(words)):
        for column in range(column_count):
            chunk, shift = ranks[column, start : start + len(words)], offsets[column] & 63
            for row in range(len(chunk)):
                words[row] = (words[row] if shift else 0) | (chunk[row] + 0) << shift  # the addition widens to int64
            if column + 1 == column_count or offsets[column + 1] & 63 == 0:
                for row in range(len(chunk)):
                    records[np.uint64((start + row) * word_count + (offsets[column] >> 6))] = words[row]
    return records, word_count, offsets, masks


@inline_subroutine
def prefetch_records(data: TrainingData, frontier: Frontier, i: int) -> None:
    """Prefetch the records that follow those of node i, because a small node would stall on each of its rows."""
    word_count = data.words_per_record
    is_worthwhile = word_count <= _MAX_PREFETCHED_RECORD_WORDS and data.row_count * word_count > CACHE_WORDS
    stop = minimum(frontier.offsets[i + 1] + _PREFETCH_DISTANCE, frontier.offsets[frontier.node_count])
    start = maximum(frontier.offsets[i], stop - _PREFETCH_WINDOW) + _PREFETCH_DISTANCE
    for position in range(start, stop if is_worthwhile else 0):
        record = advance(data.records, frontier.rows[position] * word_count)
        prefetch(record)
        prefetch(advance(record, word_count - 1))


@inline_subroutine
def _cache_word(data: TrainingData, node: Node, word: int, cached_words: Ints, active_fields: Ints) -> None:
    """Copy one word of each record of the node, and deactivate the columns of that word that are constant."""
    records = advance(data.records, word)
    first_word, differences = records[node.rows[0] * data.words_per_record], broadcast(0)
    for start in range(0, node.size, LANE_COUNT):
        words = select(arange(start) < node.size, gather(records, node.rows, start, data.words_per_record), first_word)
        store(cached_words, start, words)
        differences = differences | (words ^ first_word)
    active_fields[word] &= reduce_or(differences)


@inline_subroutine
def gather_ranks(
    data: TrainingData, scratch: ScratchBuffers, node: Node, column: int, active_fields: Ints
) -> tuple[int, int]:
    """Copy the ranks of the node in `column` to `scratch.ranks`, and return their minimum and maximum."""
    word, shift, mask = data.field_offsets[column] >> 6, data.field_offsets[column] & 63, data.field_masks[column]
    slot = word & (WORD_CACHE_SLOTS - 1)
    cached_words = advance(scratch.word_cache, slot * round_up_to_lanes(node.size))
    if scratch.word_cache_tags[slot] != word:
        scratch.word_cache_tags[slot] = word
        _cache_word(data, node, word, cached_words, active_fields)
    minima, maxima = broadcast(mask), broadcast(0)
    for start in range(0, node.size, LANE_COUNT):
        ranks = load(cached_words, start) >> shift & mask
        store(scratch.ranks, start, ranks)
        minima, maxima = minimum(minima, ranks), maximum(maxima, ranks)
    return reduce_min(minima), reduce_max(maxima)


@inline_subroutine
def sum_missing_weight(scratch: ScratchBuffers, node: Node) -> tuple[int, int]:
    """Return the weight of the missing values in `scratch.ranks`, and the minimum rank of the other rows."""
    sums, minima = broadcast(0), to_int32(broadcast(MAX_RANK))
    for start in range(0, node.size, LANE_COUNT):
        ranks, weights = load(scratch.ranks, start), load(scratch.weights, start)
        if node.has_soft_labels:
            weights = weights + load(scratch.second_weights, start)
        sums = sums + select(ranks <= MISSING_RANK, weights, 0)
        minima = minimum(minima, select(ranks > MISSING_RANK, ranks, MAX_RANK))
    return reduce_add(sums), reduce_min(minima)


@inline_subroutine
def replace_missing_rank(scratch: ScratchBuffers, node: Node, old_rank: int, new_rank: int) -> None:
    """Replace `old_rank`, which must be the minimum of `scratch.ranks`, by `new_rank`."""
    for start in range(0, node.size, LANE_COUNT):
        ranks = load(scratch.ranks, start)
        store(scratch.ranks, start, select(ranks > old_rank, ranks, new_rank))
