"""Householder reflectors I − vvᵀ, and the QR factorization that is built from them."""

import math

import numpy as np

from foldml._base.arrays import Floats, freeze_array
from foldml._linalg.vectors import add_scaled, compute_dot, compute_norm, copy_vector
from foldml._runtime.jit import kernel, subroutine

_MAX_KERNEL_COLUMNS = 256
"""Up to this many columns, the unblocked kernel is faster than a call to LAPACK."""


@subroutine
def build_reflector(vector: Floats) -> float:
    """Replace `vector` with the v for which I − vvᵀ maps it to β e₁, and return β."""
    signed_norm = math.copysign(compute_norm(vector), vector[0])
    if signed_norm != 0.0:
        scale = 1.0 / (signed_norm * math.sqrt(1.0 + vector[0] / signed_norm))
        vector[0] += signed_norm
        for i in range(len(vector)):
            vector[i] *= scale
    return -signed_norm


@subroutine
def apply_reflector(reflector: Floats, vector: Floats) -> None:
    """Replace `vector` with (I − vvᵀ) `vector`, where v is `reflector`."""
    add_scaled(vector, -compute_dot(reflector, vector), reflector)


@kernel
def _factor_unblocked_qr(columns: Floats) -> Floats:
    column_count = len(columns)
    reflected, factor = columns.copy(), np.zeros((column_count, column_count))
    for j in range(column_count):
        reflector = reflected[j, j:]
        copy_vector(factor[j], reflected[j, :j])
        factor[j, j] = build_reflector(reflector)
        for k in range(j + 1, column_count):
            apply_reflector(reflector, reflected[k, j:])
    return factor


def compress_rows(columns: Floats) -> Floats:
    """Return columns that have the Gram matrix of `columns` and no more rows than columns.

    They are the columns of R in the QR factorization, or `columns` itself if it has so few rows already.
    """
    if columns.shape[1] <= len(columns):
        return columns
    if len(columns) <= _MAX_KERNEL_COLUMNS:
        return _factor_unblocked_qr(freeze_array(np.ascontiguousarray(columns)))
    return np.asarray(np.linalg.qr(columns.T, mode="r")).T
