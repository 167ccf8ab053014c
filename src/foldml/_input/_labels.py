"""Validation of labels, numeric targets and weights. In each function, `name` is what messages call the input."""

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple, cast

import numpy as np
from returns.result import Failure, Result, Success

from foldml import limits
from foldml._base.arrays import AnyArray, Codes, Floats, freeze_array
from foldml._base.messages import build_message
from foldml._base.results import catch_resource_errors
from foldml._base.text import format_count, format_number, format_value
from foldml._input._cells import ParsedColumn, list_array_cells
from foldml._input._column import Column, wrap_column
from foldml._input._factorization import factorize_numbers, factorize_objects, sort_levels
from foldml._input._frames import Factorized, SeriesData
from foldml._input._messages import (
    LABELS_NAME,
    InputName,
    format_input_name,
    report_invalid_input,
    report_invalid_row,
    report_missing_value,
)
from foldml._input._missing import is_missing
from foldml._input._pandas_index import copy_pandas_index, has_pandas_index, require_same_index
from foldml._input._series import parse_series, parse_series_data, read_series
from foldml._input._table import Cell
from foldml._input._types import Labels

_INFINITE_VALUE = "infinite value; expected a finite number, so remove or correct that row."
_NUMPY_SCALAR_TYPES = (np.number, np.bool_, np.str_)


class EncodedLabels[L](NamedTuple):
    """Labels as indices into the classes that occur. Classes are sorted, or else in order of first occurrence."""

    codes: Codes
    classes: tuple[L, ...]
    weights: Floats | None


@catch_resource_errors
def column[L](t: Labels[L]) -> Result[Column[L], str]:
    """Convert labels or targets to a `Column` that shares no memory with the caller's data. A missing value fails.

    >>> column([3, 1, 3])
    <Success: Column([3, 1, 3])>
    """
    return parse_labels(t)


@catch_resource_errors
def weighted[L](t: Labels[L], weights: Labels[float] | Column[Cell] | None) -> Result[Column[L], str]:
    """Attach a weight to each label. Every fit, fold, pipeline and metric that receives the labels uses the weights.

    >>> weighted(["a", "b"], [1, 3]).unwrap().weights
    array([1., 3.])
    """
    return parse_labels(t).bind(lambda labels: _attach_weights(LABELS_NAME, labels, weights))


def parse_labels[L](t: Labels[L], name: InputName = LABELS_NAME) -> Result[Column[L], str]:
    """Like `column`, for an input that is not called `t`."""
    parsed = read_series(name, t).bind(lambda data: _build_column(name, data))
    if isinstance(t, Column) and (weights := t.weights) is not None:
        parsed = parsed.map(lambda labels: wrap_column(labels.array, labels.levels, weights))
    if has_pandas_index(t):
        parsed = parsed.map(lambda labels: copy_pandas_index(t, labels))
    # The items are those of `t`, except that NumPy scalars became the Python type that `Labels[L]` declares.
    return cast("Result[Column[L], str]", parsed)


def encode_labels[L](
    t: Labels[L], weights: Labels[float] | None = None, name: InputName = LABELS_NAME
) -> Result[EncodedLabels[L], str]:
    """Validate class labels, and encode them as indices into their classes."""
    return (
        parse_labels(t, name)
        .bind(lambda labels: _attach_weights(name, labels, weights))
        .bind(lambda labels: _encode_classes(name, labels))
    )


def parse_targets(
    t: Labels[float], weights: Labels[float] | None = None, name: InputName = LABELS_NAME
) -> Result[Column[float], str]:
    """Validate numeric targets, and return a `Column` whose `array` is contiguous float64."""
    own_weights = t.weights if isinstance(t, Column) else None
    return parse_finite_numbers(name, t).bind(
        lambda values: _attach_weights(name, copy_pandas_index(t, wrap_column(values, None, own_weights)), weights)
    )


def parse_finite_numbers(name: InputName, series: object) -> Result[Floats, str]:
    """Return a new read-only vector of numbers whose magnitudes are at most `limits.TARGET_SIZE`."""

    def validate_numbers(parsed: ParsedColumn) -> Result[Floats, str]:
        values, categories = parsed
        if categories:
            return _report_text(name, categories)
        if len(values) == 0 or max(-values.min(), values.max()) <= limits.TARGET_SIZE:
            return Success(freeze_array(values.copy()))
        row = int(np.argmin(np.abs(values) <= limits.TARGET_SIZE))
        if np.isnan(values[row]):
            return report_missing_value(name, row)
        if np.isinf(values[row]):
            return report_invalid_row(name, row, _INFINITE_VALUE)
        return report_invalid_row(
            name,
            row,
            f"{values[row]:g} exceeds the limit of {limits.TARGET_SIZE:g} in magnitude; "
            "remove that row or rescale the values.",
        )

    return parse_series(name, series).bind(validate_numbers)


