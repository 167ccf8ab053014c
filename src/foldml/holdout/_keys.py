"""The keys by which rows are assigned to splits and folds: a random permutation, classes, groups and times."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from returns.result import Failure, Result, Success

from foldml import _input, rng
from foldml._base import checks
from foldml._base.arrays import AnyArray, Codes, Floats, Ints, freeze_array
from foldml._base.messages import build_message
from foldml._base.text import format_count, format_value
from foldml._input import Column, ColumnReference, Features, GroupKeys, InputName, Labels, Table, TimeKeys
from foldml.holdout import _kernels
from foldml.holdout._settings import Keys

_MAX_KEY_RANGE_PER_ROW = 4
"""Integer keys whose range is at most this many times the row count index a lookup table directly."""
_YEAR_PATTERN = re.compile(r"[0-9]{4}")


class Groups(NamedTuple):
    """Each row's group code and each group's row count.

    Codes are in order of first occurrence, so a split does not depend on the groups' names or types.
    """

    codes: Ints
    sizes: Ints


class Timeline(NamedTuple):
    """The row indices in chronological order, and their numeric timestamps in the same order."""

    rows: Ints
    timestamps: AnyArray

    def find_boundary(self, index: int) -> int:
        """Return the first index with the same timestamp as `index`, so that a split there keeps ties together."""
        return int(self.timestamps.searchsorted(self.timestamps[index]))


def parse_labeled_data[T](x: Features, t: Labels[T]) -> Result[tuple[Table, Column[T]], str]:
    """Return a borrowed table and one label for each of its rows."""
    return _input.borrow_table(x).bind(
        lambda features: _input.column(t).bind(
            lambda labels: _input.require_same_length(features, labels).map(lambda _: (features, labels))
        )
    )


def draw_permutation(size: int, seed: int) -> Result[Ints, str]:
    return rng.seeded(seed).bind(lambda random: rng.permutation(random, size)).map(lambda draw: draw[0])


def argsort_codes(codes: Codes | Ints) -> Ints:
    """Return a stable argsort. The codes are narrowed first, because NumPy radix-sorts integers of up to 16 bits."""
    return codes.astype(np.min_scalar_type(codes.max(initial=0))).argsort(kind="stable")


def encode_classes(t: Column[object]) -> Result[Codes, str]:
    encoded = _input.encode_labels(t).alt(lambda message: build_message(t"Cannot stratify: {message}"))
    return encoded.map(lambda labels: labels.codes)


def encode_groups(x: Table, groups: Keys) -> Result[Groups, str]:
    def factorize_groups(column: Column[object]) -> Groups:
        keys, min_key, range_size = _compact_keys(column.array)
        return Groups(*_kernels.factorize_keys(freeze_array(keys.astype(np.int64, copy=False)), min_key, range_size))

    return _parse_keys("groups", x, groups).map(factorize_groups)


def _compact_keys(keys: AnyArray) -> tuple[AnyArray, int, int]:
    """Return integers in a small range (the keys, or else their ranks), their minimum and the size of the range."""
    if keys.dtype.kind == "i" and len(keys) > 0:
        min_key, max_key = int(keys.min()), int(keys.max())
        if max_key - min_key < _MAX_KEY_RANGE_PER_ROW * len(keys):
            return keys, min_key, max_key - min_key + 1
    uniques, ranks = np.unique(keys, return_inverse=True)
    return ranks, 0, len(uniques)


def mark_groups(x: Table, groups: Keys, encoded: Groups) -> Table:
    """Return `x` with the groups as its row keys and, if `groups` names one of its columns, with that column marked."""
    if not isinstance(groups, str) or groups not in x:
        return _input.replace_table(x, row_keys=GroupKeys(encoded.codes))
    # A model has fewer columns than the marked table, so even default names must be matched by name.
    group_columns = tuple(dict.fromkeys((*x.group_columns, groups)))
    return _input.replace_table(x, unnamed=False, group_columns=group_columns, row_keys=GroupKeys(encoded.codes))


def parse_time_keys(x: Table, times: Keys | None, gap: int) -> Result[TimeKeys, str]:
    """Return each row's timestamp. Without `times`, that is its index."""
    return Result.do(
        TimeKeys(timestamps, valid_gap)
        for valid_gap in checks.validate_integer("gap", gap, 0)
        for timestamps in (Success(np.arange(len(x))) if times is None else _parse_times(x, times))
    )


