"""Prediction. The order of each sum depends only on the model, not on the batch or its memory layout.

`weights` is `[class, column]`.
"""

import numpy as np

from foldml._base.arrays import Codes, Floats
from foldml._linalg.allocation import CACHE_LINE_FLOATS, allocate_aligned_matrix, fill_matrix
from foldml._linalg.products import add_dot_products
from foldml._optimize._kernels.linear_predictor import BLOCK_SIZE, add_linear_predictors
from foldml._runtime.jit import allocating_subroutine, kernel, subroutine
from foldml.logistic._kernels.softmax import write_softmax

_MIN_WIDE_COLUMNS = 128
"""From this column count on, the loops are vectorized over the columns instead of over the rows."""
_WIDE_TILE_ROWS = 16


@subroutine
def _add_narrow_scores(
    scores: Floats, x: Floats, is_row_major: bool, weights: Floats, start: int, size: int, tile: Floats
) -> None:
    for column_start in range(0, weights.shape[1], CACHE_LINE_FLOATS):
        column_stop = min(column_start + CACHE_LINE_FLOATS, weights.shape[1])
        if is_row_major:
            block = x[start : start + size, column_start:column_stop]
            for j in range(column_stop - column_start):
                for i in range(size):
                    tile[j, i] = block[i, j]
        columns = tile[: column_stop - column_start] if is_row_major else x[column_start:column_stop]
        add_linear_predictors(scores, weights[:, column_start:column_stop], columns, 0 if is_row_major else start, size)


@allocating_subroutine
def _add_wide_scores(scores: Floats, x: Floats, is_row_major: bool, weights: Floats, start: int, size: int) -> None:
    class_count, column_count = weights.shape
    tile = np.empty((0 if is_row_major else _WIDE_TILE_ROWS, column_count))
    products = np.empty((_WIDE_TILE_ROWS, class_count))
    for offset in range(0, size, _WIDE_TILE_ROWS):
        row_count = min(_WIDE_TILE_ROWS, size - offset)
        if not is_row_major:
            for j in range(column_count):
                values = x[j, start + offset :]
                for i in range(row_count):
                    tile[i, j] = values[i]
        fill_matrix(products, 0.0)
        add_dot_products(products[:row_count], x[start + offset :] if is_row_major else tile, weights, 0, column_count)
        for k in range(class_count):
            for i in range(row_count):
                scores[k, offset + i] += products[i, k]


@allocating_subroutine
def _write_scores(
    scores: Floats, tile: Floats, x: Floats, is_row_major: bool, weights: Floats, bias: Floats, start: int, size: int
) -> None:
    for k in range(len(bias)):
        for i in range(size):
            scores[k, i] = bias[k]
    if weights.shape[1] < _MIN_WIDE_COLUMNS:
        _add_narrow_scores(scores, x, is_row_major, weights, start, size, tile)
    else:
        _add_wide_scores(scores, x, is_row_major, weights, start, size)


@subroutine
def _is_block_finite(scores: Floats, size: int) -> bool:
    nonfinite_count = 0
    for k in range(len(scores)):
        for i in range(size):
            nonfinite_count += not abs(scores[k, i]) < np.inf
    return nonfinite_count == 0


@kernel
def predict_codes(
    x: Floats, is_row_major: bool, weights: Floats, bias: Floats, start: int, stop: int
) -> tuple[Codes, bool]:
    """Return each row's first class of highest score for `range(start, stop)`, and whether all scores are finite."""
    codes, is_finite = np.empty(stop - start, np.int32), True
    scores = allocate_aligned_matrix(len(bias), min(stop - start, BLOCK_SIZE))
    tile = allocate_aligned_matrix(CACHE_LINE_FLOATS, BLOCK_SIZE + CACHE_LINE_FLOATS)
    for block_start in range(start, stop, BLOCK_SIZE):
        size = min(BLOCK_SIZE, stop - block_start)
        _write_scores(scores, tile, x, is_row_major, weights, bias, block_start, size)
        is_finite &= _is_block_finite(scores, size)
        block_codes, max_scores = codes[block_start - start :], tile[0]
        for i in range(size):
            block_codes[i], max_scores[i] = 0, scores[0, i]
        for k in range(1, len(bias)):
            for i in range(size):
                is_higher = scores[k, i] > max_scores[i]
                block_codes[i], max_scores[i] = (
                    k if is_higher else block_codes[i],
                    scores[k, i] if is_higher else max_scores[i],
                )
    return codes, is_finite


@kernel
def predict_probabilities(
    x: Floats, is_row_major: bool, weights: Floats, bias: Floats, start: int, stop: int
) -> tuple[Floats, bool]:
    """Return the probabilities of the rows in `range(start, stop)`, and whether all scores are finite."""
    probabilities, is_finite = np.empty((len(bias), stop - start)), True
    scores = allocate_aligned_matrix(len(bias), min(stop - start, BLOCK_SIZE))
    tile = allocate_aligned_matrix(CACHE_LINE_FLOATS, BLOCK_SIZE + CACHE_LINE_FLOATS)
    for block_start in range(start, stop, BLOCK_SIZE):
        size = min(BLOCK_SIZE, stop - block_start)
        _write_scores(scores, tile, x, is_row_major, weights, bias, block_start, size)
        is_finite &= _is_block_finite(scores, size)
        write_softmax(probabilities, block_start - start, scores, size, tile[0], tile[1])
    return probabilities, is_finite
