"""Counting the evaluated rows that also occur in the training rows, which inflate a score."""

from collections.abc import Iterable, Sequence
from functools import reduce

import numpy as np
from numpy.typing import NDArray
from returns.result import Result, Success

from foldml import _input, table
from foldml._base.arrays import Floats
from foldml.table import Column, Table

type _Hashes = NDArray[np.uint64]

_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
"""An odd number with evenly distributed bits: 2⁶⁴ divided by the golden ratio."""


def count_duplicate_rows[L](
    names: Sequence[str], x: Table, t: Column[L], x_train: Table, t_train: Column[L]
) -> Result[int, str]:
    """Count the rows that equal a training row in the columns `names` and in the target. Missing values are equal.

    Rows are compared by a 64-bit hash, so a false match is improbable even among billions of pairs.
    """

    def count_matches(targets: Table, training_targets: Table) -> int:
        pairs = [_encode_columns(x, x_train, name) for name in names]
        columns, training_columns = zip(*pairs, _encode_columns(targets, training_targets, "t"), strict=True)
        hashes, training_hashes = _hash_rows(columns, len(x)), np.sort(_hash_rows(training_columns, len(x_train)))
        return int((training_hashes.take(training_hashes.searchsorted(hashes), mode="clip") == hashes).sum())

    return Result.do(
        count_matches(targets, training_targets)
        for targets in table.of({"t": _input.drop_pandas_index(t)})
        for training_targets in table.of({"t": _input.drop_pandas_index(t_train)})
    )


def _encode_columns(x: Table, x_train: Table, name: str) -> tuple[Floats, Floats]:
    """Return a column of both tables as numbers that are equal where the cells denote the same value."""
    index, training_index = x.positions[name], x_train.positions[name]
    values, training_values = x.values[:, index], x_train.values[:, training_index]
    if x.categories[index] == (categories := x_train.categories[training_index]):
        return values, training_values
    if (encoding := _input.detect_date_encoding(x_train, training_index).value_or(None)) is not None:
        encoded = _input.encode_dates(x, index, encoding), _input.encode_dates(x_train, training_index, encoding)
    else:
        encoded = _input.recode_column(x, index, categories), Success(training_values)
    # If the types of the columns differ, only missing values are equal.
    return encoded[0].value_or(np.where(np.isnan(values), np.nan, np.inf)), encoded[1].value_or(training_values)


def _hash_rows(columns: Iterable[Floats], row_count: int) -> _Hashes:
    def mix_column(hashes: _Hashes, values: Floats) -> _Hashes:
        # Equal values must have equal bits, so -0.0 becomes 0.0 and every NaN becomes the same one.
        mixed: _Hashes = hashes ^ np.where(np.isnan(values), np.nan, values + 0.0).view(np.uint64)
        for _ in range(2):
            mixed ^= mixed >> np.uint64(32)
            mixed *= _HASH_MULTIPLIER
        return mixed

    return reduce(mix_column, columns, np.zeros(row_count, np.uint64))
