"""Conversion of one column's cells to float64 numbers or to category codes."""

import datetime
import math
import struct
import sys
from collections.abc import Hashable, Sequence
from contextlib import suppress
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from numbers import Integral, Real
from typing import NamedTuple, TypeGuard, cast
lazy from uuid import UUID

import numpy as np
from returns.result import Failure, Result, Success

from foldml._base.arrays import AnyArray, Floats
from foldml._base.text import format_number, format_type, format_value
from foldml._input._messages import InputName, report_invalid_input, report_invalid_row, report_invalid_shape
from foldml._input._missing import is_missing
from foldml._input._table import Categories, Cell
from foldml._input._temporal import convert_durations, format_period, format_time

MAX_EXACT_INTEGER = 2.0**53
"""float64 represents every integer up to this magnitude."""

_MIN_CELLS_FOR_SUM_CHECK = 128
_NUMERIC_CELL_TYPES = frozenset({float, int, bool, type(None), np.float64, np.float32, np.int64, np.int32})


class ParsedColumn(NamedTuple):
    """Numbers, or indices into `categories`. NaN is a missing value."""

    values: Floats
    categories: Categories


class UnverifiedCategory(str):
    """The text that a categorical column would give a cell that is otherwise invalid, such as a tuple.

    A row of a training frame does not show that the cell came from a categorical column. If the text is not among the
    model's categories, the result is `failure`.
    """

    failure: Failure[str]


def is_sequence(value: object) -> TypeGuard[Sequence[object]]:
    """Return whether `value` is a sequence other than a string of characters or bytes."""
    return isinstance(value, list | tuple | Sequence) and not isinstance(value, str | bytes | bytearray)


def has_boolean_cells(cells: object) -> bool:
    """Return whether the first non-missing cell of a one-dimensional input is a boolean."""
    if not hasattr(cells, "__iter__") or getattr(cells, "ndim", 1) != 1:
        return False
    if hasattr(cells, "__arrow_c_stream__") or hasattr(cells, "__arrow_c_array__"):
        # Iteration could consume a stream, or fail on a date that Python cannot represent.
        dtype_name = str(getattr(cells, "dtype", getattr(cells, "type", ""))).lower()
        if not any(word in dtype_name for word in ("bool", "object", "category")):
            return False
    python_cells = (cell.as_py() if hasattr(cell, "as_py") else cell for cell in cells)
    return isinstance(next((cell for cell in python_cells if not is_missing(cell)), None), bool | np.bool_)


def parse_cell(cell: object) -> Result[Cell, str]:
    """Convert `cell` to a float, a str or `None`. The caller adds the column and row to a failure.

    A date, time or period becomes ISO 8601 text, a duration becomes seconds, and an `Enum` member becomes its name
    unless it is a number.
    """
    if is_missing(cell):
        return Success(None)
    if isinstance(cell, Enum) and not isinstance(cell, int | float):
        return Success(cell.name)
    if isinstance(cell, str):
        return Success(str(cell))
    if isinstance(cell, datetime.date):  # a pandas timestamp may have any year
        return Success(cell.isoformat()) if _is_supported_year(cell.year) else _report_unsupported_year(cell)
    if isinstance(cell, datetime.time):
        return Success(cell.isoformat())
    if isinstance(cell, np.datetime64):
        return Success(text) if (text := format_time(cell)) else _report_unsupported_year(cell)
    if isinstance(cell, datetime.timedelta | np.timedelta64):
        return _parse_duration(cell)
    if isinstance(cell, Integral | np.bool_):
        if int(cell).bit_length() < 1024 and float(cell) == int(cell):
            return Success(float(cell))
        return Failure(
            f"float64 cannot represent {format_value(int(cell))} exactly; "
            "subtract an offset, or convert the values to str."
        )
    if isinstance(cell, Real | Decimal):
        with suppress(OverflowError):
            number = float(cell)
            is_large = MAX_EXACT_INTEGER <= abs(number) < math.inf
            if is_large and isinstance(cell, Decimal | Fraction) and cell == int(cell):
                return parse_cell(int(cell))
            return Success(number)
        return Success(math.inf)
    pandas = sys.modules.get("pandas")
    if pandas is not None and isinstance(cell, pandas.Period):
        return Success(format_period(cell)) if _is_supported_year(cell.year) else _report_unsupported_year(cell)
    if isinstance(cell, UUID) or (pandas is not None and isinstance(cell, pandas.Interval)):
        return Success(str(cell))
    if cell is np.ma.masked:
        return Success(None)
    return Failure(f"unsupported type {format_type(type(cell))}; expected a number, str or None.")


