"""Growing the trees of a forest in batches, on the thread pool or on the caller's executor."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from returns.result import Result

from foldml._base import checks
from foldml._base.arrays import Floats, Ints, freeze_fields
from foldml._base.progress import Progress
from foldml._input import Categories
from foldml._runtime.executors import map_on_executor
from foldml._runtime.parallel import map_parallel, split_range
from foldml._trees import exact
from foldml._trees.packed import PackedTrees, compute_branch_trees, concatenate_trees
from foldml.forest._leaves import ImpureLeaves, collect_impure_leaves, concatenate_impure_leaves, count_level_classes
from foldml.forest._sampling import Sampler

_MAX_BATCH_ROWS = 1 << 18
"""Rows times trees. The trees of a batch share each frontier, which amortizes Python's overhead on small tables."""
_MAX_BATCH_TREES = 1 << 10
_MIN_OPERATIONS_PER_THREAD = 1 << 16
"""Trees times rows times the number of columns that a node searches."""


class ExecutionOptions(NamedTuple):
    thread_count: int
    executor: Executor | None
    task_count: int
    """The number of tasks that are submitted to `executor`."""
    progress: Progress | None


def validate_execution_options(
    thread_count: int, executor: Executor | None, batches: int, progress: Progress | None
) -> Result[ExecutionOptions, str]:
    return Result.do(
        ExecutionOptions(thread_count, executor, task_count, progress)
        for _ in checks.validate_executor(executor)
        for _ in checks.validate_progress(progress)
        for task_count in checks.validate_integer("batches", batches, 1)
    )


class TreeBatch(NamedTuple):
    """Consecutive trees of a forest."""

    packed: PackedTrees[float]
    gain_fractions: Floats
    """The gain of each branch, divided by the total gain of its tree."""
    impure_leaves: ImpureLeaves


def merge_batches(batches: Sequence[TreeBatch]) -> TreeBatch:
    gain_fractions = np.concatenate([batch.gain_fractions for batch in batches])
    leaf_counts = [batch.packed.node_count - len(batch.gain_fractions) for batch in batches]
    impure_leaves = concatenate_impure_leaves([batch.impure_leaves for batch in batches], leaf_counts)
    return TreeBatch(concatenate_trees([batch.packed for batch in batches]), gain_fractions, impure_leaves)


@dataclass(frozen=True, slots=True)
class BatchGrower:
    """A picklable function from the keys of trees to those trees."""

    data: exact.TrainingData
    columns: tuple[str, ...]
    categories: tuple[Categories, ...]
    limits: exact.GrowthLimits
    sampler: Sampler

    def __call__(self, keys: Ints) -> TreeBatch:
        return merge_batches(list(map(self.grow_batch, self.split_keys(keys))))

    def split_keys(self, keys: Ints, thread_count: int = 1) -> list[Ints]:
        """Split `keys` into batches of a bounded size, whose number is a multiple of `thread_count` if possible."""
        min_batch_count = max(len(keys) * self.data.row_count / _MAX_BATCH_ROWS, len(keys) / _MAX_BATCH_TREES)
        return _split_evenly(keys, thread_count * math.ceil(min_batch_count / thread_count))

    def grow_batch(self, keys: Ints) -> TreeBatch:
        # Unpickled arrays are writable, and numba would compile the kernels again for them.
        data = exact.TrainingData._make(freeze_fields(self.data))
        samples = self.sampler.draw_root_samples(keys)
        nodes, level_counts = exact.grow_and_summarize_trees(
            data, self.limits, samples, partial(count_level_classes, data)
        )
        packed: PackedTrees[float]
        packed, gains = exact.pack_grown_nodes(nodes, self.columns, self.categories, None)
        branch_trees = compute_branch_trees(packed.tree_offsets)
        tree_gains = np.bincount(branch_trees, gains, len(keys))
        gain_fractions = gains / np.where(tree_gains > 0, tree_gains, 1.0)[branch_trees]
        return TreeBatch(packed, gain_fractions, collect_impure_leaves(nodes, level_counts))


def generate_batches(grower: BatchGrower, options: ExecutionOptions) -> Iterator[TreeBatch]:
    """Yield all trees of the forest, in order."""
    keys = grower.sampler.generate_keys()
    if options.executor is not None:
        return map_on_executor(grower, _split_evenly(keys, options.task_count), options.executor)
    operation_count = len(keys) * grower.data.row_count * (grower.limits.max_features or grower.data.column_count)
    thread_count = min(options.thread_count, math.ceil(operation_count / _MIN_OPERATIONS_PER_THREAD))
    return map_parallel(grower.grow_batch, grower.split_keys(keys, thread_count), thread_count)


def _split_evenly(keys: Ints, count: int) -> list[Ints]:
    return [keys[start:stop] for start, stop in split_range(len(keys), count)]
