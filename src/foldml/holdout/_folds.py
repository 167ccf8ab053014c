"""Cross-validation folds, as row indices."""

import heapq
from dataclasses import dataclass
from itertools import accumulate, pairwise
from operator import itemgetter
from typing import cast

import numpy as np
from returns.result import Failure, Result, Success

from foldml import _input
from foldml._base import checks
from foldml._base.arrays import ArrayValue, Codes, Ints, freeze_array
from foldml._base.messages import Alternative, Parameter, build_message
from foldml._base.results import catch_resource_errors, collect_results
from foldml._base.text import format_count, format_value
from foldml._input import Column, Features, Labels, Table
from foldml.holdout import _keys
from foldml.holdout._settings import Folds, Given, Grouped, Shuffled, Stratified, TimeOrdered

_FOLD_COUNT_NAME = Alternative("k", build_message(t"{Parameter('folds')}"))
_PAIR_DESCRIPTION = "(training indices, test indices)"


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class Fold(ArrayValue):
    """The row indices of one fold's `train` and `test` sets.

    The training indices are stored as the slices `before` and `after` the test indices in one array that all folds
    share, so even leave-one-out folds take little memory.
    """

    before: Ints
    test: Ints
    after: Ints

    @property
    def train(self) -> Ints:
        return np.concatenate((self.before, self.after))

    def __repr__(self) -> str:
        return f"Fold(train={Column(self.train)!r}, test={Column(self.test)!r})"


@catch_resource_errors
def folds[T](x: Features, t: Labels[T], kind: Folds = Shuffled()) -> Result[tuple[Fold, ...], str]:
    """Split the rows into cross-validation folds with the strategy `kind`.

    >>> [fold.test.tolist() for fold in folds({"size": range(5)}, range(5), Shuffled(k=2)).unwrap()]
    [[4, 2, 1], [3, 0]]
    """
    return (
        validate_fold_type(kind)
        .bind(lambda _: _keys.parse_labeled_data(x, t))
        .bind(lambda data: _build_folds(kind, *data))
    )


def validate_fold_type(strategy: Folds) -> Result[object, str]:
    # Every function that takes a strategy calls it `folds`, except `folds` itself.
    return checks.validate_type("folds", strategy, Shuffled, Stratified, Grouped, TimeOrdered, Given)


def _build_folds(strategy: Folds, x: Table, t: Column[object]) -> Result[tuple[Fold, ...], str]:
    match strategy:
        case Shuffled():
            return Result.do(
                _slice_folds(order, _compute_fold_sizes(len(x), k))
                for k in _validate_fold_count(strategy.k, len(x), "row")
                for order in _keys.draw_permutation(len(x), strategy.seed)
            )
        case Stratified():
            return Result.do(
                _build_stratified_folds(order, class_codes, k)
                for k in _validate_fold_count(strategy.k, len(x), "row")
                for class_codes in _keys.encode_classes(t)
                for order in _keys.draw_permutation(len(x), strategy.seed)
            )
        case Grouped():
            return Result.do(
                _build_grouped_folds(groups, order, k)
                for groups in _keys.encode_groups(x, strategy.groups)
                for order in _keys.draw_permutation(len(groups.sizes), strategy.seed)
                for k in _validate_fold_count(strategy.k, len(order), "group")
            )
        case TimeOrdered():
            return Result.do(
                time_folds
                for k in _validate_fold_count(strategy.k, len(x), "row", reserved_count=1)
                for keys in _keys.parse_time_keys(x, strategy.times, strategy.gap)
                for time_folds in build_time_folds(_keys.build_timeline(keys.values), k, keys.gap)
            )
        case Given(pairs):
            if not _input.is_sequence(pairs) or len(pairs) == 0:
                return checks.report_invalid_value("pairs", pairs, f"a non-empty list of {_PAIR_DESCRIPTION} pairs")
            return collect_results(_parse_fold(number, pair, len(x)) for number, pair in enumerate(pairs, 1))


def _validate_fold_count(k: int, unit_count: int, unit: str, reserved_count: int = 0) -> Result[int, str]:
    """Require one row or group for each fold to test on, besides `reserved_count` that are never tested on."""

    def require_enough_units(fold_count: int) -> Result[int, str]:
        if (required_count := fold_count + reserved_count) <= unit_count:
            return Success(fold_count)
        return Failure(
            build_message(
                t"Cannot split {format_count(unit_count, unit)} into {fold_count:,} folds; expected at least "
                t"{format_count(required_count, unit)}, so lower {_FOLD_COUNT_NAME} or add data."
            )
        )

    return checks.validate_integer("k", k, 2).bind(require_enough_units)


