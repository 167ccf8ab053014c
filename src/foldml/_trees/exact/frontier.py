"""The initial frontier, and the division of a large frontier into parts that fit in the cache and are quick."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from foldml._base.arrays import Bools, Codes, Ints, freeze_array, freeze_fields
from foldml._trees.exact._kernels.state import CACHE_WORDS, PADDING, Frontier, TrainingData

_MIN_DIVIDED_ROWS = 1 << 14
"""With fewer rows, the overhead of another kernel call outweighs the better use of the cache."""
_MAX_CALL_OPERATIONS = 1 << 24
"""The rows × columns × classes of one kernel call, which Ctrl-C cannot interrupt."""
_MAX_CHEAP_CLASSES = 32
"""Up to this many classes, the time of a call depends mostly on its rows, which the cache size already bounds."""
_ZERO_PADDING = freeze_array(np.zeros(PADDING, np.int32))


class RootSamples(NamedTuple):
    """The rows and columns of each tree. Tree i has the distinct rows `rows[offsets[i] : offsets[i + 1]]`."""

    offsets: Ints
    rows: Codes
    multiplicities: Codes
    seeds: Ints
    column_masks: Bools | None = None
    """`[tree, column]` is whether the tree may split on the column. `None` allows all columns."""


def sample_all_rows(row_count: int) -> RootSamples:
    """Return the sample of a single tree, which has each row once."""
    rows, multiplicities = np.arange(row_count, dtype=np.int32), np.ones(row_count, np.int32)
    return RootSamples(np.array([0, row_count]), rows, multiplicities, np.zeros(1, np.int64))


def create_root_frontier(data: TrainingData, samples: RootSamples) -> Frontier:
    tree_count = len(samples.seeds)
    if samples.column_masks is None:
        active_fields = np.full(tree_count * data.words_per_record, -1)
    else:
        shifts = data.field_offsets & 63
        fields = samples.column_masks * (data.field_masks << shifts)
        active_fields = np.add.reduceat(fields, np.flatnonzero(shifts == 0), axis=1).ravel()
    rows = np.concatenate([samples.rows, _ZERO_PADDING])
    roots = Frontier(
        node_count=tree_count,
        offsets=samples.offsets,
        rows=rows,
        multiplicities=np.concatenate([samples.multiplicities, _ZERO_PADDING]),
        classes=data.labels.take(rows) if data.class_count else _ZERO_PADDING,
        seeds=samples.seeds,
        is_paired=False,
        class_counts=np.full(tree_count, data.class_count, np.int32),
        tree_indices=np.arange(tree_count, dtype=np.int32),
        active_fields=active_fields,
    )
    return Frontier._make(freeze_fields(roots))


def divide_for_cache(data: TrainingData, children: Frontier) -> list[Frontier]:
    """Return the non-empty parts of `children`: two halves if its records exceed the cache, and otherwise itself."""
    if children.node_count <= 2 or len(data.records) <= CACHE_WORDS:
        return [children] if children.node_count else []
    pair_offsets = children.offsets[: children.node_count + 1 : 2]
    if pair_offsets[-1] <= max(_MIN_DIVIDED_ROWS, CACHE_WORDS // data.words_per_record):
        return [children]
    pair_count = len(pair_offsets) - 1
    middle = min(int(pair_offsets.searchsorted(pair_offsets[-1] // 2)), pair_count - 1)
    return [_slice_frontier(data, children, 0, middle), _slice_frontier(data, children, middle, pair_count)]


def divide_for_interrupts(data: TrainingData, frontier: Frontier) -> list[Frontier]:
    """Return parts of `frontier` that each take at most `_MAX_CALL_OPERATIONS`, plus one root or sibling pair."""
    if data.class_count <= _MAX_CHEAP_CLASSES or frontier.node_count <= 1 + frontier.is_paired:
        return [frontier]
    row_counts = np.diff(frontier.offsets[: frontier.node_count + 1 : 1 + frontier.is_paired])
    operation_counts = row_counts * frontier.class_counts[: len(row_counts)] * float(data.nonconstant_count)
    part_indices = (operation_counts.cumsum() - operation_counts) // _MAX_CALL_OPERATIONS
    if part_indices[-1] == 0:
        return [frontier]
    bounds = [0, *(np.flatnonzero(np.diff(part_indices)) + 1).tolist(), len(row_counts)]
    return [_slice_frontier(data, frontier, start, stop) for start, stop in pairwise(bounds)]


def _slice_frontier(data: TrainingData, frontier: Frontier, start: int, stop: int) -> Frontier:
    """Return the roots, or the sibling pairs, from `start` up to `stop`."""
    first_node = start << frontier.is_paired
    return frontier._replace(
        node_count=(stop - start) << frontier.is_paired,
        offsets=frontier.offsets[first_node:],
        seeds=frontier.seeds[first_node:],
        class_counts=frontier.class_counts[start:],
        tree_indices=frontier.tree_indices[start:],
        active_fields=frontier.active_fields[start * data.words_per_record :],
    )
