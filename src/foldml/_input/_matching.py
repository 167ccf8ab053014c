"""Matching of new rows to the columns and categories that a model was fitted on."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from returns.result import Failure, Result, Success

from foldml._base.arrays import Floats
from foldml._base.results import collect_results
from foldml._base.text import format_count, format_number, format_value, format_values
from foldml._input._categories import CategoryMatcher, get_category_matcher, parse_number
from foldml._input._cells import UnverifiedCategory, try_convert_numbers
from foldml._input._column_names import get_default_names
from foldml._input._dates import is_date_column
from foldml._input._features import borrow_table, reject_infinity
from foldml._input._messages import (
    ColumnReference,
    report_invalid_input,
    report_invalid_row,
    report_missing_columns,
    report_missing_model_columns,
)
from foldml._input._table import Categories, Table
from foldml._input._types import Features, Row

UNSEEN_CATEGORY = -1.0
"""The code of a category that the model was not fitted on."""


def find_column_indices(x: Table, names: Sequence[str]) -> Result[list[int], str]:
    """Return the index in `x` of each name that the caller typed."""
    if missing_names := [name for name in names if not isinstance(name, str) or name not in x.positions]:
        return report_missing_columns(missing_names, x.columns, x.unnamed)
    return Success([x.positions[name] for name in names])


def find_model_column_indices(x: Table, model_columns: Sequence[str]) -> Result[list[int], str]:
    """Return the index in `x` of each column that a model was fitted on."""
    try:
        return Success([x.positions[name] for name in model_columns])
    except KeyError, TypeError:  # a model that was built by hand may have an unhashable name
        if all(isinstance(name, str) for name in model_columns):
            return report_missing_model_columns(model_columns, x.columns, x.unnamed)
        return find_column_indices(x, model_columns)


def require_columns(x: Features, columns: tuple[str, ...]) -> Result[Table, str]:
    """Return a borrowed table that has at least a model's `columns`. An unnamed table must have exactly as many."""

    def validate_columns(table: Table) -> Result[Table, str]:
        if table.columns == columns:
            return Success(table)
        if table.unnamed and not _has_model_column_count(table, columns):
            return Failure(
                f"x has {format_count(len(table.columns), 'column')} but the model was fitted on {len(columns):,}; "
                "pass the same columns, or a table or frame with column names."
            )
        return find_model_column_indices(table, columns).map(lambda _: table)

    return borrow_table(x, columns).bind(validate_columns)


def _has_model_column_count(x: Table, columns: tuple[str, ...]) -> bool:
    """An array may also have the group column, which a model that was fitted on `x0` and `x2`, say, did not use."""
    if len(x.columns) == len(columns) + 1:
        return columns != x.columns[:-1] and columns == tuple(filter(set(columns).__contains__, x.columns))
    return len(x.columns) == len(columns)


def align_columns(x: Features, columns: tuple[str, ...]) -> Result[Table, str]:
    """Return a borrowed table that has exactly a model's `columns`, in their order."""
    return require_columns(x, columns).map(
        lambda table: table if table.columns == columns else table.pick([table.positions[name] for name in columns])
    )


def encode_features(
    x: Features, columns: tuple[str, ...], categories: tuple[Categories, ...], exact: bool = False
) -> Result[Floats, str]:
    """Return a borrowed matrix of a model's `columns`, each recoded to the model's `categories`."""

    def recode_columns(table: Table) -> Result[Floats, str]:
        if table.categories == categories:
            return Success(table.values)
        recoded = collect_results(
            recode_column(table, index, model_categories, exact) for index, model_categories in enumerate(categories)
        )
        return recoded.map(lambda recoded_columns: np.array(recoded_columns).T)

    return align_columns(x, columns).bind(recode_columns)


