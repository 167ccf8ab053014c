"""The types with which a table's columns are written: boolean, integer, float or text."""

from collections.abc import Sequence

import numpy as np
lazy import polars as pl

from foldml import _input
from foldml._base.arrays import Floats
from foldml.table import Table


def find_boolean_columns(x: Table) -> set[str]:
    """Return the columns that were boolean in the source of `x`, and still hold only 0, 1 and missing values."""
    columns = {name: x.positions[name] for name in _input.get_boolean_columns(x) if name in x}
    return {
        name
        for name, index in columns.items()
        if x.categories[index] is None and np.isin((values := x.values[:, index])[~np.isnan(values)], (0, 1)).all()
    }


def build_typed_frame(x: Table, all_categories: Sequence[Sequence[str | None] | None]) -> pl.DataFrame:
    """Return a frame whose names are the column indices, with `all_categories` in place of `x.categories`."""
    boolean_columns, columns, category_lookups = find_boolean_columns(x), [], []
    for index, (name, values, categories) in enumerate(zip(x.columns, x.values.T, all_categories, strict=True)):
        series = pl.Series(str(index), np.ascontiguousarray(values), nan_to_null=True)
        if categories is not None:
            texts = pl.Series(str(index), categories, pl.String)
            category_lookups.append(pl.lit(texts).gather(pl.nth(index).cast(pl.UInt32)))
        elif name in boolean_columns:
            series = series.cast(pl.Boolean)
        elif _is_integral(values[:1]) and _is_integral(values):
            series = series.cast(pl.Int64)
        columns.append(series)
    frame = pl.DataFrame(columns)
    return frame.with_columns(category_lookups) if category_lookups else frame


def _is_integral(values: Floats) -> bool:
    """Return whether every value is NaN or an integer that float64 represents exactly."""
    return not (np.abs(values - np.rint(values)) > 0).any() and not (np.abs(values) > _input.MAX_EXACT_INTEGER).any()
