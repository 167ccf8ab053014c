"""The multinomial loss and its gradient, in one pass over the design matrix."""

import math

import numpy as np

from foldml._base.arrays import Codes, Floats
from foldml._linalg.allocation import allocate_aligned_matrix, fill_matrix
from foldml._linalg.products import add_dot_products
from foldml._optimize._kernels.linear_predictor import BLOCK_SIZE, add_linear_predictors
from foldml._runtime.jit import inline_subroutine, kernel, reassociating_subroutine, subroutine
from foldml.logistic._kernels.softmax import write_softmax

_ATANH_COEFFICIENTS = tuple(1 / odd for odd in range(19, 0, -2))
_SQRT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))


@inline_subroutine
def _compute_log1p(x: float) -> float:
    """Return log(1 + x) for x ≥ 0, from the series of 2·atanh. Unlike the C library's, it vectorizes."""
    bits = np.float64(1.0 + x).view(np.int64)
    # 1 + x = 2^exponent · (1 + fraction), with 1 + fraction between √½ and √2.
    exponent = (bits - _SQRT_HALF_BITS) >> 52
    fraction = x if exponent == 0 else np.int64(bits - (exponent << 52)).view(np.float64) - 1.0
    s = fraction / (2.0 + fraction)
    polynomial = 0.0
    for coefficient in _ATANH_COEFFICIENTS:
        polynomial = polynomial * (s * s) + coefficient
    return float(exponent * math.log(2) + 2.0 * s * polynomial)


@subroutine
def _write_residuals(
    scores: Floats,
    probabilities: Floats,
    start: int,
    codes: Codes,
    weights: Floats,
    deficits: Floats,
    complements: Floats,
) -> None:
    """Replace `scores` with weight · (p − one-hot), and subtract the actual class's score from `deficits`.

    `complements` receives 1 − p of the actual class. It is summed over the other classes, so that it stays accurate
    when p is close to 1.
    """
    size = len(codes)
    for i in range(size):
        complements[i] = 0.0
    for k in range(len(scores)):
        block = probabilities[k, start : start + size]
        for i in range(size):
            complements[i] += 0.0 if codes[i] == k else block[i]
    for k in range(len(scores)):
        block = probabilities[k, start : start + size]
        for i in range(size):
            is_actual = codes[i] == k
            deficits[i] -= scores[k, i] if is_actual else 0.0
            scores[k, i] = weights[i] * (-complements[i] if is_actual else block[i])


@reassociating_subroutine
def _sum_losses(weights: Floats, deficits: Floats, complements: Floats, normalizers: Floats) -> float:
    """Return Σ weight · −log p, where −log p = deficit + log(normalizer)."""
    loss = 0.0
    for i in range(len(weights)):
        # With a deficit of 0, normalizer − 1 equals complement · normalizer, which has no cancellation.
        excess = complements[i] * normalizers[i] if deficits[i] == 0 else normalizers[i] - 1.0
        loss += weights[i] * (deficits[i] + _compute_log1p(excess))
    return loss


@kernel
def compute_loss_and_gradient(
    design: Floats, codes: Codes, weights: Floats, parameters: Floats, start: int, stop: int
) -> tuple[float, Floats, Floats]:
    """Return Σ weight · −log p over the rows in `range(start, stop)`, its gradient, and the rows' probabilities."""
    class_count, row_count = len(parameters), stop - start
    loss, gradient, probabilities = 0.0, np.empty(parameters.shape), allocate_aligned_matrix(class_count, row_count)
    scores = allocate_aligned_matrix(class_count, min(row_count, BLOCK_SIZE))
    scratch = allocate_aligned_matrix(3, BLOCK_SIZE)
    # A row's deficit is its highest score, which `write_softmax` stores, minus the score of its actual class.
    deficits, normalizers, complements = scratch[0], scratch[1], scratch[2]
    fill_matrix(gradient, 0.0)
    for block_start in range(start, stop, BLOCK_SIZE):
        size, offset = min(BLOCK_SIZE, stop - block_start), block_start - start
        block_codes, block_weights = codes[block_start : block_start + size], weights[block_start : block_start + size]
        fill_matrix(scores, 0.0)
        add_linear_predictors(scores, parameters, design, block_start, size)
        write_softmax(probabilities, offset, scores, size, deficits, normalizers)
        _write_residuals(scores, probabilities, offset, block_codes, block_weights, deficits, complements)
        loss += _sum_losses(block_weights, deficits, complements, normalizers)
        add_dot_products(gradient, scores, design, block_start, size)
    return loss, gradient, probabilities
