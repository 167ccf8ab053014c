"""Validation of the arguments of the `Table` and `Column` constructors, on whose results unchecked kernels rely.

Each function raises `FoldmlError`, or returns a copy that the caller cannot modify afterwards.
"""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from operator import lt
from typing import NoReturn

import numpy as np

from foldml import limits
from foldml._base.arrays import AnyArray, Codes, Floats
from foldml._base.results import FoldmlError
from foldml._base.text import format_count, format_number, format_value
from foldml._input._row_keys import GroupKeys, RowKeys, TimeKeys
from foldml._input._spellings import Spellings


def _raise_invalid_field(name: str, description: str, expected: str) -> NoReturn:
    """`name` starts with the class, as in `Table.values`."""
    factory = "table.of" if name.startswith("Table") else "table.column or table.weighted"
    raise FoldmlError(f"{name} {description}; expected {expected}. To convert your own data, use {factory}.")


def _require_array(name: str, array: object, kinds: str, shape: tuple[int | None, ...], expected: str) -> AnyArray:
    """Require a dtype of one of these `kinds`, and this `shape`, in which `None` is any length."""
    if not isinstance(array, np.ndarray) or isinstance(array, np.ma.MaskedArray):
        _raise_invalid_field(name, f"is {format_value(array)}", f"{expected}, as a NumPy array without a mask")
    has_shape = array.ndim == len(shape) and all(size in (None, array.shape[axis]) for axis, size in enumerate(shape))
    if not has_shape or array.dtype.kind not in kinds or len(array) > limits.ROWS:
        _raise_invalid_field(name, f"has shape {array.shape} and dtype {array.dtype}", expected)
    return np.asarray(array)


def _require_cells(name: str, array: AnyArray, is_valid: AnyArray, expected: str) -> None:
    if not is_valid.all():
        row = int(is_valid.argmin())
        cell = array.item(row)
        _raise_invalid_field(name, f"has {format_number(cell) if type(cell) is float else cell} in row {row}", expected)


def _copy_as_float64(array: AnyArray) -> Floats:
    with np.errstate(over="ignore"):  # a long double that overflows becomes infinity, which the callers reject
        return array.astype(np.float64, order="K")


def _copy_strings(name: str, strings: object, expected: str) -> tuple[str, ...]:
    if not isinstance(strings, list | tuple) or not all(isinstance(item, str) for item in strings):
        _raise_invalid_field(name, f"is {format_value(strings)}", expected)
    return tuple(strings)


def copy_items(array: object) -> AnyArray:
    """Copy the array of a column without levels. Each function that takes the column validates the items."""
    return _require_array("Column.array", array, "fiubOUTSM", (None,), "one item for each row").copy()


def copy_levels[T](levels: Sequence[T]) -> tuple[T, ...]:
    try:
        is_valid = isinstance(levels, list | tuple) and len(set(levels)) == len(levels)
    except TypeError:
        is_valid = False
    if not is_valid:
        _raise_invalid_field("Column.levels", f"is {format_value(levels)}", "a tuple of distinct, hashable labels")
    return tuple(levels)


def copy_codes(array: object, level_count: int) -> Codes:
    expected = f"integer indices into its {format_count(level_count, 'level')}"
    codes = _require_array("Column.array", array, "iub", (None,), expected)
    _require_cells("Column.array", codes, (codes >= 0) & (codes < level_count), expected)
    return codes.astype(np.int32)


def copy_weights(array: object, row_count: int) -> Floats:
    expected = f"a number from 0 to {limits.TARGET_SIZE:g} for each of {format_count(row_count, 'row')}"
    weights = _copy_as_float64(_require_array("Column.weights", array, "fiub", (row_count,), expected))
    _require_cells("Column.weights", weights, (weights >= 0) & (weights <= limits.TARGET_SIZE), expected)
    return weights


def copy_column_names(columns: object) -> tuple[str, ...]:
    names = _copy_strings("Table.columns", columns, expected := "a tuple of distinct str")
    if len(set(names)) < len(names):
        _raise_invalid_field("Table.columns", f"is {format_value(names)}", expected)
    return names