def _is_supported_year(year: int) -> bool:
    return datetime.MINYEAR <= year <= datetime.MAXYEAR


def _report_unsupported_year(date: object) -> Failure[str]:
    return Failure(f"the date {date} is outside the years 1 to 9999; correct it, or use None for a missing value.")


def _parse_duration(
    duration: datetime.timedelta | np.timedelta64[datetime.timedelta | int | None],
) -> Result[Cell, str]:
    if hasattr(duration, "to_timedelta64"):  # pandas' subclass has nanoseconds and a wider range
        duration = duration.to_timedelta64()
    if isinstance(duration, datetime.timedelta):
        # The sum rounds as it does in `convert_durations`.
        return Success(duration // datetime.timedelta(seconds=1) + duration.microseconds / 1e6)
    if (seconds := convert_durations(np.array([duration]))) is None:
        return Failure(f"the duration {format_value(duration)} has no fixed length; convert it to days or to a number.")
    return Success(seconds.item())


def format_category(category: object) -> str | None:
    """Return the text of a value of a categorical column, which may have any type."""
    if type(category) is str:
        return category
    if isinstance(category, int | np.integer | np.bool_) and not isinstance(category, np.timedelta64):
        return str(category).lower()  # a bool becomes `true` or `false`
    parsed = parse_cell(category)
    cell = str(category) if isinstance(parsed, Failure) else parsed.unwrap()
    return format_number(cell) if isinstance(cell, float) else cell


def try_parse_unverified_categories(cells: Sequence[object], failure: Failure[str]) -> ParsedColumn | None:
    """Parse `cells`, whose parsing as a plain column gave `failure`, as a categorical column."""
    if not all(isinstance(cell, Hashable) for cell in cells):
        return None
    texts = list(map(format_category, cells))
    values, categories = encode_text(texts)
    unverified = {
        text: UnverifiedCategory(text)
        for text, cell in zip(texts, cells, strict=True)
        if text is not None and not isinstance(cell, str)
    }
    for category in unverified.values():
        category.failure = failure
    return ParsedColumn(values, tuple(unverified.get(text, text) for text in categories or ()))


def parse_cells(name: InputName, cells: Sequence[object]) -> Result[ParsedColumn, str]:
    """Parse cells that are all numbers or all text, apart from missing values."""
    if (numbers := try_convert_numbers(cells)) is not None:
        return Success(ParsedColumn(numbers, None))
    # pandas marks a missing value in a text column with NaN.
    if {str, type(None), float}.issuperset(cell_types := set(map(type, cells))) and (
        float not in cell_types or not any(type(cell) is float and cell == cell for cell in set(cells))
    ):
        return Success(encode_text(cells))
    parsed_cells = []
    for row, cell in enumerate(cells):
        if type(parsed := parse_cell(cell)) is Failure:
            return report_invalid_row(name, row, parsed.failure())
        parsed_cells.append(parsed.unwrap())
    return _encode_homogeneous_cells(name, parsed_cells)


def _encode_homogeneous_cells(name: InputName, cells: Sequence[Cell]) -> Result[ParsedColumn, str]:
    first_text = next(((row, cell) for row, cell in enumerate(cells) if isinstance(cell, str)), None)
    first_number = next(((row, cell) for row, cell in enumerate(cells) if isinstance(cell, float)), None)
    if first_text is None:
        return Success(ParsedColumn(np.array(cells, np.float64), None))
    if first_number is None:
        return Success(encode_text(cells))
    (text_row, text), (number_row, number) = first_text, first_number
    return report_invalid_input(
        name,
        f"mixes text ({format_value(text)} in row {text_row}) and numbers ({format_number(number)} in row "
        f"{number_row}); expected only numbers or only text, with None for a missing value.",
    )


def try_convert_numbers(cells: Sequence[object]) -> Floats | None:
    """Convert common numeric types and `None` without a Python loop.

    Return `None` if a cell has another type, or is large enough that the conversion may have rounded it.
    """
    try:
        if _has_float_sum(cells):
            values = pack_floats(cells)
        elif _NUMERIC_CELL_TYPES.issuperset(map(type, cells)):
            values = np.fromiter(cells, np.float64, len(cells))
        else:
            return None
    except OverflowError, struct.error:
        return None
    return None if (np.abs(values) >= MAX_EXACT_INTEGER).any() else values


def _has_float_sum(cells: Sequence[object]) -> bool:
    """Only Python's own numbers sum to a `float`, and `sum` is five times as fast as checking each cell's type."""
    if len(cells) < _MIN_CELLS_FOR_SUM_CHECK or type(cells[0]) not in (float, int):
        return False
    with suppress(TypeError, ValueError), np.errstate(all="ignore"):
        return type(sum(cast("Sequence[float]", cells), 0.0)) is float  # a cell that is not a number raises
    return False


def pack_floats(numbers: Sequence[object]) -> Floats:
    """Convert Python numbers to a read-only array, several times as fast as `np.array` does."""
    return np.frombuffer(struct.Struct(f"{len(numbers)}d").pack(*numbers))


def encode_text(cells: Sequence[object]) -> ParsedColumn:
    """Encode each str as its index in the sorted categories, and any other cell as a missing value."""
    # A dict keeps the order of first occurrence, so text that is already sorted is sorted again in linear time.
    codes = dict.fromkeys(cells, math.nan)
    categories = tuple(sorted([cell for cell in codes if isinstance(cell, str)]))
    codes.update(zip(categories, map(float, range(len(categories))), strict=True))
    return ParsedColumn(pack_floats(list(map(codes.__getitem__, cells))), categories or None)


def sort_categories(uniques: list[str], codes: AnyArray) -> ParsedColumn:
    """Recode indices into `uniques` as indices into the sorted categories. The code -1 is a missing value."""
    categories, ranks = sorted(uniques), np.arange(len(uniques) + 1.0)
    if categories != uniques:
        ranks[sorted(range(len(uniques)), key=uniques.__getitem__)] = np.arange(len(uniques))
    ranks[-1] = math.nan
    return ParsedColumn(ranks.take(codes), tuple(categories) or None)


def is_exact_as_float64(array: AnyArray) -> bool:
    """Return whether `array` is numeric, has no mask, and holds no integer that float64 might round."""
    if array.dtype.kind not in "fiub" or isinstance(array, np.ma.MaskedArray):
        return False
    has_64_bit_integers = array.dtype.kind in "iu" and array.itemsize == 8 and array.size > 0
    return not has_64_bit_integers or max(-int(array.min()), int(array.max())) <= MAX_EXACT_INTEGER


def try_convert_array(array: AnyArray) -> Floats | None:
    """Return `array` as float64, without a copy if possible, or `None` if it must be parsed cell by cell."""
    if not is_exact_as_float64(array):
        return None
    with np.errstate(over="ignore"):  # a long double that overflows becomes infinity, which is rejected later
        return np.asarray(array if array.flags.aligned else array.copy(), np.float64)


def list_array_cells(array: AnyArray) -> Sequence[object]:
    # tolist() would convert times of nanosecond resolution to integers.
    cells: list[object] = list(array) if array.dtype.kind in "mM" else array.tolist()
    return cells


def parse_array(name: InputName, array: AnyArray) -> Result[ParsedColumn, str]:
    if array.ndim != 1:
        return report_invalid_shape(name, array.shape)
    numbers = try_convert_array(array)
    return parse_cells(name, list_array_cells(array)) if numbers is None else Success(ParsedColumn(numbers, None))
