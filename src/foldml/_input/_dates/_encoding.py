"""Encoding of dates as seconds since 1970-01-01 UTC, for models that compare them. A naive value is taken as UTC."""

import math
from contextlib import suppress
from datetime import UTC, time, timedelta

import numpy as np
from returns.result import Result, Success

from foldml._base.arrays import Floats
from foldml._base.text import format_number
from foldml._input._cells import parse_cell, parse_cells
from foldml._input._dates._column import parse_date_column
from foldml._input._dates._detection import is_date_column
from foldml._input._dates._text import EPOCH, DateEncoding, subtract_epoch, try_parse_timestamp
from foldml._input._messages import ColumnReference
from foldml._input._table import Table, wrap_table
from foldml._input._time_zones import find_time_zone


def detect_date_encoding(x: Table, column_index: int) -> Result[DateEncoding | None, str]:
    """Return the encoding of a training column, or `None` if it does not hold dates."""
    return fit_date_encoding(x, column_index) if is_date_column(x, column_index) else Success(None)


def fit_date_encoding(x: Table, column_index: int) -> Result[DateEncoding, str]:
    """Return the encoding of a training column that must hold dates."""
    return parse_date_column(x, column_index, is_model_input=True).bind(lambda column: column.fit_encoding())


def encode_dates(x: Table, column_index: int, encoding: DateEncoding) -> Result[Floats, str]:
    """Return each row's seconds since 1970, truncated to microseconds, with NaN for a missing value."""
    return parse_date_column(x, column_index, is_model_input=True).bind(
        lambda column: column.resolve_timestamps(encoding).map(
            lambda timestamps: np.append(timestamps.compute_epoch_seconds(), np.nan)[column.text_indices]
        )
    )


def encode_date(cell: object, column_name: str, encoding: DateEncoding) -> Result[float, str]:
    """Return what `encode_dates` would for a column of one cell, which may have any type that a row may hold."""
    if cell is None:
        return Success(math.nan)
    if isinstance(parsed := parse_cell(cell).value_or(None), str) and (
        timestamp := try_parse_timestamp(parsed, encoding)
    ):
        return Success(subtract_epoch(timestamp).total_seconds())
    return (
        parse_cells(ColumnReference(column_name), [cell])
        .map(lambda column: wrap_table((column_name,), column.values.reshape(1, 1), (column.categories,)))
        .bind(lambda x: encode_dates(x, 0, encoding))
        .map(lambda numbers: numbers.item())
    )


def format_date(number: float, encoding: DateEncoding) -> str:
    """Return the shortest ISO 8601 text that encodes to `number`, in the time zone of the training values.

    >>> format_date(86_400.0, DateEncoding()), format_date(43_200.0, DateEncoding(None, "+09:00", True))
    ('1970-01-02', '1970-01-01 21:00+09:00')
    """
    with suppress(OverflowError, ValueError):
        timestamp = EPOCH + timedelta(seconds=number)
        if encoding.is_aware:
            timestamp = timestamp.replace(tzinfo=UTC).astimezone(find_time_zone(encoding.time_zone or "UTC") or UTC)
        elif timestamp.time() == time():
            return timestamp.date().isoformat()
        return timestamp.isoformat(" ", "auto" if timestamp.second or timestamp.microsecond else "minutes")
    return format_number(number)  # it is outside the years 1 to 9999
