"""Weighted statistics of columns, which ignore missing values."""

import math
from typing import NamedTuple

import numpy as np

from foldml._base.arrays import Floats, Ints, freeze_array
from foldml.prepare import _columns, _kernels
from foldml.table import Table

_CACHE_BLOCK_CELL_COUNT = 1 << 15
_MIN_BLOCK_ROW_COUNT = 128
_MAX_SCALE_EXPONENT = 1000


class Moments(NamedTuple):
    """A constant column has exactly its value as the mean. A column with only missing values has 0 for both."""

    means: Floats
    standard_deviations: Floats
    """Of the population (ddof=0), and exactly 0 for a constant column."""


def compute_means(values: Floats, weights: Floats | None) -> Floats:
    """Return each column's mean, or NaN if all of its values are missing."""
    weight_sums, value_sums, minima, maxima = _kernels.summarize_columns(values, _scale_weights(len(values), weights))
    with np.errstate(invalid="ignore", over="ignore"):
        return np.clip(value_sums / weight_sums, minima, maxima)


def compute_moments(values: Floats, weights: Floats | None) -> Moments:
    """Use the corrected two-pass algorithm, which stays accurate under a large offset.

    Each column is scaled by a power of two, so that its squares neither overflow nor underflow.
    """
    scaled_weights = _scale_weights(len(values), weights)
    weight_sums, value_sums, minima, maxima = _kernels.summarize_columns(values, scaled_weights)
    with np.errstate(invalid="ignore", over="ignore"):
        initial_means = np.where(weight_sums > 0, np.clip(value_sums / weight_sums, minima, maxima), 0.0)
        exponents = np.frexp(np.maximum(maxima, -minima))[1].clip(-_MAX_SCALE_EXPONENT, _MAX_SCALE_EXPONENT)
        scales = np.ldexp(1.0, -exponents)
        deviation_sums, squared_sums = _kernels.sum_deviations(
            values, scaled_weights, freeze_array(scales), freeze_array(initial_means * scales)
        )
        corrections = np.where(weight_sums > 0, deviation_sums / weight_sums, 0.0)
        standard_deviations = np.sqrt(np.maximum(squared_sums / weight_sums - corrections * corrections, 0.0)) / scales
    return Moments(initial_means + corrections / scales, np.where(minima < maxima, standard_deviations, 0.0))


def _scale_weights(row_count: int, weights: Floats | None) -> Floats:
    """Scale the weights to a sum below 1, so that no sum overflows. The factor is a power of two, which is exact."""
    unscaled = np.ones(row_count) if weights is None else weights
    scaled: Floats = np.ldexp(unscaled, -math.frexp(unscaled.sum())[1])
    return freeze_array(scaled)


def count_values(x: Table, column_index: int, weights: Floats | None) -> tuple[Floats, Floats]:
    """Return a column's distinct numbers or category codes in ascending order, and the total weight of each."""
    column = x.values[:, column_index]
    is_present = ~np.isnan(column)
    values, present_weights = column[is_present], None if weights is None else weights[is_present]
    if x.categories[column_index] is not None:
        totals = np.bincount(values.astype(np.intp), present_weights).astype(np.float64)
        return np.flatnonzero(totals).astype(np.float64), totals[totals > 0]
    if present_weights is None:
        distinct, counts = np.unique(values, return_counts=True)
        return distinct, counts.astype(np.float64)
    distinct, codes = np.unique(values, return_inverse=True)
    return distinct, np.bincount(codes, present_weights).astype(np.float64)


def compute_medians(x: Table, indices: Ints, weights: Floats | None) -> list[float]:
    """Return the median of each of these columns, or NaN if all of its values are missing."""
    if weights is not None:
        return [_compute_weighted_median(*count_values(x, index, weights)) for index in indices]
    sorted_columns = _sort_columns(x, indices)
    counts, columns = len(x) - np.isnan(sorted_columns).sum(axis=1), np.arange(len(indices))
    lower, upper = sorted_columns[columns, (counts - 1) // 2], sorted_columns[columns, counts // 2]
    medians: list[float] = _compute_midpoints(lower, upper).tolist()
    return medians


def _compute_weighted_median(distinct: Floats, totals: Floats) -> float:
    if len(distinct) == 0:
        return math.nan
    # Summing from both ends makes symmetric halves compare equal, regardless of rounding.
    prefix_sums, suffix_sums = np.cumsum(totals), np.cumsum(totals[::-1])[::-1]
    is_median = (prefix_sums >= np.append(suffix_sums[1:], 0)) & (suffix_sums >= np.append(0, prefix_sums[:-1]))
    medians = distinct[is_median]
    return float(_compute_midpoints(medians[:1], medians[-1:])[0])


def _compute_midpoints(lower: Floats, upper: Floats) -> Floats:
    return np.where(lower == upper, lower, lower / 2 + upper / 2)


def compute_modes(x: Table, indices: Ints, weights: Floats | None) -> list[float]:
    """Return the mode of each of these columns, or NaN if all of its values are missing. The first row breaks ties."""
    if weights is not None:
        return [_compute_weighted_mode(x, index, weights) for index in indices]
    modes: list[float] = _kernels.find_modes(x.values, freeze_array(indices), _sort_columns(x, indices)).tolist()
    return modes


def _compute_weighted_mode(x: Table, column_index: int, weights: Floats) -> float:
    distinct, totals = count_values(x, column_index, weights)
    if len(distinct) == 0:
        return math.nan
    modes, column = distinct[totals == totals.max()], x.values[:, column_index]
    return float(column[np.isin(column, modes).argmax()])


def _sort_columns(x: Table, indices: Ints) -> Floats:
    """Return a matrix with one sorted row for each of these columns. Missing values sort last."""
    transposed = np.empty((len(indices), len(x)))
    # A blocked transpose: each block of rows stays in the cache while its columns are copied.
    block_size = max(_MIN_BLOCK_ROW_COUNT, _CACHE_BLOCK_CELL_COUNT // max(1, len(x.columns)))
    selector = slice(None) if _columns.is_every_column(x, indices) else indices
    for start in range(0, len(x), block_size):
        transposed[:, start : start + block_size] = x.values[start : start + block_size].T[selector]
    transposed.sort()
    return freeze_array(transposed)