def copy_categories(categories: object, column_count: int) -> tuple[tuple[str, ...] | None, ...]:
    def copy_entry(index: int, entry: object) -> tuple[str, ...]:
        name, expected = f"Table.categories[{index}]", "None, or a sorted tuple of distinct str"
        texts = _copy_strings(name, entry, expected)
        if not all(map(lt, texts, texts[1:], strict=False)):
            _raise_invalid_field(name, f"is {format_value(texts)}", expected)
        return texts

    if not isinstance(categories, list | tuple) or len(categories) != column_count:
        expected = f"a tuple with one entry for each of {format_count(column_count, 'column')}"
        _raise_invalid_field("Table.categories", f"is {format_value(categories)}", expected)
    return tuple(None if entry is None else copy_entry(index, entry) for index, entry in enumerate(categories))


def copy_matrix(array: object, columns: tuple[str, ...], categories: Sequence[Sequence[str] | None]) -> Floats:
    expected = f"a numeric matrix of {format_count(len(columns), 'column')}"
    source = _require_array("Table.values", array, "fiub", (None, len(columns)), expected)
    if len(columns) > limits.COLUMNS or source.size > limits.CELLS:
        expected = f"at most {limits.COLUMNS:,} columns and {limits.CELLS:,} cells"
        _raise_invalid_field("Table.values", f"has shape {source.shape}", expected)
    values = _copy_as_float64(source)
    has_infinity = np.isinf(values).any()
    for name, cells, texts in zip(columns, values.T, categories, strict=True):
        if texts is not None:
            is_valid = np.isnan(cells) | ((cells >= 0) & (cells < len(texts)) & (cells == np.floor(cells)))
            expected = f"NaN or an integer index into its {format_count(len(texts), 'category', 'categories')}"
        elif has_infinity:
            is_valid, expected = ~np.isinf(cells), "a finite number or NaN"
        else:
            continue
        _require_cells(f"Table.values, column {format_value(name)},", cells, is_valid, expected)
    return values


def copy_named_entries[T](field_name: str, entries: object, entry_type: type[T]) -> tuple[tuple[str, T], ...]:
    """Copy pairs of a column name and a value."""

    def is_valid_pair(pair: object) -> bool:
        match pair:
            case (str(), Spellings(numbers, texts)):
                return entry_type is Spellings and _are_valid_spellings(numbers, texts)
            case (str(), value):
                return isinstance(value, entry_type)
            case _:
                return False

    if not isinstance(entries, list | tuple) or not all(map(is_valid_pair, entries)):
        expected = f"a tuple of (column name, {entry_type.__name__}) pairs"
        _raise_invalid_field(f"Table.{field_name}", f"is {format_value(entries)}", expected)
    return tuple((name, value) for name, value in entries)


def _are_valid_spellings(numbers: object, texts: object) -> bool:
    return (
        isinstance(numbers, Sequence | np.ndarray)
        and isinstance(texts, Sequence)
        and len(numbers) == len(texts)
        and all(isinstance(number, Real) for number in numbers)
        and all(isinstance(text, str) for text in texts)
    )


def copy_group_columns(group_columns: object, columns: tuple[str, ...]) -> tuple[str, ...]:
    names = _copy_strings("Table.group_columns", group_columns, expected := "a tuple of names from Table.columns")
    if not set(names).issubset(columns):
        _raise_invalid_field("Table.group_columns", f"is {format_value(names)}", expected)
    return names


def copy_row_keys(row_keys: object, row_count: int) -> RowKeys | None:
    if row_keys is None:
        return None
    if not isinstance(row_keys, GroupKeys | TimeKeys):
        _raise_invalid_field("Table.row_keys", f"is {format_value(row_keys)}", "None, or the keys that a holdout set")
    name, rows = "Table.row_keys.values", format_count(row_count, "row")
    if isinstance(row_keys, GroupKeys):
        expected = f"a group code below {limits.ROWS:,} for each of {rows}"
        codes = _require_array(name, row_keys.values, "iu", (row_count,), expected)
        _require_cells(name, codes, (codes >= 0) & (codes < limits.ROWS), expected)
        return replace(row_keys, values=codes.astype(np.int64))
    if type(row_keys.gap) is not int or row_keys.gap < 0:
        _raise_invalid_field("Table.row_keys.gap", f"is {format_value(row_keys.gap)}", "an integer of at least 0")
    times = _require_array(name, row_keys.values, "fiu", (row_count,), expected := f"a time for each of {rows}")
    _require_cells(name, times, np.isfinite(times), expected)
    return replace(row_keys, values=times.copy())
