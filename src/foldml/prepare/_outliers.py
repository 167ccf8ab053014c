"""The z-score filter. It removes rows, so it is not a step."""

import math
from collections.abc import Sequence

import numpy as np
from returns.result import Failure, Result, Success

from foldml import _input
from foldml._base import checks
from foldml._base.arrays import Bools
from foldml._base.results import catch_resource_errors
from foldml._base.text import format_value
from foldml.prepare import _columns
from foldml.prepare._statistics import compute_moments
from foldml.table import Column, Features, Table


def _compute_outlier_mask(x: Table, columns: Sequence[str], threshold: float) -> Result[Bools, str]:
    return Result.do(
        mask
        for max_z_score in checks.validate_number("threshold", threshold, 0, strict=True)
        for indices in _columns.find_numeric_columns(x, columns)
        for mask in _compare_z_scores(x.pick(indices.tolist()), max_z_score)
    )


def _compare_z_scores(x: Table, max_z_score: float) -> Result[Bools, str]:
    """Return, for each row, whether its absolute z-score exceeds `max_z_score` in any column."""
    if (row_count := len(x)) < 2:
        return Failure(f"The row count is {row_count}; expected at least two rows to compute a standard deviation.")
    if not x.all_finite:
        row, index = np.argwhere(np.isnan(x.values))[0]
        return Failure(
            f"Column {format_value(x.columns[index])}, row {row}: a missing value has no z-score; "
            "remove the row or impute the value first."
        )
    means, population_deviations = compute_moments(x.values, None)
    with np.errstate(over="ignore", invalid="ignore"):  # a constant column yields NaN, which exceeds no threshold
        z_scores = np.abs(x.values - means) / (population_deviations * math.sqrt(row_count / (row_count - 1)))
    return Success(np.asarray((z_scores > max_z_score).any(axis=1)))


@catch_resource_errors
def outlier_rows(x: Features, columns: Sequence[str], threshold: float = 3.0) -> Result[Column[int], str]:
    """Return the indices of the rows where |z| exceeds `threshold` in any of `columns`.

    The z-score uses the sample standard deviation (ddof=1).

    >>> outlier_rows({"v": [1] * 19 + [1000]}, ["v"])
    <Success: Column([19])>
    """
    return Result.do(
        Column(np.flatnonzero(is_outlier))
        for features in _input.borrow_table(x)
        for is_outlier in _compute_outlier_mask(features, columns, threshold)
    )


@catch_resource_errors
def without_outliers(x: Features, columns: Sequence[str], threshold: float = 3.0) -> Result[Table, str]:
    """Return `x` without its `outlier_rows`. Call it while the target is still a column, so that rows stay aligned.

    >>> without_outliers({"v": [1] * 19 + [1000]}, ["v"]).map(len)
    <Success: 19>
    """
    return Result.do(
        features.take(np.flatnonzero(~is_outlier))
        for features in _input.borrow_table(x)
        for is_outlier in _compute_outlier_mask(features, columns, threshold)
    )
