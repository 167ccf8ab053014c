"""A factor F of the centered Gram matrix, G = FFᵀ, that is as accurate as the R of a QR factorization of the data.

`F[j]` acts as column j of a data matrix with few rows, and least squares on it equals least squares on the data.
Unlike the normal equations, that does not square the condition number.
"""

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import numpy as np

from foldml._base.arrays import Floats, Ints, freeze_array
from foldml._base.folds import reduce_while
from foldml._linalg.cholesky import factor_pivoted_cholesky
from foldml._linalg.householder import compress_rows
from foldml._runtime import parallel
from foldml.linear._kernels.residuals import compute_residuals
from foldml.linear._kernels.rows import RowSubset
from foldml.linear._moments import Center, CenteredGram, replace_zero_norms
from foldml.linear._rows import split_into_blocks, split_into_chunks

_BLOCK_VALUE_COUNT = 100_000
_MIN_PIVOT = 1e-4
"""The fraction of a column's variance that earlier pivots must leave unexplained for Cholesky to be accurate on it."""
_REFINEMENT_TOLERANCE = 1e-14
_MAX_REFINEMENT_PASSES = 2


class _Refinement(NamedTuple):
    """The nearly dependent columns: their coordinates in the pivot columns' basis, and a factor of their residuals."""

    coordinates: Floats
    residual_factor: Floats
    max_correction: float


class _ResidualSums(NamedTuple):
    """For some rows, the products of all columns with the residuals, and a factor of the residuals."""

    products: Floats
    residual_factor: Floats


def compute_gram_factor(gram: CenteredGram, get_rows: Callable[[], tuple[RowSubset, Center]]) -> Floats:
    """Factor the well-conditioned columns by pivoted Cholesky, and the residuals of the others by Householder QR.

    `get_rows` returns rows and the center about which they have `gram`. It is called only if there are such residuals.
    """
    size = len(gram.norms)
    pivots, coordinates = factor_pivoted_cholesky(freeze_array(gram.correlations), size - 1, _MIN_PIVOT)
    is_dependent = gram.norms > 0.0
    is_dependent[pivots] = False
    dependent = np.flatnonzero(is_dependent)  # includes the target, which is never a pivot
    factor = np.zeros((size, len(pivots) + max(1, len(dependent))))
    factor[:, : len(pivots)] = coordinates
    unexplained_fraction = 1.0 - float(coordinates[-1] @ coordinates[-1])
    if dependent.tolist() == [size - 1] and unexplained_fraction >= _MIN_PIVOT:
        factor[-1, -1] = unexplained_fraction**0.5
    elif len(dependent):
        refined = reduce_while(
            lambda state: state.max_correction > _REFINEMENT_TOLERANCE,
            lambda state: _refine_columns(*get_rows(), gram, pivots, dependent, coordinates[pivots], state.coordinates),
            _Refinement(coordinates[dependent], np.empty(0), np.inf),
            limit=_MAX_REFINEMENT_PASSES,
        )
        factor[dependent] = np.hstack((refined.coordinates, refined.residual_factor))
    return factor * gram.norms[:, None]


def _refine_columns(
    rows: RowSubset,
    center: Center,
    gram: CenteredGram,
    pivots: Ints,
    dependent: Ints,
    pivot_factor: Floats,
    coordinates: Floats,
) -> _Refinement:
    """Make one pass that projects the pivot columns out of the dependent ones row by row, which loses no accuracy."""
    size, divisors = len(gram.norms), replace_zero_norms(gram.norms)
    combinations = np.zeros((len(dependent), size))
    combinations[:, pivots] = -np.linalg.solve(pivot_factor.T, coordinates.T).T
    combinations[np.arange(len(dependent)), dependent] = 1.0
    combinations /= divisors
    zero_sums = _ResidualSums(np.zeros((size, len(dependent))), np.zeros((len(dependent), len(dependent))))
    max_block_rows = max(_BLOCK_VALUE_COUNT // len(dependent), 4 * size)

    def sum_block(block: RowSubset) -> _ResidualSums:
        residuals, products = compute_residuals(
            block, freeze_array(center.origin), freeze_array(center.offsets), freeze_array(combinations)
        )
        return _ResidualSums(products, residuals)

    def sum_chunk(chunk: RowSubset) -> _ResidualSums:
        return reduce(_merge_sums, map(sum_block, split_into_blocks(chunk, max_block_rows)), zero_sums)

    products, residual_factor = reduce(_merge_sums, parallel.map_parallel(sum_chunk, split_into_chunks(rows)))
    correction = np.linalg.solve(pivot_factor, (products / divisors[:, None])[pivots]).T
    return _Refinement(coordinates + correction, residual_factor, float(np.abs(correction).max(initial=0.0)))


def _merge_sums(first: _ResidualSums, second: _ResidualSums) -> _ResidualSums:
    residual_factor = compress_rows(np.hstack((first.residual_factor, second.residual_factor)))
    return _ResidualSums(first.products + second.products, residual_factor)
