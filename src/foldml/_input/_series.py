"""Validation of any one-dimensional input: a sequence, array, series or `Column`."""

import numpy as np
from returns.result import Result, Success

from foldml import limits
from foldml._base.text import format_value
from foldml._input._cells import ParsedColumn, is_sequence, parse_array, parse_cells
from foldml._input._column import Column
from foldml._input._factorization import factorize_strings
from foldml._input._frames import MAX_SHORT_SERIES_LENGTH, Factorized, SeriesData, extract_series_data
from foldml._input._messages import InputName, report_invalid_input, report_invalid_shape


def parse_series(name: InputName, series: object) -> Result[ParsedColumn, str]:
    """Parse `series` as numbers or encoded text. The values may share memory with it."""
    return read_series(name, series).bind(lambda data: parse_series_data(name, data))


def read_series(name: InputName, series: object) -> Result[SeriesData, str]:
    """Validate the container's type, shape and length, and return its data without validating the cells."""
    if isinstance(series, Column):
        array = series.array
        return Success(array if series.levels is None else Factorized(np.asarray(array, np.int32), series.levels))
    if isinstance(series, np.ndarray) and series.ndim != 1:
        return report_invalid_shape(name, series.shape)
    if isinstance(series, np.ndarray) or is_sequence(series):
        # `len` overflows on a very long range.
        if series[limits.ROWS :] if isinstance(series, range) else len(series) > limits.ROWS:
            return report_invalid_input(name, f"exceeds the limit of {limits.ROWS:,} rows; use a sample of the rows.")
        if (
            type(series) is np.ndarray
            and series.dtype.kind == "U"
            and series.itemsize > 0
            and len(series) > MAX_SHORT_SERIES_LENGTH
        ):
            return Success(factorize_strings(series))
        return Success(series)
    if (data := extract_series_data(series)) is not None:
        return Success(data)
    return report_invalid_input(
        name, f"is {format_value(series)}; expected a list, array or series with one value for each row."
    )


def parse_series_data(name: InputName, data: SeriesData) -> Result[ParsedColumn, str]:
    if isinstance(data, np.ndarray):
        return parse_array(name, data)
    if not isinstance(data, Factorized):
        return parse_cells(name, data)
    return (
        parse_cells(name, data.uniques)
        .map(lambda parsed: ParsedColumn(parsed.values.take(data.codes), parsed.categories))
        # After a failure the decoded cells are parsed, so that the message has a row index instead of a code.
        .lash(lambda _: parse_cells(name, data.decode_cells()))
    )
