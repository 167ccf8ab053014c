"""A vectorized softmax."""

import math

import numpy as np

from foldml._base.arrays import Floats
from foldml._runtime.jit import inline_subroutine, kernel, subroutine

# ln 2 as a sum of two floats. A product of the first and an exponent is exact.
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_ROUNDING_SHIFT = 1.5 * 2.0**52 + 1023
"""Adding this to a float leaves its nearest integer, plus the exponent bias, in the low bits of the sum."""
_TAYLOR_COEFFICIENTS = tuple(1 / math.factorial(power) for power in range(14))
_UNDERFLOW_THRESHOLD = -708.0


@inline_subroutine
def _compute_exp(x: float) -> float:
    """Return e^x for x ≤ 0, with an error in the last two bits at most. Unlike the C library's, it vectorizes."""
    shifted = np.float64(x * (1 / math.log(2)) + _ROUNDING_SHIFT)
    exponent = shifted - _ROUNDING_SHIFT
    # e^x = 2^exponent · e^r, and Estrin's scheme evaluates the Taylor polynomial of e^r.
    r = x - exponent * _LN2_HIGH - exponent * _LN2_LOW
    c, r2 = _TAYLOR_COEFFICIENTS, r * r
    r4 = r2 * r2
    low = c[2] + c[3] * r + (c[4] + c[5] * r) * r2
    middle = c[6] + c[7] * r + (c[8] + c[9] * r) * r2
    high = c[10] + c[11] * r + (c[12] + c[13] * r) * r2
    polynomial = 1.0 + (r + r2 * (low + r4 * (middle + r4 * high)))
    return (
        0.0 if x < _UNDERFLOW_THRESHOLD else float(polynomial * np.int64(shifted.view(np.int64) << 52).view(np.float64))
    )


@subroutine
def write_softmax(
    probabilities: Floats, start: int, scores: Floats, size: int, max_scores: Floats, normalizers: Floats
) -> None:
    """Write the softmax of `scores[:, :size]` to `probabilities[:, start : start + size]`.

    Each row's highest score is written to `max_scores`, and its Σ exp(score − highest score) to `normalizers`.
    """
    for i in range(size):
        max_scores[i], normalizers[i] = -np.inf, 0.0
    for k in range(len(scores)):
        for i in range(size):
            max_scores[i] = scores[k, i] if scores[k, i] > max_scores[i] else max_scores[i]
    for k in range(len(scores)):
        block = probabilities[k, start : start + size]
        for i in range(size):
            block[i] = _compute_exp(scores[k, i] - max_scores[i])
            normalizers[i] += block[i]
    for k in range(len(scores)):
        block = probabilities[k, start : start + size]
        for i in range(size):
            block[i] /= normalizers[i]


@kernel
def compute_softmax(scores: Floats) -> Floats:
    row_count = scores.shape[1]
    probabilities = np.empty(scores.shape)
    write_softmax(probabilities, 0, scores, row_count, np.empty(row_count), np.empty(row_count))
    return probabilities
