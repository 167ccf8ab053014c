"""Elementwise equality of a column with a sequence, array, series or scalar."""

import datetime
from collections.abc import Iterable, Sequence
from enum import Enum
from numbers import Number
from operator import eq
from typing import NamedTuple, NoReturn, Self, cast

import numpy as np

from foldml._base.arrays import AnyArray, Bools
from foldml._base.results import FoldmlError
from foldml._input._missing import is_missing

_SCALAR_TYPES = (str, bytes, Number, Enum, datetime.date, datetime.time, np.generic)
_NUMERIC_KINDS = "fiub"


class Mask(np.ndarray[tuple[int], np.dtype[np.bool_]]):
    """The result of `==` or `!=` on a `Column`: a read-only boolean array that also has a truth value.

    The truth value is "all equal" for `==` and "any differs" for `!=`, and `~` negates it. Any other operation returns
    a plain array.
    """

    _truth_value: bool | None = None

    def __bool__(self) -> bool:
        return super().__bool__() if self._truth_value is None else self._truth_value

    def __invert__(self) -> Mask:
        return build_mask(~np.asarray(self), None if self._truth_value is None else not self._truth_value)

    def __array_wrap__(self, array: AnyArray, context: object = None, return_scalar: bool = False, /) -> AnyArray:  # type: ignore[override]  # a reduction returns a scalar
        plain = np.asarray(array)
        return plain[()] if return_scalar else plain

    # `mask &= other` rebinds the name, as it does for any immutable value.
    __iand__ = np.ndarray.__and__  # type: ignore[assignment]  # the result is a plain array
    __ior__ = np.ndarray.__or__  # type: ignore[assignment]  # the result is a plain array
    __ixor__ = np.ndarray.__xor__  # type: ignore[assignment]  # the result is a plain array


def build_mask(values: Bools, truth_value: bool | None) -> Mask:
    mask = values.view(Mask)
    mask._truth_value = truth_value
    mask.setflags(write=truth_value is None)
    return mask


class _UndefinedMask:
    """The comparison of operands whose rows cannot be paired. It has a truth value, and any other use raises."""

    def __init__(self, message: str, truth_value: bool) -> None:
        self._message, self._truth_value = message, truth_value

    def __bool__(self) -> bool:
        return self._truth_value

    def __invert__(self) -> Self:
        return type(self)(self._message, not self._truth_value)

    def __repr__(self) -> str:
        return f"<{self._truth_value}: {self._message}>"

    def _raise_error(self, *_arguments: object, **_keywords: object) -> NoReturn:
        raise FoldmlError(self._message)

    __array__ = __iter__ = __getitem__ = __and__ = __rand__ = __or__ = __ror__ = __xor__ = __rxor__ = _raise_error
    sum = mean = tolist = nonzero = astype = all = any = _raise_error


def build_undefined_mask(message: str, truth_value: bool) -> Mask:
    # `==` must not raise, because containers compare their items. An array would let NumPy read its elements.
    return cast(Mask, _UndefinedMask(message, truth_value))


class Operand(NamedTuple):
    """Items as a `Column` stores them. An array of zero dimensions is a scalar."""

    array: AnyArray
    levels: tuple[object, ...] | None = None


def parse_operand(value: object, column_levels: tuple[object, ...] | None) -> Operand | None:
    """Return `None` for an object that is neither a container nor a label, so that its own `__eq__` decides."""
    if isinstance(value, _SCALAR_TYPES) or is_missing(value):
        return Operand(np.zeros((), np.int32), (value.item() if isinstance(value, np.number | np.bool_) else value,))
    if isinstance(value, np.ma.MaskedArray) and value.ndim == 1:
        value = value.tolist()
    if isinstance(value, Sequence):
        return Operand(np.fromiter(value, object, len(value)))
    if hasattr(value, "__array__"):
        array = np.asarray(value)
        return Operand(array) if array.ndim else Operand(np.zeros((), np.int32), (array[()],))
    return Operand(np.zeros((), np.int32), (value,)) if type(value) in map(type, column_levels or ()) else None


def compare_items(first: Operand, second: Operand) -> Bools:
    """Compare as Python compares the items, except that all missing values are equal. `second` may be a scalar."""
    if first.levels is not None and second.levels is not None:
        identifiers: dict[object, int] = {}
        first_identifiers, second_identifiers = (
            np.array([identifiers.setdefault(level, len(identifiers)) for level in _unify_missing(levels)], np.int32)
            for levels in (first.levels, second.levels)
        )
        return np.equal(first_identifiers[first.array], second_identifiers[second.array])
    first_items, second_items = _decode_items(first), _decode_items(second)
    if first_items.dtype.kind in _NUMERIC_KINDS and second_items.dtype.kind in _NUMERIC_KINDS:
        return np.equal(first_items, second_items) | (np.isnan(first_items) & np.isnan(second_items))
    first_items, second_items = np.broadcast_arrays(_convert_to_objects(first_items), _convert_to_objects(second_items))
    try:
        is_equal: Bools = np.equal(first_items, second_items)
    except TypeError:  # a comparison with `pandas.NA` has no truth value
        is_equal = np.array(list(map(eq, _unify_missing(first_items), _unify_missing(second_items), strict=True)))
    missing_rows = np.flatnonzero(_find_missing(first))
    is_equal[missing_rows] = list(map(is_missing, second_items[missing_rows]))
    return is_equal


def _find_missing(operand: Operand) -> Bools:
    if operand.levels is not None:
        return np.array(list(map(is_missing, operand.levels)), np.bool_)[operand.array]
    if operand.array.dtype.kind in _NUMERIC_KINDS:
        return np.isnan(operand.array)
    return np.array(list(map(is_missing, operand.array)), np.bool_)


def _decode_items(operand: Operand) -> AnyArray:
    if operand.levels is None:
        return operand.array
    return np.asarray(convert_levels(operand.levels)[np.atleast_1d(operand.array)])


def convert_levels(levels: tuple[object, ...]) -> AnyArray:
    """Return a numeric array if all levels have one numeric type, and otherwise an array of objects."""
    is_numeric = len(level_types := set(map(type, levels))) == 1 and level_types <= {bool, int, float}
    return np.array(levels) if is_numeric else np.fromiter(levels, object, len(levels))


def _convert_to_objects(array: AnyArray) -> AnyArray:
    # A cast would convert times of nanosecond resolution to integers.
    return np.fromiter(array, object, len(array)) if array.dtype.kind in "mM" else np.asarray(array, object)


def _unify_missing(items: Iterable[object]) -> list[object]:
    return [item if type(item) is str or not is_missing(item) else None for item in items]
