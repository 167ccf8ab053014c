"""Train/test and train/validation/test splits."""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields
from fractions import Fraction
from functools import partial
from typing import Generic, TypeVar

import numpy as np
from returns.result import Failure, Result, Success

from foldml._base import checks
from foldml._base.arrays import Bools, Codes, Floats, Ints
from foldml._base.messages import Parameter, build_message
from foldml._base.results import catch_resource_errors
from foldml._base.text import Tabular, format_count
from foldml._input import Column, Features, Labels, Table, replace_table, wrap_column
from foldml.holdout import _keys
from foldml.holdout._quotas import are_classes_split, compute_quotas
from foldml.holdout._settings import AtRandom, By, ByClass, ByGroup, ByTime

# A type parameter would be inferred as covariant, and mypy would then accept a split and a metric of different label
# types by widening both to `object`.
Label = TypeVar("Label")

type _Partition = tuple[Ints, Ints]
"""The indices of the rows to train on, and of those that are held out."""
type _Splitter = Callable[[Ints, int, int], Result[_Partition, str]]
"""Takes row indices, the number of them to hold out, and the number of sets that the other rows will form."""


@dataclass(frozen=True, repr=False, slots=True)
class _Split(Tabular):
    """Displays the row count of each subset."""

    def _build_grid(self) -> tuple[list[str], list[list[str]]]:
        names = [field.name for field in fields(self) if field.name.startswith("t_")]
        return ["part", "rows"], [[name.removeprefix("t_"), f"{len(getattr(self, name)):,}"] for name in names]


@dataclass(frozen=True, repr=False, slots=True)
class TrainTest(_Split, Generic[Label]):  # noqa: UP046  # see `Label`
    """A training set and a test set. `train_rows` and `test_rows` are their row indices in the original data."""

    x_train: Table
    t_train: Column[Label]
    x_test: Table
    t_test: Column[Label]
    train_rows: Column[int]
    test_rows: Column[int]


@dataclass(frozen=True, repr=False, slots=True)
class TrainValidationTest(_Split, Generic[Label]):  # noqa: UP046  # see `Label`
    """A training set for fitting, a validation set for model selection, and a test set for the final score."""

    x_train: Table
    t_train: Column[Label]
    x_validation: Table
    t_validation: Column[Label]
    x_test: Table
    t_test: Column[Label]
    train_rows: Column[int]
    validation_rows: Column[int]
    test_rows: Column[int]


@catch_resource_errors
def train_test[T](
    x: Features, t: Labels[T], test_size: float = 0.3, seed: int = 0, *, by: By = AtRandom()
) -> Result[TrainTest[T], str]:
    """Hold out ⌈rows × test_size⌉ rows as the test set. `test_size` is read as an exact decimal, not a binary float.

    >>> split = train_test({"size": [1, 2, 3, 4, 5]}, ["a", "b", "c", "d", "e"]).unwrap()
    >>> split.t_train, split.t_test
    (Column(['e', 'c', 'b']), Column(['d', 'a']))
    """
    return Result.do(
        TrainTest(
            *(features.take(train), labels.take(train)),
            *(features.take(test), labels.take(test)),
            *(wrap_column(train), wrap_column(test)),
        )
        for unmarked, labels in _keys.parse_labeled_data(x, t)
        for features, splitter in _build_splitter(by, unmarked, labels, seed)
        for train, test in _split_rows(splitter, np.arange(len(features)), "test_size", test_size)
    )


@catch_resource_errors
def train_validation_test[T](
    x: Features,
    t: Labels[T],
    test_size: float = 0.3,
    validation_size: float = 0.3,
    seed: int = 0,
    *,
    by: By = AtRandom(),
) -> Result[TrainValidationTest[T], str]:
    """Hold out the test set, and then hold out the validation set from the remaining rows with the same `seed`.

    `validation_size` is a fraction of those remaining rows.

    >>> train_validation_test({"size": range(100)}, range(100)).unwrap()
    part        rows
    train       49
    validation  21
    test        30
    """
    return Result.do(
        TrainValidationTest(
            *(features.take(train), labels.take(train)),
            *(features.take(validation), labels.take(validation)),
            *(features.take(test), labels.take(test)),
            *(wrap_column(train), wrap_column(validation), wrap_column(test)),
        )
        for unmarked, labels in _keys.parse_labeled_data(x, t)
        for features, splitter in _build_splitter(by, unmarked, labels, seed)
        for remaining, test in _split_rows(splitter, np.arange(len(features)), "test_size", test_size, 2)
        for train, validation in _split_rows(splitter, remaining, "validation_size", validation_size)
    )


def _split_rows(
    splitter: _Splitter, rows: Ints, parameter: str, fraction: float, remaining_set_count: int = 1
) -> Result[_Partition, str]:
    if isinstance(fraction_check := checks.validate_number(parameter, fraction, 0, 1, strict=True), Failure):
        return fraction_check
    if len(rows) == 0:
        return Failure("The data is empty; expected at least 2 rows to split.")
    if (holdout_count := math.ceil(len(rows) * Fraction(str(fraction)))) == len(rows):
        return Failure(
            build_message(
                t"{Parameter(parameter)} is {fraction!s}, which leaves no training rows out of {len(rows):,}; "
                t"lower it or add rows."
            )
        )
    return splitter(rows, holdout_count, remaining_set_count)


