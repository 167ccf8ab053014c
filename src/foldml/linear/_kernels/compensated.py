"""The least-squares gradient in compensated arithmetic: each sum and product carries its rounding error."""

import numpy as np

from foldml._base.arrays import Floats
from foldml._runtime.jit import inline_subroutine, kernel
from foldml.linear._kernels.rows import RowSubset


@inline_subroutine
def _add_exactly(a: float, b: float) -> tuple[float, float]:
    """Return the rounded sum and its rounding error (Knuth's TwoSum)."""
    total = a + b
    rounded_b = total - a
    return total, (a - (total - rounded_b)) + (b - rounded_b)


@inline_subroutine
def _split_significand(value: float) -> tuple[float, float]:
    """Return the high and low halves of `value`, whose products are exact (Veltkamp's splitting)."""
    scaled = value * (2.0**27 + 1.0)
    high = scaled - (scaled - value)
    return high, value - high


@inline_subroutine
def _add_product(total: float, error: float, a: float, a_error: float, b: float) -> tuple[float, float]:
    """Return `(total + error) + (a + a_error) * b` as a sum and its error."""
    (a_high, a_low), (b_high, b_low), product = _split_significand(a), _split_significand(b), a * b
    product_error = a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low
    total, sum_error = _add_exactly(total, product)
    return total, error + (sum_error + product_error + a_error * b)


@kernel
def compute_compensated_gradient(rows: RowSubset, origin: Floats, offsets: Floats, coefficients: Floats) -> Floats:
    """Return XᵀW(t − Xw) for the centered columns: the negative gradient, which is 0 at the least-squares solution."""
    feature_count, intercept = len(coefficients), offsets[-1]
    row_stride, column_stride = (feature_count, 1) if rows.is_row_major else (1, len(rows.targets))
    for j in range(feature_count):
        intercept -= offsets[j] * coefficients[j]
    # The last entry belongs to the intercept's column of ones.
    values, value_errors = np.ones(feature_count + 1), np.zeros(feature_count + 1)
    sums, errors = np.zeros(feature_count + 1), np.zeros(feature_count + 1)
    for row in rows.indices:
        residual, error = _add_exactly(rows.targets[row], -origin[feature_count])
        residual, error = _add_product(residual, error, 1.0, 0.0, -intercept)
        for j in range(feature_count):
            values[j], value_errors[j] = _add_exactly(rows.values[row * row_stride + j * column_stride], -origin[j])
            residual, error = _add_product(residual, error, values[j], value_errors[j], -coefficients[j])
        weighted_residual = rows.weights[row] * (residual + error)
        for j in range(feature_count + 1):
            sums[j], errors[j] = _add_product(sums[j], errors[j], values[j], value_errors[j], weighted_residual)
    for j in range(feature_count):
        sums[j] = (sums[j] + errors[j]) - offsets[j] * (sums[feature_count] + errors[feature_count])
    return sums[:feature_count]
