"""`Column`: an immutable sequence backed by an array."""

import sys
from collections.abc import Iterator, Sequence, Sized
from dataclasses import dataclass
from typing import overload

import numpy as np
from returns.result import Failure
lazy import pandas
lazy import polars

from foldml._base.arrays import AnyArray, Bools, Floats, Ints, freeze_array
from foldml._base.results import expect
from foldml._input import _invariants
from foldml._input._mask import (
    Mask,
    Operand,
    build_mask,
    build_undefined_mask,
    compare_items,
    convert_levels,
    parse_operand,
)
from foldml._input._pandas_index import IndexedRows, create_unchecked, get_pandas_index, require_same_index

type RowSelector = Ints | Bools | Sequence[int]
"""Row indices, or a mask with one boolean for each row."""

_PREVIEW_ITEM_COUNT = 10
_PANDAS_PRIORITY = 3500
"""Above the priority of a pandas series, index and array, and below that of a frame."""


def resolve_row_indices(rows: RowSelector, source: Sized) -> Ints:
    """Convert `rows` to indices into `source`. A mask of another length raises `IndexError`."""
    selector = np.asarray(rows)
    if selector.ndim != 1:
        raise IndexError(f"rows has shape {selector.shape}; expected a list of row indices or a 1-D boolean mask.")
    if selector.dtype.kind == "b":
        expect(require_same_index(source, rows, "the data", "the mask"))
    indices: Ints = np.arange(len(source))[selector] if selector.dtype.kind == "b" else selector
    return indices if indices.size else np.empty(0, np.int64)


