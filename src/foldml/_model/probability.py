"""Probabilities that carry their class names."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import overload

import numpy as np
from returns.result import Failure, Result, Success

from foldml._base import checks
from foldml._base.arrays import AnyArray, Floats
from foldml._base.results import OK
from foldml._base.text import format_count, format_html_grid, format_text_grid, format_type, format_value, format_values
from foldml._input import Column, IndexedRows, copy_pandas_index, wrap_column


@dataclass(frozen=True, eq=False)
class Distribution[L](Mapping[L, float]):
    """One row's probability of each class: an immutable mapping.

    >>> Distribution(("a", "b"), (0.25, 0.75))["b"]
    0.75
    """

    classes: tuple[L, ...]
    shares: tuple[float, ...]

    def __post_init__(self) -> None:
        if type(self.classes) is not tuple or type(self.shares) is not tuple:  # the caller could modify a list later
            vars(self).update(classes=tuple(self.classes), shares=tuple(self.shares))

    def __getitem__(self, label: L) -> float:
        if label not in self.classes:
            raise KeyError(label)
        return self.shares[self.classes.index(label)]

    def __iter__(self) -> Iterator[L]:
        return iter(self.classes)

    def __len__(self) -> int:
        return len(self.classes)

    def __hash__(self) -> int:
        return hash(frozenset(zip(self.classes, self.shares, strict=True)))

    def __str__(self) -> str:
        return ", ".join(
            f"{label}: {probability:.4g}" for label, probability in zip(self.classes, self.shares, strict=True)
        )


@dataclass(frozen=True, eq=False, repr=False)
class Probabilities[L](IndexedRows, Sequence[Distribution[L]]):
    """A `Distribution` for each row, backed by one matrix: `values[row, class]`.

    >>> p = Probabilities(("a", "b"), np.array([[0.25, 0.75], [1.0, 0.0]]))
    >>> p[0]["b"], p.of("a").unwrap()
    (0.75, Column([0.25, 1.0]))
    """

    classes: tuple[L, ...]
    values: Floats

    def __len__(self) -> int:
        return len(self.values)

    @overload
    def __getitem__(self, index: int) -> Distribution[L]: ...
    @overload
    def __getitem__(self, index: slice[int | None]) -> Probabilities[L]: ...
    def __getitem__(self, index: int | slice[int | None]) -> Distribution[L] | Probabilities[L]:
        if isinstance(index, slice):
            return Probabilities(self.classes, self.values[index])
        return Distribution(self.classes, tuple(self.values[index].tolist()))

    def of(self, label: L) -> Result[Column[float], str]:
        """Return each row's probability of one class."""
        if type(validation := validate_layout(self)) is Failure:
            return validation
        if not checks.contains_label(label, self.classes):
            return Failure(
                f"label is {format_value(label)}, which is not a class; expected one of {format_values(self.classes)}."
            )
        return Success(copy_pandas_index(self, wrap_column(self.values[:, self.classes.index(label)].copy())))

    def __array__(self, dtype: type[object] | str | None = None, copy: bool | None = None) -> AnyArray:
        return np.array(self.values, dtype, copy=copy)

    def _format_title(self) -> str:
        return f"Probabilities of {format_count(len(self), 'row')}"

    def _format_preview(self) -> list[list[str]]:
        return [[f"{probability:.4f}" for probability in row] for row in self.values[:10].tolist()]

    def __repr__(self) -> str:
        return f"{self._format_title()}\n{format_text_grid(self.classes, self._format_preview())}"

    def _repr_html_(self) -> str:
        return f"<p>{self._format_title()}</p>{format_html_grid(self.classes, self._format_preview())}"


def validate_layout[L](probabilities: Probabilities[L]) -> Result[None, str]:
    """Require distinct classes and a numeric matrix with one column for each, without reading the matrix."""
    classes, values = probabilities.classes, probabilities.values
    try:
        has_distinct_classes = isinstance(classes, tuple | list) and len(set(classes)) == len(classes)
    except TypeError:
        has_distinct_classes = False
    if not has_distinct_classes:
        return Failure(
            f"Probabilities.classes is {format_value(classes)}; expected a tuple of distinct, hashable labels."
        )
    if not classes:
        return Failure("Probabilities.classes is empty; expected at least one class.")
    is_array = isinstance(values, np.ndarray) and not isinstance(values, np.ma.MaskedArray | np.matrix)
    if is_array and values.dtype.kind in "fiu" and values.shape[1:] == (len(classes),):
        return OK
    description = f"shape {values.shape} and dtype {values.dtype}" if is_array else f"type {format_type(type(values))}"
    return Failure(
        f"Probabilities.values has {description}; expected a numeric array of shape (rows, {len(classes)}), "
        "with one column for each class."
    )