def build_timeline(timestamps: AnyArray) -> Timeline:
    order = timestamps.argsort(kind="stable")
    return Timeline(order, timestamps.take(order))


def _get_input_name(parameter: str, keys: Keys) -> InputName:
    return ColumnReference(keys) if isinstance(keys, str) else parameter


def _parse_keys(parameter: str, x: Table, keys: Keys) -> Result[Column[object], str]:
    """Return one key for each row: the column of `x` that `keys` names, or `keys` itself."""

    def validate_rows(column: Column[object]) -> Result[Column[object], str]:
        if len(column) == len(x):
            return _input.require_same_index(x, keys, "x", parameter).map(lambda _: column)
        return Failure(
            f"{parameter} has {format_count(len(column), 'value')} but x has {format_count(len(x), 'row')}; expected "
            "one value for each row, or a column name. Folds inside other folds or inside a holdout receive only some "
            f"of the rows, so add the {parameter} to x as a column and pass its name, or omit the inner folds to "
            "follow the outer ones."
        )

    name = _get_input_name(parameter, keys)
    if isinstance(keys, str):
        if keys in _input.get_hidden_names(x):
            return _input.parse_labels(x[keys], name)
        return _input.find_column_indices(x, [keys]).bind(lambda _: _input.parse_labels(x[keys], name))
    return _input.parse_labels(keys, name).bind(validate_rows)


def _parse_times(x: Table, times: Keys) -> Result[AnyArray, str]:
    name = _get_input_name("times", times)

    def parse_timestamps(column: Column[object]) -> Result[AnyArray, str]:
        if column.levels is None:  # integers stay int64, because float64 would round nanosecond timestamps
            return Success(column.array)
        return _input.parse_series(name, column).bind(
            lambda parsed: _encode_times(name, parsed.values, parsed.categories)
        )

    return _parse_keys("times", x, times).bind(parse_timestamps)


def _encode_times(name: InputName, values: Floats, texts: _input.Categories) -> Result[Floats, str]:
    """Return a number that increases with time for each row. `values` are numbers, or indices into `texts`."""
    if texts is None or all(map(_YEAR_PATTERN.fullmatch, texts)):  # the codes of years are in chronological order
        return Success(values)
    times = _input.wrap_table(("times",), values[:, None], (texts,))
    return (
        _input.fit_date_encoding(times, 0)
        .bind(lambda encoding: _input.encode_dates(times, 0, encoding))
        .lash(lambda _: _report_invalid_times(name, values, texts))  # the parser's remedies apply only to features
    )


def _report_invalid_times(name: InputName, codes: Floats, texts: tuple[str, ...]) -> Failure[str]:
    """Report the first text that is no date in any field order, or else the first that needs an order."""

    def find_invalid_row(orders: Sequence[_input.Order | None]) -> int | None:
        encodings = [_input.DateEncoding(order, None, None) for order in orders]
        first_rows = np.sort(np.unique(codes, return_index=True)[1]).tolist()
        for row in first_rows:
            if not any(_input.try_parse_timestamp(texts[int(codes[row])], encoding) for encoding in encodings):
                return int(row)
        return None

    for orders, problem in ([*_input.Order], "is not a date"), ([None], "has an ambiguous order of day and month"):
        if (row := find_invalid_row(orders)) is not None:
            return _input.report_invalid_row(
                name,
                row,
                f"cannot order the time {format_value(texts[int(codes[row])])}, which {problem}; expected a number, a "
                "date or text such as '2024-12-31'.",
            )
    return _input.report_invalid_input(
        name,
        "mixes dates with and without a time zone, or dates in different field orders; expected one format, such as "
        "'2024-12-31'.",
    )
