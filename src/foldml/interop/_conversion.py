"""Conversion of features and labels to the forms that a scikit-learn estimator accepts."""

from collections.abc import Collection, Sequence
from enum import Enum
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np
from returns.result import Result, Success
lazy import pandas
lazy import polars

from foldml import _input
from foldml._base.arrays import AnyArray, Floats
from foldml._base.results import collect_results
from foldml._base.text import format_number
from foldml._input import Categories, Table


class _ConvertedColumn(NamedTuple):
    values: Floats
    """Numbers, or indices into `categories`. A missing value is NaN."""
    categories: Categories

    def to_array(self) -> AnyArray:
        if self.categories is None:
            return self.values
        indices = np.nan_to_num(self.values, nan=len(self.categories)).astype(np.intp)
        return np.array([*self.categories, np.nan], object)[indices]


def convert_features(
    x: Table, model_categories: tuple[Categories, ...], is_named: bool, categorical_columns: Collection[str]
) -> Result[object, str]:
    """Return a frame if `is_named`, so that a pipeline can select columns by name, and otherwise an array.

    Either is a copy, which the estimator may modify. The text of `categorical_columns` gets a categorical dtype.
    """
    if not x.has_text and x.categories == model_categories:
        if not is_named:
            return Success(x.to_numpy())
        return Success(x.to_pandas() if find_spec("pandas") else x.to_polars())

    def combine_columns(columns: Sequence[_ConvertedColumn]) -> object:
        if not is_named:
            return np.stack([column.to_array() for column in columns], axis=1)
        by_name = dict(zip(x.columns, columns, strict=True))
        return (_build_pandas_frame if find_spec("pandas") else _build_polars_frame)(by_name, categorical_columns)

    converted = (_convert_column(x, index, categories) for index, categories in enumerate(model_categories))
    return collect_results(converted).map(combine_columns)


def _convert_column(x: Table, index: int, model_categories: Categories) -> Result[_ConvertedColumn, str]:
    """Return numbers or text, whichever the column held in the fit.

    Unseen categories keep their text, and follow the model's own, whose codes are therefore those of the fit.
    """
    values, categories = x.values[:, index], x.categories[index]

    def append_unseen_categories(codes: Floats) -> _ConvertedColumn:
        if model_categories is None or not (is_unseen := codes == _input.UNSEEN_CATEGORY).any():
            return _ConvertedColumn(codes, model_categories)
        unseen, inverse = np.unique(values[is_unseen], return_inverse=True)
        texts = [format_number(value) if categories is None else categories[int(value)] for value in unseen.tolist()]
        extended_codes = codes.copy()
        extended_codes[is_unseen] = len(model_categories) + inverse
        return _ConvertedColumn(extended_codes, (*model_categories, *texts))

    return _input.recode_column(x, index, model_categories).map(append_unseen_categories)


def _build_pandas_frame(columns: dict[str, _ConvertedColumn], categorical_columns: Collection[str]) -> object:
    def build_array(name: str, column: _ConvertedColumn) -> object:
        if column.categories is None or name not in categorical_columns:
            return column.to_array()
        codes = np.nan_to_num(column.values, nan=-1).astype(np.int64)
        return pandas.Categorical.from_codes(codes, pandas.Index(column.categories))

    return pandas.DataFrame({name: build_array(name, column) for name, column in columns.items()}, copy=True)


def _build_polars_frame(columns: dict[str, _ConvertedColumn], categorical_columns: Collection[str]) -> object:
    def build_series(name: str, column: _ConvertedColumn) -> polars.Series:
        if column.categories is None:
            return polars.Series(name, column.values.copy())
        texts = [cell if isinstance(cell, str) else None for cell in column.to_array()]
        return polars.Series(
            name, texts, polars.Enum(column.categories) if name in categorical_columns else polars.String
        )

    return polars.DataFrame(build_series(name, column) for name, column in columns.items())


def convert_classes(classes: Sequence[object]) -> AnyArray:
    """Return the label that the estimator receives for each class.

    Text and numbers are unchanged, so that parameters such as `class_weight` can refer to them. Classes that a NumPy
    array cannot hold exactly are replaced by their indices.
    """
    values = [label.value if isinstance(label, Enum) and isinstance(label, str | int) else label for label in classes]
    if all(isinstance(value, str | int | float) for value in values):
        array = np.array(values)
        if array.dtype != object and array.tolist() == values:
            return array
    return np.arange(len(classes))
