"""The z-score outlier filter of the series, for a raw table that may have missing values."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from returns.result import Result, Success

from foldml import prepare
from foldml._base import checks
from foldml._base.arrays import Ints
from foldml._base.results import collect_results
from foldml.reports._problem import Dataset
from foldml.table import Table


def drop_outliers(dataset: Dataset, z_score: float | None) -> Result[Dataset, str]:
    """Drop the rows whose target or any numeric feature lies beyond `z_score`. `None` keeps every row."""

    def drop_rows(outliers_by_column: Sequence[Ints]) -> Dataset:
        is_inlier = np.bincount(np.concatenate(outliers_by_column), minlength=len(dataset.data)) == 0
        return replace(dataset, data=dataset.data.take(is_inlier))

    if z_score is None:
        return Success(dataset)
    names = (dataset.target, *dataset.features.numeric)
    return Result.do(
        drop_rows(outliers_by_column)
        for max_z_score in checks.validate_number("z_score", z_score, 0, strict=True)
        for outliers_by_column in collect_results(_find_outlier_rows(dataset.data, name, max_z_score) for name in names)
    )


def _find_outlier_rows(data: Table, name: str, max_z_score: float) -> Result[Ints, str]:
    """Ignore missing values. A column of only two distinct values has no outliers, however rare one of them is."""
    values = data.values[:, data.positions[name]]
    row_indices = np.flatnonzero(~np.isnan(values))
    present = values[row_indices]
    if len(present) == 0 or not ((present.min() < present) & (present < present.max())).any():
        return Success(row_indices[:0])
    return prepare.outlier_rows({name: present}, [name], max_z_score).map(lambda outliers: row_indices[outliers.array])
