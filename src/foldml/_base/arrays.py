"""Array types, and arrays as immutable values."""

from collections.abc import Callable, Iterable
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Ints = NDArray[np.int64]
type Codes = NDArray[np.int32]
type Bools = NDArray[np.bool_]
type AnyArray = NDArray[Any]  # type: ignore[explicit-any]  # for arrays whose dtype is known only at run time


def freeze_array[A: AnyArray](array: A) -> A:
    """Return a read-only view of `array`, which itself stays writable."""
    view = array.view()
    view.setflags(write=False)
    return view


def freeze_fields(record: Iterable[object]) -> list[object]:
    """Return the fields of a named tuple with each array read-only, as the argument of its `_make`."""
    return [freeze_array(field) if isinstance(field, np.ndarray) else field for field in record]


class ArrayValue:
    """Base class that gives a `dataclass(frozen=True, eq=False)` with array fields equality, hashing and pickling."""

    __slots__ = ()

    def __post_init__(self) -> None:
        for name in _get_field_names(type(self)):
            value = getattr(self, name)
            if type(value) is np.memmap:  # what joblib passes to its workers for a large array
                object.__setattr__(self, name, freeze_array(np.asarray(value)))
            elif isinstance(value, np.ndarray) and value.flags.writeable:
                object.__setattr__(self, name, freeze_array(value))

    def _get_field_values(self) -> tuple[object, ...]:
        return tuple(getattr(self, name) for name in _get_field_names(type(self)))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, ArrayValue) or type(other) is not type(self):
            return NotImplemented
        return all(map(_are_equal, self._get_field_values(), other._get_field_values(), strict=True))

    def __hash__(self) -> int:
        values = self._get_field_values()
        return hash(tuple(value.shape if isinstance(value, np.ndarray) else value for value in values))

    def __reduce__(self) -> tuple[object, ...]:
        # Unpickling calls the constructor, because pickle restores arrays as writable.
        return type(self), self._get_field_values()


def _list_field_names(record_type: type) -> tuple[str, ...]:
    return tuple(field.name for field in fields(record_type)) if is_dataclass(record_type) else ()


_get_field_names: Callable[[type], tuple[str, ...]] = cache(_list_field_names)


def _are_equal(first: object, second: object) -> bool:
    if isinstance(first, np.ndarray) and isinstance(second, np.ndarray):
        return np.array_equal(first, second, equal_nan=True)
    return not isinstance(first, np.ndarray) and not isinstance(second, np.ndarray) and first == second