def recode_column(x: Table, index: int, model_categories: Categories, exact: bool = False) -> Result[Floats, str]:
    """Return one column as a model encodes it: numbers, or indices into `model_categories` and `UNSEEN_CATEGORY`.

    `CategoryMatcher` defines the match. Empty `model_categories` mean a column without training values, in which any
    number or text is an unseen category.
    """
    values, categories = x.values[:, index], x.categories[index]
    if categories == model_categories:
        return Success(values)
    is_missing = np.isnan(values)
    if is_missing.all():
        return Success(values)
    if UnverifiedCategory in set(map(type, categories or ())):
        known = set(model_categories or ())
        for category in categories or ():
            if isinstance(category, UnverifiedCategory) and category not in known:
                return category.failure
    if model_categories is None:
        return _report_unexpected_text(x.columns[index], values, categories or ())
    if not model_categories:
        return Success(np.where(is_missing, math.nan, UNSEEN_CATEGORY))
    matcher = get_category_matcher(model_categories, exact)
    if categories is not None:
        new_codes = _match_values(matcher, categories)
        return Success(new_codes[np.where(is_missing, len(categories), values).astype(np.intp)])
    if not matcher.accepts_numbers:
        row = int(is_missing.argmin())
        return report_invalid_row(
            ColumnReference(x.columns[index]),
            row,
            f"number {format_number(values.item(row))} in a column that was fitted as text; "
            f"expected a category such as {format_values(model_categories, 3)}.",
        )
    numbers, inverse = np.unique(values, return_inverse=True)
    return Success(np.where(is_missing, math.nan, _match_values(matcher, numbers.tolist())[inverse]))


def _match_values(matcher: CategoryMatcher, values: Sequence[str | float]) -> Floats:
    """Return the code of each value, followed by NaN."""
    return np.array([*(UNSEEN_CATEGORY if code is None else code for code in map(matcher.find_code, values)), math.nan])


def _report_unexpected_text(name: str, codes: Floats, categories: Sequence[str]) -> Failure[str]:
    """Report the first text that is not a number, which is the likely reason that the column was read as text."""
    is_non_numeric = np.isin(codes, [code for code, text in enumerate(categories) if parse_number(text) is None])
    row = int(is_non_numeric.argmax() if is_non_numeric.any() else np.isnan(codes).argmin())
    return report_invalid_row(
        ColumnReference(name),
        row,
        f"text {format_value(categories[int(codes[row])])} in a column that was fitted as numbers; "
        "expected a number or a missing value.",
    )


def require_complete_numbers(x: Table) -> Result[Floats, str]:
    """Return the matrix for a model that supports neither text nor missing values."""
    for index, categories in enumerate(x.categories) if x.has_text else ():
        if categories:
            content, step = ("dates", "dates") if is_date_column(x, index) else ("text", "one_hot")
            return report_invalid_input(
                ColumnReference(x.columns[index]),
                f"contains {content}, such as {format_value(categories[0])}, but this model supports only numbers; "
                f"add prepare.{step} before it in a prepare.pipeline.",
            )
    if x.all_finite:
        return Success(x.values)
    row, column_index = np.argwhere(~np.isfinite(x.values))[0]
    problem = "missing value, which this model does not support; add prepare.impute before it in a prepare.pipeline."
    return reject_infinity(x).bind(lambda _: report_invalid_row(ColumnReference(x.columns[column_index]), row, problem))


def parse_numeric_row(row: Row, columns: tuple[str, ...]) -> Floats | None:
    """Convert one record of common numeric types and `None` without building a table.

    Return `None` for any other record. The caller then parses `[row]` as a table, which reports any failure.
    """
    if type(row) is dict or isinstance(row, Mapping):
        return try_convert_numbers([row.get(name, "") for name in columns])  # an absent key is not numeric
    if columns != get_default_names(len(columns)):
        return None
    if type(row) is np.ndarray and row.dtype == np.float64 and row.shape == (len(columns),):
        return None if np.isinf(row).any() else np.array(row)
    # The exact type excludes a named tuple, which is matched by name.
    return try_convert_numbers(row) if (type(row) is list or type(row) is tuple) and len(row) == len(columns) else None
