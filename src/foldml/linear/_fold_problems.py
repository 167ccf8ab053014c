"""The training and test problems of each cross-validation fold, with the passes over the rows shared between folds."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import batched, chain
from typing import NamedTuple

import numpy as np

from foldml import _input, holdout
from foldml._base.arrays import Ints
from foldml._runtime import parallel
from foldml.linear._kernels.rows import RowSubset
from foldml.linear._moments import pool_grams
from foldml.linear._problem import GramProblem, Problem, copy_centered_rows, summarize_rows
from foldml.linear._rows import get_feature_count, replace_indices

_MIN_PARALLEL_VALUES = 300_000
_MIN_POOLED_VALUES = 200_000
_MIN_SUMMARIZED_VALUES = 10_000
_MAX_STORED_GROUPS = 10
_MAX_CONCURRENT_FOLDS = 5
"""A fold of a wide table copies its rows, so memory use must not grow with the number of folds or CPUs."""


class FoldProblems(NamedTuple):
    training: Problem
    test: Problem


type _FoldBuilder = Callable[[], FoldProblems]


def map_folds[A](
    function: Callable[[FoldProblems], A], rows: RowSubset, folds: Sequence[holdout.Fold], scheme: holdout.Folds
) -> Iterator[A]:
    """Yield `function` of each fold's problems, in order. The folds of a large table run in parallel."""
    batch_size = _MAX_CONCURRENT_FOLDS if len(rows.values) >= _MIN_PARALLEL_VALUES else 1
    batches = batched(_generate_builders(rows, folds, scheme), batch_size, strict=False)
    return chain.from_iterable(parallel.map_parallel(lambda build: function(build()), batch) for batch in batches)


def _generate_builders(rows: RowSubset, folds: Sequence[holdout.Fold], scheme: holdout.Folds) -> Iterator[_FoldBuilder]:
    """Yield a builder for each fold. Shared work runs during iteration, and a builder may run on any thread."""
    is_partition = isinstance(scheme, holdout.Shuffled | holdout.Stratified | holdout.Grouped)
    is_tall = len(rows.indices) > 2 * get_feature_count(rows)
    if is_partition and is_tall and len(folds) * len(rows.values) > _MIN_POOLED_VALUES:
        return _generate_pooling_builders(rows, folds, ())
    return (partial(_build_from_rows, rows, fold) for fold in folds)


def _generate_pooling_builders(
    rows: RowSubset, folds: Sequence[holdout.Fold], outer_groups: tuple[Problem, ...]
) -> Iterator[_FoldBuilder]:
    """Yield builders that pool `outer_groups` and the test rows of the other `folds` as the training problem.

    Many folds are halved recursively, to bound memory. Subtracting a fold from the total would be faster than
    pooling the others, but an outlier in that fold would cause catastrophic cancellation.
    """
    if len(folds) <= _MAX_STORED_GROUPS:
        groups = list(parallel.map_parallel(lambda fold: _build_group(rows, fold.test), folds))
        for index, fold in enumerate(folds):
            training_groups = (*outer_groups, *groups[:index], *groups[index + 1 :])
            yield partial(_build_from_groups, rows, fold, training_groups, groups[index])
        return
    first_half, second_half = folds[: len(folds) // 2], folds[len(folds) // 2 :]
    for half, other_half in ((first_half, second_half), (second_half, first_half)):
        other_group = _build_group(rows, np.concatenate([fold.test for fold in other_half]))
        yield from _generate_pooling_builders(rows, half, (*outer_groups, other_group))


def _build_from_rows(rows: RowSubset, fold: holdout.Fold) -> FoldProblems:
    training = summarize_rows(_select_rows(rows, fold.train))
    return FoldProblems(training, _summarize_test_rows(_select_rows(rows, fold.test)))


def _build_from_groups(
    rows: RowSubset, fold: holdout.Fold, training_groups: tuple[Problem, ...], test_group: Problem
) -> FoldProblems:
    gram = pool_grams([group.gram for group in training_groups])
    return FoldProblems(GramProblem(lambda: _select_rows(rows, fold.train), gram, training_groups), test_group)


def _build_group(rows: RowSubset, indices: Ints) -> Problem:
    problem = _summarize_test_rows(_select_rows(rows, indices))
    _ = problem.gram, problem.factor  # cached now, or the threads of several folds would each compute them
    return problem


def _summarize_test_rows(rows: RowSubset) -> Problem:
    row_count, feature_count = len(rows.indices), get_feature_count(rows)
    is_large = row_count > 2 * feature_count and row_count * feature_count > _MIN_SUMMARIZED_VALUES
    return summarize_rows(rows) if is_large else copy_centered_rows(rows)


def _select_rows(rows: RowSubset, indices: Ints) -> RowSubset:
    """Return the rows of positive weight among `indices`, sorted for sequential memory access."""
    sorted_indices, has_zero_weights = np.sort(indices), len(rows.indices) < len(rows.targets)
    weighted = _input.find_weighted_rows(rows.weights[sorted_indices]) if has_zero_weights else None
    return replace_indices(rows, sorted_indices if weighted is None else sorted_indices[weighted])