def borrow_unchecked_numbers(name: InputName, series: object) -> Result[AnyArray, str]:
    """Return borrowed float32 or float64, for a caller whose own computation detects NaN and infinity."""

    def convert_numbers(data: SeriesData) -> Result[AnyArray, str]:
        if type(data) is np.ndarray and data.dtype == np.float32:
            return Success(data)
        return parse_series_data(name, data).bind(
            lambda parsed: _report_text(name, parsed.categories) if parsed.categories else Success(parsed.values)
        )

    return read_series(name, series).bind(convert_numbers)


def _report_text(name: InputName, categories: tuple[str, ...]) -> Failure[str]:
    return report_invalid_input(name, f"contains text, such as {format_value(categories[0])}; expected numbers.")


def _attach_weights[L](name: InputName, labels: Column[L], weights: Labels[object] | None) -> Result[Column[L], str]:
    if weights is None:
        return Success(labels)
    if labels.weights is not None:
        return report_invalid_input(
            name, "already has weights; pass them either through table.weighted or as weights=, not both."
        )

    def validate_weights(values: Floats) -> Result[Column[L], str]:
        if len(values) != len(labels):
            return Failure(
                build_message(
                    t"weights has {format_count(len(values), 'value')} but {format_input_name(name)} has "
                    t"{format_count(len(labels), 'label')}; expected one weight for each label."
                )
            )
        if (is_negative := values < 0).any():
            row = int(is_negative.argmax())
            problem = f"negative weight {format_number(values.item(row))}; expected a number of at least 0."
            return report_invalid_row("weights", row, problem)
        index_source = labels if has_pandas_index(labels) else weights
        return require_same_index(labels, weights, name, "weights").map(
            lambda _: copy_pandas_index(index_source, wrap_column(labels.array, labels.levels, values))
        )

    return parse_finite_numbers("weights", weights).bind(validate_weights)


def _build_column(name: InputName, data: SeriesData) -> Result[Column[object], str]:
    if isinstance(data, Factorized):
        return _build_column_from_codes(name, data.codes.copy(), data.uniques)
    if isinstance(data, np.ndarray):
        return _build_column_from_array(name, data)
    if len(data) > 0 and type(data[0]) is float and set(map(type, data)) == {float}:
        return _build_column_from_array(name, np.fromiter(data, np.float64, len(data)))
    try:
        codes, uniques = factorize_objects(data)
    except TypeError:
        return report_invalid_input(
            name, "contains an unhashable value, such as a list; expected one str, int, bool or Enum for each row."
        )
    return _build_column_from_codes(name, codes, uniques)


def _build_column_from_array(name: InputName, array: AnyArray) -> Result[Column[object], str]:
    if isinstance(array, np.ma.MaskedArray) or array.dtype.kind not in "fib":
        fits_int64 = array.dtype.kind == "u" and array.itemsize < 8 and type(array) is np.ndarray
        return (
            Success(wrap_column(array.astype(np.int64))) if fits_int64 else _build_column(name, list_array_cells(array))
        )
    if array.dtype.kind == "f":
        return parse_finite_numbers(name, array).map(wrap_column)
    if array.dtype.kind == "b":
        return Success(wrap_column(array.astype(np.int32), (False, True)))
    return Success(wrap_column(array.astype(np.int64)))


def _build_column_from_codes(name: InputName, codes: Codes, uniques: Sequence[object]) -> Result[Column[object], str]:
    for code, label in enumerate(uniques):
        is_invalid = type(label) is not str and (
            is_missing(label) or (isinstance(label, float | np.floating) and np.isinf(label))
        )
        # An invalid level that no row uses is harmless.
        if is_invalid and len(rows := np.flatnonzero(codes == code)) > 0:
            if is_missing(label):
                return report_missing_value(name, rows[0])
            return report_invalid_row(name, rows[0], _INFINITE_VALUE)
    levels = tuple(label.item() if isinstance(label, _NUMPY_SCALAR_TYPES) else label for label in uniques)
    return Success(wrap_column(codes, levels))


def _encode_classes[L](name: InputName, labels: Column[L]) -> Result[EncodedLabels[L], str]:
    if labels.levels is None:
        codes, uniques = factorize_numbers(labels.array)
        classes: tuple[L, ...] = tuple(uniques.tolist())
    else:
        codes, classes = sort_levels(np.asarray(labels.array, np.int32), labels.levels)
    for label in classes:
        if isinstance(label, float) and not isinstance(label, Enum) and not label.is_integer():
            return report_invalid_input(
                name,
                f"contains the continuous value {label!r}; expected class labels. "
                "Use a regression model or metric, or convert the classes to str.",
            )
    if len(classes) > limits.CLASSES:
        return report_invalid_input(
            name,
            f"has {len(classes):,} classes, which exceeds the limit of {limits.CLASSES:,}; "
            "use regression if the values are quantities, or merge the rare classes.",
        )
    return Success(EncodedLabels(freeze_array(codes), classes, labels.weights))