def _compute_fold_sizes(row_count: int, k: int) -> list[int]:
    return [row_count // k + (fold < row_count % k) for fold in range(k)]


def _slice_folds(order: Ints, fold_sizes: list[int]) -> tuple[Fold, ...]:
    rows, bounds = freeze_array(order), pairwise(accumulate(fold_sizes, initial=0))
    return tuple(Fold(rows[:start], rows[start:stop], rows[stop:]) for start, stop in bounds)


def _build_stratified_folds(order: Ints, class_codes: Codes, k: int) -> tuple[Fold, ...]:
    fold_indices = np.empty(len(order), np.int64)
    fold_indices[_keys.argsort_codes(class_codes[order])] = np.arange(len(order)) % k
    return _slice_folds(order[_keys.argsort_codes(fold_indices)], _compute_fold_sizes(len(order), k))


def _build_grouped_folds(groups: _keys.Groups, group_order: Ints, k: int) -> tuple[Fold, ...]:
    """Balance the folds greedily: each group, largest first, joins the fold with the fewest rows."""
    largest_first = group_order[(-groups.sizes[group_order]).argsort(kind="stable")]
    heap = [(0, fold) for fold in range(k)]  # (row count, fold index)
    fold_indices = np.empty(len(group_order), np.min_scalar_type(k))  # NumPy radix-sorts a narrow dtype
    fold_indices[largest_first] = [
        heapq.heapreplace(heap, (heap[0][0] + size, heap[0][1]))[1] for size in groups.sizes[largest_first].tolist()
    ]
    fold_sizes = [row_count for row_count, _ in sorted(heap, key=itemgetter(1))]
    return _slice_folds(fold_indices.take(groups.codes).argsort(kind="stable"), fold_sizes)


def build_time_folds(timeline: _keys.Timeline, k: int, gap: int) -> Result[tuple[Fold, ...], str]:
    """Return `k` folds with an expanding training window. There must be more than `k` rows."""
    order, row_count = freeze_array(timeline.rows), len(timeline.rows)
    period_size = row_count // (k + 1)
    bounds = [*map(timeline.find_boundary, range(row_count - k * period_size, row_count, period_size)), row_count]
    if bounds[0] <= gap or len(set(bounds)) < len(bounds):
        return Failure(
            build_message(
                t"With {k:,} folds and a gap of {format_count(gap, 'row')}, a fold has no training rows or no test "
                t"rows; lower {_FOLD_COUNT_NAME}{Alternative(' or gap', '')}, or use data with more distinct times."
            )
        )
    return Success(tuple(Fold(order[: start - gap], order[start:stop], order[:0]) for start, stop in pairwise(bounds)))


def _parse_fold(fold_number: int, pair: object, row_count: int) -> Result[Fold, str]:
    def parse_indices(value: object) -> Result[Ints, str]:
        parsed = _input.column(cast("Labels[int]", value))  # `column` validates any object
        indices = parsed.map(Column.to_numpy).value_or(np.empty(0, np.int64))
        if len(indices) > 0 and indices.dtype.kind == "i" and indices.min() >= 0 and indices.max() < row_count:
            return Success(indices)
        return Failure(
            f"Fold {fold_number} of pairs has the row indices {format_value(value)}; "
            f"expected one or more integers from 0 to {row_count - 1}."
        )

    def require_disjoint(train: Ints, test: Ints) -> Result[Fold, str]:
        if (is_leaked := np.isin(test, train)).any():
            return Failure(
                f"Fold {fold_number} of pairs both trains and tests on row {test[is_leaked][0]}; "
                "expected disjoint training and test indices."
            )
        return Success(Fold(train, test, train[:0]))

    if not _input.is_sequence(pair) or len(pair) != 2:
        return Failure(f"Fold {fold_number} of pairs is {format_value(pair)}; expected a pair {_PAIR_DESCRIPTION}.")
    return collect_results(map(parse_indices, pair)).bind(lambda indices: require_disjoint(*indices))
