"""Gram matrices, accumulated over blocks of rows that fit in the cache. `block[j]` is column j of a block."""

import math

import numpy as np

from foldml._base.arrays import Floats
from foldml._linalg.allocation import CACHE_LINE_FLOATS, allocate_aligned_matrix, fill_matrix
from foldml._linalg.products import TILE_SIZE, add_square_tile
from foldml._runtime.jit import allocating_subroutine, kernel, subroutine

BLOCK_ROWS = 384
_PANEL_COLUMNS = 128  # this many columns of a block fit in the L2 cache


@allocating_subroutine
def allocate_block(column_count: int, row_count: int) -> Floats:
    """Return a block of zeros, with its columns padded to a multiple of `TILE_SIZE`.

    Each column starts on a cache line, and one unused line after it prevents cache-set conflicts between columns.
    """
    padded_column_count = -(-column_count // TILE_SIZE) * TILE_SIZE
    stride = (-(-row_count // CACHE_LINE_FLOATS) + 1) * CACHE_LINE_FLOATS
    block = allocate_aligned_matrix(padded_column_count, stride)
    fill_matrix(block, 0.0)
    return block


@subroutine
def add_upper_gram(products: Floats, block: Floats, row_count: int) -> None:
    """Add the Gram matrix of the first `row_count` rows of `block` to the upper triangle of `products`."""
    for panel_start in range(0, len(block), _PANEL_COLUMNS):
        panel_stop = min(panel_start + _PANEL_COLUMNS, len(block))
        for j in range(0, panel_stop, TILE_SIZE):
            for k in range(max(j, panel_start), panel_stop, TILE_SIZE):
                add_square_tile(products, block, j, block, k, row_count)


@subroutine
def add_cross_products(products: Floats, left_block: Floats, right_block: Floats, row_count: int) -> None:
    """Compute `products += left_block[:, :row_count] @ right_block[:, :row_count].T`."""
    for j in range(0, len(left_block), TILE_SIZE):
        for k in range(0, len(right_block), TILE_SIZE):
            add_square_tile(products, left_block, j, right_block, k, row_count)


@allocating_subroutine
def expand_upper_triangle(products: Floats, size: int) -> Floats:
    """Return the symmetric matrix whose upper triangle is that of `products[:size, :size]`."""
    symmetric = np.empty((size, size))
    for j in range(size):
        for k in range(size):
            symmetric[j, k] = products[min(j, k), max(j, k)]
    return symmetric


@kernel
def normalize_gram(gram: Floats) -> tuple[Floats, Floats]:
    """Return the norms and the correlations of the columns. A column of norm 0 has correlations of 0."""
    norms, scales, correlations = np.empty(len(gram)), np.empty(len(gram)), np.empty(gram.shape)
    for j in range(len(gram)):
        norms[j] = math.sqrt(gram[j, j])
        scales[j] = 1.0 / norms[j] if norms[j] else 1.0
    for j in range(len(gram)):
        for k in range(len(gram)):
            correlations[j, k] = gram[j, k] * scales[k] * scales[j]
    return norms, correlations


@kernel
def add_normalized_gram(total: Floats, correlations: Floats, norms: Floats) -> Floats:
    """Return `total` plus the Gram matrix that has these `correlations` and `norms`."""
    result = np.empty(total.shape)
    for j in range(len(total)):
        for k in range(len(total)):
            result[j, k] = total[j, k] + correlations[j, k] * norms[k] * norms[j]
    return result
