"""The step that replaces missing values with a constant or a statistic of the training rows."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from returns.result import Failure, Result, Success

from foldml import _input
from foldml._base import checks
from foldml._base.arrays import Floats, Ints
from foldml._base.messages import Alternative, Argument, build_message
from foldml._base.text import format_number, format_value, format_values
from foldml.prepare import _columns
from foldml.prepare._columns import ColumnIndices
from foldml.prepare._statistics import compute_means, compute_medians, compute_modes
from foldml.prepare._step import FittedStep, Names, Record, Step
from foldml.prepare._validation import freeze_items, freeze_names, is_finite_number
from foldml.table import Table

_CATEGORY_SAMPLE_SIZE = 1024
"""The most categories of one column that are parsed to decide whether numbers can stand for them."""


@dataclass(frozen=True, slots=True)
class Mean:
    """Impute numeric columns with their mean."""


@dataclass(frozen=True, slots=True)
class Median:
    """Impute numeric columns with their median."""


@dataclass(frozen=True, slots=True)
class MostFrequent:
    """Impute numeric and text columns with their mode. Of tied values, the one in the earliest row wins."""


@dataclass(frozen=True, slots=True)
class Fixed:
    """Impute a constant: a number for numeric columns, or a `str` for text columns."""

    value: float | str


Fill = Mean | Median | MostFrequent | Fixed  # not a `type` statement, on which `isinstance` fails


@dataclass(frozen=True)
class Imputed(FittedStep):
    fills: tuple[float | str, ...]
    coerced_columns: tuple[str, ...] = field(default=(), repr=False)
    """The columns that accept the other type, because they had no training values or had categories such as `12`.

    With a text fill, a number becomes text. With a numeric fill, text is a missing value.
    """

    def __post_init__(self) -> None:
        freeze_names(self, "columns", "coerced_columns")
        # The usual fills, a tuple of floats with a finite sum, need no Python call for each column.
        are_floats = type(self.fills) is tuple and set(map(type, self.fills)) == {float}
        if not (are_floats and len(self.fills) == len(self.columns) and math.isfinite(sum(map(float, self.fills)))):
            freeze_items(self, "fills", len(self.columns), _is_fill, "a finite number or a str")

    def on_table(self, x: Table) -> Result[Table, str]:
        column_fills = list(zip(self.columns, self.fills, strict=True))
        numeric_fills = {name: fill for name, fill in column_fills if not isinstance(fill, str)}
        if self.coerced_columns:
            x = _columns.discard_text(x, (name for name in self.coerced_columns if name in numeric_fills))
            x = _convert_to_text(x, (name for name in self.coerced_columns if name not in numeric_fills))

        def impute_columns(numeric_indices: Ints) -> Result[Table, str]:
            fill_row = np.full(len(x.columns), np.nan)
            fill_row[numeric_indices] = list(numeric_fills.values())
            values, categories = np.where(np.isnan(x.values), fill_row, x.values), list(x.categories)
            # A column that was numeric in training can be typed as text here if all of its values are missing.
            for index in numeric_indices if x.has_text else ():
                categories[index] = None
            for name, fill in column_fills:
                if isinstance(fill, str):
                    index = x.positions[name]
                    if isinstance(imputed := _impute_text_column(x, index, fill), Failure):
                        return imputed
                    values[:, index], categories[index] = imputed.unwrap()
            return Success(_columns.derive_table(x, x.columns, values, tuple(categories)))

        return Result.do(
            transformed
            for _ in _input.find_column_indices(x, self.columns)
            for numeric_indices in _columns.require_numeric_columns(x, tuple(numeric_fills))
            for transformed in (Success(x) if x.all_finite else impute_columns(numeric_indices))
        )

    def on_record(self, record: Record) -> Record | None:
        transformed = dict(record)
        for name, fill in zip(self.columns, self.fills, strict=True):
            if (cell := record[name]) is None:
                transformed[name] = fill
            elif type(cell) is not type(fill):
                return None
        return transformed


def _is_fill(value: object) -> bool:
    return isinstance(value, str) or is_finite_number(value)


def _convert_to_text(x: Table, names: Iterable[str]) -> Table:
    """Replace each of these columns that holds numbers with their text, which later steps match to categories."""
    indices = [x.positions[name] for name in names if name in x and x.categories[x.positions[name]] is None]
    if not indices:
        return x
    values, categories = x.values.copy("K"), list(x.categories)
    for index in indices:
        is_present = ~np.isnan(values[:, index])
        numbers, number_codes = np.unique(values[is_present, index], return_inverse=True)
        texts, text_codes = np.unique(np.array(list(map(format_number, numbers.tolist())), str), return_inverse=True)
        values[is_present, index], categories[index] = text_codes[number_codes], tuple(texts.tolist())
    return _columns.derive_table(x, x.columns, values, tuple(categories))


def _find_coerced_columns(x: Table, indices: ColumnIndices) -> tuple[str, ...]:
    def has_numeric_categories(texts: tuple[str, ...]) -> bool:
        return _input.CategoryMatcher(texts[:: len(texts) // _CATEGORY_SAMPLE_SIZE + 1]).accepts_numbers

    text_indices = np.asarray(indices, np.int64).tolist() if x.has_text else []
    numeric_text_names = (
        x.columns[index] for index in text_indices if (texts := x.categories[index]) and has_numeric_categories(texts)
    )
    names = {*_columns.find_empty_columns(x, indices), *numeric_text_names}
    return tuple(filter(names.__contains__, _columns.get_column_names(x, indices))) if names else ()


def _impute_text_column(x: Table, index: int, fill: str) -> Result[tuple[Floats, _input.Categories], str]:
    """Return the codes and categories of one column after imputation."""
    values, old_categories = x.values[:, index], x.categories[index]
    if not (is_missing := np.isnan(values)).any():
        return Success((values, old_categories))
    if old_categories is None and not is_missing.all():
        row = is_missing.argmin()
        return Failure(
            f"Column {format_value(x.columns[index])}, row {row}: {values[row]:g} is a number; expected text, such "
            f"as {format_value(fill)}, as in training. Pass the categories as text."
        )
    categories = tuple(sorted({*(old_categories or ()), fill}))
    fill_code = float(categories.index(fill))
    return _input.recode_column(x, index, categories, exact=True).map(
        lambda codes: (np.where(is_missing, fill_code, codes), categories)
    )


@dataclass(frozen=True, kw_only=True)
class Impute(Step):
    columns: Names = None
    fill: Fill = Mean()

    def learn(self, x: Table, weights: Floats | None) -> Result[FittedStep, str]:
        if isinstance(checked := checks.validate_type("fill", self.fill, Mean, Median, MostFrequent, Fixed), Failure):
            return checked
        match self.fill:
            case Mean():
                return _columns.find_numeric_columns(x, self.columns).bind(
                    lambda indices: _build_imputed(x, indices, compute_means(x.values, weights)[indices].tolist())
                )
            case Median():
                return _columns.find_numeric_columns(x, self.columns).bind(
                    lambda indices: _build_imputed(x, indices, compute_medians(x, indices, weights))
                )
            case MostFrequent():
                return _columns.find_named_columns(x, x.columns if self.columns is None else self.columns).bind(
                    lambda indices: _build_imputed(x, indices, compute_modes(x, np.array(indices, np.int64), weights))
                )
            case Fixed(value):
                return _fit_constant(x, self.columns, value)


def _build_imputed(x: Table, indices: ColumnIndices, statistics: list[float]) -> Result[FittedStep, str]:
    """Build the fitted step from a number or category code for each column. NaN marks a column without values."""
    names = _columns.get_column_names(x, indices)
    if empty_names := [name for name, value in zip(names, statistics, strict=True) if math.isnan(value)]:
        remedy = Alternative(
            "Put prepare.drop first, or pass fill=prepare.Fixed(value)",
            build_message(t"Remove it with {Argument('drop', empty_names)}"),
        )
        return Failure(
            build_message(
                t"Column {format_values(empty_names)} has only missing values in the training rows; "
                t"expected at least one value to impute from. {remedy}."
            )
        )
    column_categories = map(x.categories.__getitem__, np.asarray(indices).tolist())
    pairs = zip(column_categories, statistics, strict=True)
    fills = tuple(categories[int(value)] if categories else value for categories, value in pairs)
    return Success(Imputed(names, fills, _find_coerced_columns(x, indices)))


def _fit_constant(x: Table, columns: Names, value: float | str) -> Result[FittedStep, str]:
    def build_step(indices: ColumnIndices, fill: float | str) -> FittedStep:
        return Imputed(_columns.get_column_names(x, indices), (fill,) * len(indices), _find_coerced_columns(x, indices))

    def fit_text(indices: list[int]) -> Result[FittedStep, str]:
        for index in indices:
            if x.categories[index] is None and not np.isnan(x.values[:, index]).all():
                return Failure(
                    f"Column {format_value(x.columns[index])} holds numbers, but fill.value is {format_value(value)}; "
                    "expected a number, such as prepare.Fixed(0)."
                )
        return Success(build_step(indices, str(value)))

    if not isinstance(value, str):
        return Result.do(
            build_step(indices, number)
            for number in checks.validate_number("fill.value", value)
            for indices in _columns.find_numeric_columns(x, columns)
        )
    if columns is None:
        return fit_text(_columns.find_text_columns(x))
    return _columns.find_named_columns(x, columns).bind(fit_text)


def impute(columns: Names = None, *, fill: Fill = Mean()) -> Step:
    """Replace the missing values of each column that `fill` applies to, or of each of `columns`.

    >>> from foldml import prepare
    >>> prepare.fit([impute(fill=Median())], {"size": [1, None, 2, 9]}).unwrap().steps
    (Imputed(columns=('size',), fills=(2.0,)),)
    """
    return Impute(columns=columns, fill=fill)
