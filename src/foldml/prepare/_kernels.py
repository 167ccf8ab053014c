"""Kernels for column statistics and category lookup. NaN marks a missing value.

Sums accumulate in row order in either memory layout, so both give the same result. A row-major matrix is read one row
at a time, which vectorizes across the columns. A column-major matrix is read in short blocks of each column in turn, so
that the CPU overlaps the dependent additions of different columns.
"""

import numpy as np

from foldml._base.arrays import Floats, Ints
from foldml._runtime.jit import inline_subroutine, kernel

type _Summary = tuple[float, float, float, float]
"""A column's sum of weights, weighted sum, minimum and maximum."""

_BLOCK_ROW_COUNT = 32


@inline_subroutine
def _accumulate_value(value: float, weight: float, summary: _Summary) -> _Summary:
    weight_sum, value_sum, minimum, maximum = summary
    return (
        weight_sum + (weight if value == value else 0.0),
        value_sum + (weight * value if value == value else 0.0),
        value if value < minimum else minimum,
        value if value > maximum else maximum,
    )


@kernel
def summarize_columns(values: Floats, weights: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Return each column's sum of weights, weighted sum, minimum and maximum."""
    row_count, column_count = values.shape
    weight_sums, value_sums = np.zeros(column_count), np.zeros(column_count)
    minima, maxima = np.full(column_count, np.inf), np.full(column_count, -np.inf)
    if values.flags.c_contiguous:
        for row in range(row_count):
            weight = weights[row]
            for column in range(column_count):
                summary = weight_sums[column], value_sums[column], minima[column], maxima[column]
                summary = _accumulate_value(values[row, column], weight, summary)
                weight_sums[column], value_sums[column], minima[column], maxima[column] = summary
    else:
        for start in range(0, row_count, _BLOCK_ROW_COUNT):
            for column in range(column_count):
                summary = weight_sums[column], value_sums[column], minima[column], maxima[column]
                for row in range(np.uint64(start), np.uint64(min(start + _BLOCK_ROW_COUNT, row_count))):
                    summary = _accumulate_value(values[row, column], weights[row], summary)
                weight_sums[column], value_sums[column], minima[column], maxima[column] = summary
    return weight_sums, value_sums, minima, maxima


@inline_subroutine
def _accumulate_deviation(deviation: float, weight: float, sums: tuple[float, float]) -> tuple[float, float]:
    term = deviation if deviation == deviation else 0.0
    return sums[0] + weight * term, sums[1] + weight * term * term


@kernel
def sum_deviations(values: Floats, weights: Floats, scales: Floats, centers: Floats) -> tuple[Floats, Floats]:
    """Return each column's weighted sums of `value * scale - center` and of its square."""
    row_count, column_count = values.shape
    deviation_sums, squared_sums = np.zeros(column_count), np.zeros(column_count)
    if values.flags.c_contiguous:
        for row in range(row_count):
            weight = weights[row]
            for column in range(column_count):
                sums = deviation_sums[column], squared_sums[column]
                deviation = values[row, column] * scales[column] - centers[column]
                deviation_sums[column], squared_sums[column] = _accumulate_deviation(deviation, weight, sums)
    else:
        for start in range(0, row_count, _BLOCK_ROW_COUNT):
            for column in range(column_count):
                sums = deviation_sums[column], squared_sums[column]
                for row in range(np.uint64(start), np.uint64(min(start + _BLOCK_ROW_COUNT, row_count))):
                    deviation = values[row, column] * scales[column] - centers[column]
                    sums = _accumulate_deviation(deviation, weights[row], sums)
                deviation_sums[column], squared_sums[column] = sums
    return deviation_sums, squared_sums


@inline_subroutine
def _find_floor_index(sorted_values: Floats, size: int, value: float) -> int:
    """Return the index of the last of `sorted_values[:size]` that is at most `value`, or 0 if there is none."""
    index = 0
    while size > 1:  # a branchless binary search, because shuffled values defeat branch prediction
        index += (size // 2) * (sorted_values[index + size // 2] <= value)
        size -= size // 2
    return index


@kernel
def encode_numbers(values: Floats, categories: Floats, unseen_code: float) -> Floats:
    """Return each value's index in the sorted, non-empty `categories`, or `unseen_code`. NaN stays NaN."""
    codes = np.empty(len(values))
    for row in range(len(values)):
        value = values[row]
        index = _find_floor_index(categories, len(categories), value)
        codes[row] = index if categories[index] == value else unseen_code if value == value else value
    return codes


@kernel
def find_modes(values: Floats, column_indices: Ints, sorted_columns: Floats) -> Floats:
    """Return the most frequent value of each of these columns. Of tied values, the one in the earliest row wins.

    Row `i` of `sorted_columns` holds the sorted values of column `column_indices[i]`.
    """
    modes = np.full(len(column_indices), np.nan)
    for output_index in range(len(column_indices)):
        sorted_values, max_run_length, run_length = sorted_columns[output_index], 1, 1
        for index in range(1, len(sorted_values)):
            run_length = run_length * (sorted_values[index] == sorted_values[index - 1]) + 1
            max_run_length = max(max_run_length, run_length)
        tied_values, tied_count = np.empty(len(sorted_values) // max_run_length), 0
        for index in range(max_run_length - 1, len(sorted_values)):
            if sorted_values[index] == sorted_values[index - max_run_length + 1]:
                tied_values[tied_count], tied_count = sorted_values[index], tied_count + 1
        for row in range(len(values) if tied_count else 0):
            value = values[row, column_indices[output_index]]
            if tied_values[_find_floor_index(tied_values, tied_count, value)] == value:
                modes[output_index] = value
                break
    return modes
