"""Kernels that count classification outcomes and sum regression errors."""

import numpy as np

from foldml._base.arrays import AnyArray, Codes, Floats
from foldml._runtime.jit import kernel, reassociating_subroutine

_BLOCK_SIZE = 512
"""The number of rows in a partial sum. Blocks reduce the rounding error and keep the differences in the cache."""


@kernel
def count_outcomes(actual: Codes, predicted: Codes, weights: Floats, class_count: int) -> Floats:
    """Return the weighted false negatives, true positives and predictions of each class, as three rows.

    If `weights` is empty, every weight is 1.
    """
    counts = np.zeros((3, class_count))
    for row in range(len(actual)):
        weight = weights[row] if len(weights) else 1.0
        counts[np.uint64(actual[row] == predicted[row]), np.uint64(actual[row])] += weight
        counts[2, np.uint64(predicted[row])] += weight
    return counts


@reassociating_subroutine
def _sum_block(differences: Floats, weights: Floats, size: int) -> tuple[float, float, float]:
    signed = absolute = squared = 0.0
    for i in range(size):
        weighted = weights[i] * differences[i]
        signed += weighted
        absolute += abs(weighted)
        squared += weighted * differences[i]
    return signed, absolute, squared


@kernel
def sum_errors(actual: AnyArray, predicted: AnyArray, weights: Floats, scale: float) -> tuple[float, float, float]:
    """Return the weighted sums of `(actual - predicted) * scale`, its absolute value and its square, in float64.

    A `predicted` of length 1 is broadcast. If `weights` is empty, every weight is 1.
    """
    errors, ones = np.empty(_BLOCK_SIZE), np.ones(_BLOCK_SIZE)
    signed = absolute = squared = 0.0
    for start in range(0, len(actual), _BLOCK_SIZE):
        actual_block, predicted_block = actual[start : start + _BLOCK_SIZE], predicted[start : start + _BLOCK_SIZE]
        size = len(actual_block)
        if len(predicted) == 1:
            for i in range(size):
                errors[i] = (np.float64(actual_block[i]) - np.float64(predicted[0])) * scale
        else:
            for i in range(size):
                errors[i] = (np.float64(actual_block[i]) - np.float64(predicted_block[i])) * scale
        sums = _sum_block(errors, weights[start:], size) if len(weights) else _sum_block(errors, ones, size)
        signed, absolute, squared = signed + sums[0], absolute + sums[1], squared + sums[2]
    return signed, absolute, squared
