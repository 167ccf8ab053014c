"""`LinearModel`, its validation, and summaries of its coefficients."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from returns.result import Failure, Result, Success

from foldml import _input
from foldml._base import checks
from foldml._base.arrays import Floats, freeze_array
from foldml._base.results import FoldmlError, catch_resource_errors, expect, get_error_message
from foldml._base.text import format_html_grid
from foldml.table import Labels


@dataclass(frozen=True)
class LinearModel:
    """The model `intercept + Σ coefficient × column`, with one finite coefficient for each distinct column name.

    For any other arguments the constructor raises `FoldmlError`, and `linear.model` returns a `Failure`.

    >>> LinearModel(1.0, ("a", "b"), (2.0, 0.0)).by_column
    {'a': 2.0, 'b': 0.0}
    """

    intercept: float
    columns: tuple[str, ...]
    coefficients: tuple[float, ...]
    rank: int | None = None
    """For least squares, the number of linearly independent columns, excluding the intercept. Otherwise `None`."""

    def __post_init__(self) -> None:
        intercept = expect(checks.validate_number("intercept", self.intercept))
        columns = expect(_parse_columns(self.columns))
        vector = expect(_parse_coefficients(self.coefficients))
        if len(vector) != len(columns):
            raise FoldmlError(
                f"coefficients has length {len(vector):,}; expected {len(columns):,}, the length of columns."
            )
        rank = None if self.rank is None else expect(checks.validate_integer("rank", self.rank, 0, len(columns)))
        vars(self).update(intercept=intercept, columns=columns, coefficients=tuple(vector.tolist()), rank=rank)

    @property
    def by_column(self) -> dict[str, float]:
        """The coefficients by column name."""
        return dict(zip(self.columns, self.coefficients, strict=True))

    @cached_property
    def vector(self) -> Floats:
        """The coefficients as a read-only array."""
        return freeze_array(np.array(self.coefficients))

    def __reduce__(self) -> tuple[object, ...]:
        # Omits the cached `vector`, which pickle would restore as writable.
        return LinearModel, (self.intercept, self.columns, self.coefficients, self.rank)

    def _repr_html_(self) -> str:
        terms = [("(intercept)", self.intercept), *self.by_column.items()]
        return format_html_grid(("column", "coefficient"), [(name, f"{value:.6g}") for name, value in terms])


def _parse_columns(columns: Sequence[str]) -> Result[tuple[str, ...], str]:
    names = tuple(columns) if _input.is_sequence(columns) else ()
    if names and names is _input.get_default_names(len(names)):  # valid already, and an array may have very many
        return Success(names)
    name_types = set(map(type, names))
    if names and all(issubclass(name_type, str) for name_type in name_types) and len(set(names)) == len(names):
        return Success(names)
    return checks.report_invalid_value("columns", columns, "a sequence of one or more distinct str names")


def _parse_coefficients(coefficients: object) -> Result[Floats, str]:
    def validate_values(values: Floats, has_text: bool) -> Result[Floats, str]:
        if not has_text and np.isfinite(values).all():
            return Success(values + 0.0)  # copies the values, and converts -0.0 to 0.0
        return checks.report_invalid_value("coefficients", coefficients, "finite numbers")

    series = _input.parse_series("coefficients", coefficients)
    return series.bind(lambda parsed: validate_values(parsed.values, bool(parsed.categories)))


@catch_resource_errors
def model(
    intercept: float, columns: Sequence[str], coefficients: Labels[float], rank: int | None = None
) -> Result[LinearModel, str]:
    """Build a model from its fields, or return a `Failure` that names the invalid one.

    >>> model(1, ["a"], [2])
    <Success: LinearModel(intercept=1.0, columns=('a',), coefficients=(2.0,), rank=None)>
    >>> model(1, ["a", "b"], [2])
    <Failure: coefficients has length 1; expected 2, the length of columns.>
    """
    try:
        return Success(LinearModel(intercept, columns, coefficients, rank))  # type: ignore[arg-type]  # __post_init__ converts them
    except FoldmlError as error:
        return Failure(get_error_message(error))


def zero_coefficients(model: LinearModel) -> tuple[str, ...]:
    """Return the names of the columns whose coefficient is exactly 0, such as those that a lasso did not select.

    >>> zero_coefficients(LinearModel(1.0, ("a", "b"), (2.0, 0.0)))
    ('b',)
    """
    return tuple(name for name, value in model.by_column.items() if value == 0.0)


def coefficient_abs_sum(model: LinearModel) -> float:
    """Return the L1 norm of the coefficients, excluding the intercept.

    >>> coefficient_abs_sum(LinearModel(1.0, ("a", "b"), (2.0, -3.0)))
    5.0
    """
    return sum(map(abs, model.coefficients))


def soft_threshold(value: float, threshold: float) -> float:
    """Return `value` moved toward 0 by `threshold`, or exactly 0 if its magnitude is at most `threshold`.

    >>> soft_threshold(3, 1), soft_threshold(-3, 1), soft_threshold(-0.5, 1)
    (2.0, -2.0, 0.0)
    """
    return math.copysign(abs(value) - threshold, value) if abs(value) > threshold else 0.0
