"""The weighted means and the centered Gram matrix of rows, and their pooling over groups of rows.

Every array has one entry for each column and a last one for the target.
"""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from foldml._base.arrays import Floats, freeze_array
from foldml._linalg.gram import add_normalized_gram, normalize_gram
from foldml._linalg.vectors import compute_column_norms
from foldml._runtime import parallel
from foldml.linear._kernels.centering import accumulate_centered_gram, compute_centered_columns
from foldml.linear._kernels.rows import RowSubset, choose_origin
from foldml.linear._rows import get_feature_count, split_into_blocks, split_into_chunks

_MIN_BLAS_COLUMNS = 1_024
"""From this many columns, BLAS computes the Gram matrix as fast as the kernel."""
_BLAS_BLOCK_ROWS = 2_048


class Center(NamedTuple):
    """The weighted means, as offsets from an origin whose values occur in the data.

    A large common offset then causes no cancellation, and the offset of a constant column is exactly 0.
    """

    weight: float
    origin: Floats
    offsets: Floats

    @property
    def means(self) -> Floats:
        return self.origin + self.offsets

    def compute_intercept(self, coefficients: Floats) -> Floats:
        """Return the intercept that puts the hyperplane through the means, for each row of `coefficients`."""
        means = self.means
        intercepts: Floats = means[-1] - coefficients @ means[:-1]
        return intercepts


class CenteredColumns(NamedTuple):
    """Columns whose Gram matrix is the centered Gram matrix of some rows."""

    center: Center
    columns: Floats


class CenteredGram(NamedTuple):
    """The centered Gram matrix as norms and correlations, so that no square overflows. A constant column has zeros."""

    center: Center
    norms: Floats
    correlations: Floats


def center_rows(rows: RowSubset) -> CenteredColumns:
    origin = freeze_array(choose_origin(rows))
    columns, offsets, weight = compute_centered_columns(rows, origin)
    return CenteredColumns(Center(weight, origin, offsets), columns)


def compute_gram_from_rows(rows: RowSubset) -> CenteredGram:
    """Make one pass over `rows`. A missing value, an infinity or an overflow results in a norm that is not finite."""
    return pool_grams(list(parallel.map_parallel(_compute_chunk_gram, split_into_chunks(rows))))


def _compute_chunk_gram(rows: RowSubset) -> CenteredGram:
    if get_feature_count(rows) < _MIN_BLAS_COLUMNS:
        origin = freeze_array(choose_origin(rows))
        gram, l1_norms, offsets, weight = accumulate_centered_gram(rows, origin)
        if _is_safe_to_square(l1_norms):
            return CenteredGram(Center(weight, origin, offsets), *normalize_gram(freeze_array(gram)))
    grams = (compute_gram_from_columns(*center_rows(block)) for block in split_into_blocks(rows, _BLAS_BLOCK_ROWS))
    return reduce(lambda total, gram: pool_grams((total, gram)), grams)


def compute_gram_from_columns(center: Center, columns: Floats) -> CenteredGram:
    """Return the Gram matrix of `columns`, which are already centered."""
    norms = compute_column_norms(freeze_array(np.ascontiguousarray(columns)))
    if _is_safe_to_square(norms):
        return CenteredGram(center, *normalize_gram(freeze_array(columns @ columns.T)))
    normalized = columns / replace_zero_norms(norms)[:, None]
    return CenteredGram(center, norms, normalized @ normalized.T)


def _is_safe_to_square(norms: Floats) -> bool:
    """Return whether no square can overflow or underflow. NaN counts as safe, because scaling would not remove it."""
    values = norms.tolist()
    return not (sum(values) > 1e120 or min(filter(None, values), default=1.0) < 1e-120)


def replace_zero_norms(norms: Floats) -> Floats:
    """Return `norms` with 1 in place of 0, for use as divisors."""
    return np.where(norms == 0.0, 1.0, norms)


def _pool_centers(centers: Sequence[Center]) -> CenteredColumns:
    """Return the overall center, and one row for each group. Their Gram matrix is the between-group term."""
    origin = max(centers, key=lambda center: center.weight).origin
    group_offsets = np.array([center.origin - origin + center.offsets for center in centers])
    weights = np.array([center.weight for center in centers])
    total_weight = float(weights.sum())
    offsets = np.einsum("g,gj->j", weights / total_weight, group_offsets)
    return CenteredColumns(Center(total_weight, origin, offsets), (group_offsets - offsets).T * np.sqrt(weights))


def pool_columns(groups: Sequence[CenteredColumns]) -> CenteredColumns:
    """Return centered columns for the rows of all `groups` together."""
    center, between_groups = _pool_centers([group.center for group in groups])
    return CenteredColumns(center, np.hstack([*(group.columns for group in groups), between_groups]))


def pool_grams(groups: Sequence[CenteredGram]) -> CenteredGram:
    """Return the centered Gram matrix of the rows of all `groups` together."""
    if len(groups) == 1:
        return groups[0]
    center, between_groups = _pool_centers([group.center for group in groups])
    norm_terms = np.column_stack([between_groups, *(group.norms for group in groups)])
    norms = compute_column_norms(freeze_array(np.ascontiguousarray(norm_terms)))
    divisors = replace_zero_norms(norms)
    normalized = between_groups / divisors[:, None]

    def add_group(total: Floats, group: CenteredGram) -> Floats:
        relative_norms = freeze_array(group.norms / divisors)
        return add_normalized_gram(freeze_array(total), freeze_array(group.correlations), relative_norms)

    # Without the copy, NumPy would compute one triangle (syrk) and mirror it, which is slower for so few rows.
    return CenteredGram(center, norms, reduce(add_group, groups, normalized @ normalized.T.copy()))