def _build_splitter(by: By, x: Table, t: Column[object], seed: int) -> Result[tuple[Table, _Splitter], str]:
    """Return `x`, marked with the groups or times of `by`, and the function that splits its rows."""
    if isinstance(type_check := checks.validate_type("by", by, AtRandom, ByClass, ByGroup, ByTime), Failure):
        return type_check
    match by:
        case AtRandom():
            return Success((x, partial(_split_at_random, seed)))
        case ByClass():
            return _keys.encode_classes(t).map(
                lambda class_codes: (x, partial(_split_by_class, class_codes, t.weights, seed))
            )
        case ByGroup(keys):
            return _keys.encode_groups(x, keys).map(
                lambda groups: (_keys.mark_groups(x, keys, groups), partial(_split_by_group, groups.codes, seed))
            )
        case ByTime(times=times, gap=gap):
            return _keys.parse_time_keys(x, times, gap).map(
                lambda time_keys: (
                    replace_table(x, row_keys=time_keys),
                    partial(_split_by_time, _keys.build_timeline(time_keys.values), time_keys.gap),
                )
            )


def _shuffle_indices(indices: Ints, seed: int) -> Result[Ints, str]:
    return _keys.draw_permutation(len(indices), seed).map(lambda order: indices[order])


def _partition_rows(rows: Ints, is_held_out: Bools) -> _Partition:
    return rows.compress(~is_held_out), rows.compress(is_held_out)


def _split_at_random(seed: int, rows: Ints, holdout_count: int, _: int) -> Result[_Partition, str]:
    return _shuffle_indices(rows, seed).map(lambda shuffled: (shuffled[:-holdout_count], shuffled[-holdout_count:]))


def _split_by_class(
    class_codes: Codes, weights: Floats | None, seed: int, rows: Ints, holdout_count: int, min_remaining: int
) -> Result[_Partition, str]:
    def hold_out_quotas(shuffled: Ints, codes: Codes) -> Bools:
        sizes = np.bincount(codes)
        starts = np.cumsum(sizes) - compute_quotas(sizes, holdout_count, min_remaining)
        is_held_out = np.empty(len(shuffled), np.bool_)
        is_held_out[_keys.argsort_codes(codes)] = np.arange(len(shuffled)) >= np.repeat(starts, sizes)
        return is_held_out

    def partition_classes(shuffled: Ints) -> _Partition:
        is_held_out = hold_out_quotas(shuffled, codes := class_codes[shuffled])
        if weights is not None and not (is_weighted := weights[shuffled] > 0).all():
            sizes = np.bincount(codes[is_weighted])
            quotas = np.bincount(codes[is_weighted & is_held_out], minlength=len(sizes))
            if not are_classes_split(sizes, quotas, min_remaining):
                # Fits and scores ignore the rows of weight 0, so these become a stratum of their own.
                is_held_out = hold_out_quotas(shuffled, np.where(is_weighted, codes + 1, 0))
        return _partition_rows(shuffled, is_held_out)

    return _shuffle_indices(rows, seed).map(partition_classes)


def _split_by_group(group_codes: Ints, seed: int, rows: Ints, holdout_count: int, _: int) -> Result[_Partition, str]:
    codes = group_codes[rows]
    sizes = np.bincount(codes)
    if len(groups := np.flatnonzero(sizes)) < 2:
        return Failure(
            "The rows to split all belong to one group; expected at least 2, so add groups or hold out fewer rows."
        )

    def hold_out_last_groups(shuffled: Ints) -> _Partition:
        # Choose the boundary between groups at which the number of held-out rows is closest to `holdout_count`.
        boundary = 1 + np.argmin(np.abs(np.cumsum(sizes[shuffled[:-1]]) - (len(rows) - holdout_count)))
        is_group_held_out = np.bincount(shuffled[boundary:], minlength=len(sizes)) > 0
        return _partition_rows(rows, is_group_held_out.take(codes))

    return _shuffle_indices(groups, seed).map(hold_out_last_groups)


def _split_by_time(
    timeline: _keys.Timeline, gap: int, rows: Ints, holdout_count: int, _: int
) -> Result[_Partition, str]:
    # `rows` is every row or the training rows of an earlier split, so it is a prefix of the timeline.
    ordered_rows = timeline.rows[: len(rows)]
    if (boundary := timeline.find_boundary(len(rows) - holdout_count)) <= gap:
        return Failure(
            f"No training rows remain, with {format_count(boundary, 'row')} before the held-out period and a gap of "
            f"{gap:,}; hold out fewer rows, lower the gap, or use data with more distinct times."
        )
    return Success((ordered_rows[: boundary - gap], ordered_rows[boundary:]))