@dataclass(frozen=True, eq=False, repr=False)
class Column[T](IndexedRows, Sequence[T]):
    """An immutable sequence of labels, targets or predictions. Create one with `table.column`.

    If `levels` is set, `array` holds int32 indices into it, and some levels may be unused. Otherwise `array` holds the
    numbers themselves. `weights` stay with their rows through holdouts, folds and pipelines. The constructor copies
    its arguments, and raises `FoldmlError` if they are invalid.

    `==` and `!=` return a boolean array, whose truth value is "all equal" and "any differs" respectively.

    >>> from foldml import expect, table
    >>> column = expect(table.column(["a", "b", "a"]))
    >>> column, column[1], column == "a"
    (Column(['a', 'b', 'a']), 'b', Mask([ True, False,  True]))
    >>> bool(column == ["a", "b", "a"])
    True
    """

    array: AnyArray
    levels: tuple[T, ...] | None = None
    weights: Floats | None = None

    def __post_init__(self) -> None:
        levels = None if self.levels is None else _invariants.copy_levels(self.levels)
        array = (
            _invariants.copy_items(self.array) if levels is None else _invariants.copy_codes(self.array, len(levels))
        )
        weights = None if self.weights is None else freeze_array(_invariants.copy_weights(self.weights, len(array)))
        vars(self).update(array=freeze_array(array), levels=levels, weights=weights)

    def __len__(self) -> int:
        return len(self.array)

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice[int | None]) -> Column[T]: ...
    def __getitem__(self, index: int | slice[int | None]) -> T | Column[T]:
        if isinstance(index, slice):
            return self.take(np.arange(*index.indices(len(self))))
        item: T = self.array.item(index) if self.levels is None else self.levels[self.array[index]]
        return item

    def __iter__(self) -> Iterator[T]:
        items = self.array.tolist()
        return iter(items) if self.levels is None else map(self.levels.__getitem__, items)

    def take(self, rows: RowSelector) -> Column[T]:
        """Return the items, with their weights, that `rows` selects by index or as a boolean mask."""
        indices = resolve_row_indices(rows, self)
        return wrap_column(self.array[indices], self.levels, None if self.weights is None else self.weights[indices])

    def to_numpy(self) -> AnyArray:
        """Return a new array. Text and other objects get dtype `object`, so that each keeps its type."""
        if self.levels is None:
            return self.array.copy()
        return convert_levels(self.levels)[self.array]

    def __array__(self, dtype: type[object] | str | None = None, copy: bool | None = None) -> AnyArray:
        return np.asarray(self.to_numpy(), dtype)

    def to_pandas(self) -> pandas.Series:  # type: ignore[explicit-any]  # the stubs' default item type
        return pandas.Series(self.to_numpy(), index=get_pandas_index(self))

    def to_polars(self) -> polars.Series:
        if self.levels is None:
            return polars.Series(self.array, nan_to_null=True)
        return polars.Series(self.levels).gather(self.array)

    def __eq__(self, other: object) -> Mask:  # type: ignore[override]  # elementwise, as in NumPy
        operand = Operand(other.array, other.levels) if isinstance(other, Column) else parse_operand(other, self.levels)
        if operand is None:
            return NotImplemented
        if operand.array.shape not in ((), self.array.shape):
            return build_undefined_mask(
                f"A Column of length {len(self):,} was compared with values of shape {operand.array.shape}; "
                "expected a scalar or one value for each row.",
                False,
            )
        is_equal = compare_items(Operand(self.array, self.levels), operand)
        truth_value = bool(is_equal.all()) and (not isinstance(other, Column) or self._has_weights(other.weights))
        if type(comparison := require_same_index(self, other, "the Column", "the other operand")) is Failure:
            return build_undefined_mask(comparison.failure(), truth_value)
        return build_mask(is_equal, truth_value)

    def __ne__(self, other: object) -> Mask:  # type: ignore[override]  # elementwise, as in NumPy
        is_equal = self.__eq__(other)
        return is_equal if is_equal is NotImplemented else ~is_equal

    def _has_weights(self, weights: Floats | None) -> bool:
        if self.weights is None or weights is None:
            return self.weights is weights
        return np.array_equal(self.weights, weights)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: object, **keywords: object) -> object:
        """Make `array == column` a `Mask`. Any other NumPy operation treats a column as an array."""
        if ufunc in (np.equal, np.not_equal) and method == "__call__" and not keywords:
            other = inputs[1] if inputs[0] is self else inputs[0]
            return self == other if ufunc is np.equal else self != other
        outputs = keywords.get("out")
        if isinstance(outputs, tuple) and any(isinstance(output, Column) for output in outputs):
            return NotImplemented
        arrays = [value.to_numpy() if isinstance(value, Column) else value for value in inputs]
        options = {name: value.to_numpy() if isinstance(value, Column) else value for name, value in keywords.items()}
        return getattr(ufunc, method)(*arrays, **options)

    @property
    def __pandas_priority__(self) -> int:
        """Make pandas defer `series == column`, in which it would treat a column as one scalar.

        A constant priority would defer every operator, which pandas does not support for `series -= column`. It passes
        no argument that names the operator, so the name is read from its frame.
        """
        name = getattr(sys._getframe(1).f_locals.get("method"), "__name__", "")
        return 0 if name.startswith("__") and name not in ("__eq__", "__ne__") else _PANDAS_PRIORITY

    def __hash__(self) -> int:
        # The hash of NaN depends on the object's identity.
        return hash(tuple(item if item == item else None for item in self))

    def __repr__(self) -> str:
        items = ", ".join(map(repr, self[:_PREVIEW_ITEM_COUNT]))
        length_suffix = f", ... {len(self):,} in all" if len(self) > _PREVIEW_ITEM_COUNT else ""
        weight_suffix = "" if self.weights is None else ", weighted"
        return f"Column([{items}{length_suffix}]{weight_suffix})"


def wrap_column[T](array: AnyArray, levels: tuple[T, ...] | None = None, weights: Floats | None = None) -> Column[T]:
    """Return a `Column` of arrays that foldml computed, without the constructor's validation and copies."""
    return create_unchecked(Column, {"array": array, "levels": levels, "weights": weights})
