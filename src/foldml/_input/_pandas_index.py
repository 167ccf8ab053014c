"""The pandas index that rows came from. Rows are paired by position, which is wrong if two indexes differ."""

import sys
from contextlib import suppress
from dataclasses import fields
from typing import cast
lazy import pickle

import numpy as np
from returns.result import Failure, Result
lazy import pandas

from foldml._base.arrays import ArrayValue, freeze_array
from foldml._base.messages import build_message
from foldml._base.results import OK
from foldml._base.text import format_value
from foldml._input._messages import InputName, format_input_name
from foldml._input._missing import is_missing

type PandasIndex = pandas.Index[int] | pandas.Index[str]
"""An index of any label type; the stubs require one to be named."""
type StoredIndex = PandasIndex | bytes | None
"""An unpickled value holds its index as bytes until it is compared, so that a worker process need not import pandas."""


class IndexedRows(ArrayValue):
    """Base class of a dataclass of rows that remembers their pandas index. The index takes no part in equality."""

    _pandas_index: StoredIndex = None

    def __reduce__(self) -> tuple[object, ...]:
        index = self._pandas_index
        stored = index if index is None or isinstance(index, bytes) else pickle.dumps(index)
        return create_unchecked, (type(self), get_fields(self) | {"_pandas_index": stored})


def get_fields(value: IndexedRows) -> dict[str, object]:
    return {field.name: getattr(value, field.name) for field in fields(value)}  # type: ignore[arg-type]  # every subclass is a dataclass


def create_unchecked[V: IndexedRows](value_type: type[V], attributes: dict[str, object]) -> V:
    """Create a value without its constructor's validation and copies. Its arrays become read-only views."""
    value = object.__new__(value_type)
    stored = vars(value)
    for name, item in attributes.items():
        stored[name] = freeze_array(item) if isinstance(item, np.ndarray) and item.flags.writeable else item
    return value


def _get_stored_index(source: object) -> StoredIndex:
    """Return the index of a pandas frame or series, or the one that a table, column or probabilities remember."""
    if isinstance(source, IndexedRows):
        return source._pandas_index
    module = sys.modules.get("pandas")
    if module is not None and isinstance(source, (module.Series, module.DataFrame)):
        return cast(PandasIndex, source.index)  # the attributes of a module object are untyped
    return None


def has_pandas_index(source: object) -> bool:
    return _get_stored_index(source) is not None


def get_pandas_index(source: object) -> PandasIndex | None:
    index = _get_stored_index(source)
    return cast(PandasIndex, pickle.loads(index)) if isinstance(index, bytes) else index  # pickled by `__reduce__`


def copy_pandas_index[V: IndexedRows](source: object, target: V) -> V:
    """Return `target` with the index of `source`, or with none if `source` has none. No array is copied."""
    if (index := _get_stored_index(source)) is target._pandas_index:
        return target
    return create_unchecked(type(target), vars(target) | {"_pandas_index": index})


def drop_pandas_index[V: IndexedRows](value: V) -> V:
    return copy_pandas_index(None, value)


def require_same_index(
    first: object, second: object, first_name: InputName, second_name: InputName
) -> Result[None, str]:
    """Fail if both inputs have a pandas index and the two differ. The caller reports a difference in length."""
    if not (has_pandas_index(first) and has_pandas_index(second)):
        return OK
    first_index, second_index = get_pandas_index(first), get_pandas_index(second)
    assert first_index is not None and second_index is not None
    if len(first_index) != len(second_index) or (row := _find_first_difference(first_index, second_index)) is None:
        return OK
    first_label, second_label = (
        format_value(index[row : row + 1].tolist()[0]) for index in (first_index, second_index)
    )
    first_name, second_name = format_input_name(first_name), format_input_name(second_name)
    return Failure(
        build_message(
            t"The pandas index of {second_name} differs from that of {first_name}: row {row} has the index label "
            t"{second_label} in {second_name} and {first_label} in {first_name}. Rows are paired by position, so "
            t"reorder one with .loc[other.index], or pass it as .to_numpy() if the order is already correct."
        )
    )


def _find_first_difference(first: PandasIndex, second: PandasIndex) -> int | None:
    with suppress(TypeError):
        if first.equals(second):
            return None
    # `equals` also distinguishes some dtypes, such as int64 and Int64, whose labels are equal.
    return next(
        (row for row, is_equal in enumerate(map(_is_same_label, first, second, strict=True)) if not is_equal), None
    )


def _is_same_label(first: object, second: object) -> bool:
    if isinstance(first, tuple) and isinstance(second, tuple):
        return len(first) == len(second) and all(map(_is_same_label, first, second, strict=True))
    if is_missing(first) or is_missing(second):
        return is_missing(first) and is_missing(second)
    return bool(first == second)
