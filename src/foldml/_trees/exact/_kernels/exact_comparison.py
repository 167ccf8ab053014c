"""The comparison of two splits in wide integers, for gains that floating point cannot distinguish."""

from typing import NamedTuple

from foldml._base.arrays import Ints
from foldml._runtime.jit import subroutine
from foldml._runtime.pointers import load_scalar
from foldml._runtime.wide_integers import to_int128, to_int320


class Purity(NamedTuple):
    """The terms of Σ l² / w + Σ r² / v, for children with class weights l and r and total weights w and v.

    Among the splits of one node, the gain increases with this purity. No weight exceeds 2**60.
    """

    left_squares: int
    right_squares: int
    left_weight: int
    right_weight: int


@subroutine
def _cross_multiply(purity: Purity, other: Purity) -> int:
    """Return the numerator of `purity` times the denominator of `other`."""
    left_term = to_int320(purity.left_squares) * to_int320(purity.right_weight)
    right_term = to_int320(purity.right_squares) * to_int320(purity.left_weight)
    return (left_term + right_term) * (to_int320(other.left_weight) * to_int320(other.right_weight))


@subroutine
def compare_purities(first: Purity, second: Purity) -> int:
    """Return the sign of `first` minus `second`."""
    difference = _cross_multiply(first, second) - _cross_multiply(second, first)
    return (difference > 0) - (difference < 0)


@subroutine
def _compute_purity(left_sums: Ints, stride: int, class_weights: Ints, class_count: int, total: int) -> Purity:
    left_squares = right_squares = to_int128(0)
    for class_index in range(class_count):
        left = load_scalar(left_sums, class_index * stride)
        right = class_weights[class_index] - left
        left_squares, right_squares = left_squares + to_int128(left) * left, right_squares + to_int128(right) * right
    left_weight = left_sums[class_count * stride]
    return Purity(left_squares, right_squares, left_weight, total - left_weight)


@subroutine
def compare_splits(first: Ints, stride: int, second: Ints, class_weights: Ints, class_count: int, total: int) -> int:
    """Return the sign of the purity of split `first` minus the purity of split `second`.

    Each split is given by the class weights of its left child, followed by their sum; `first` has the given `stride`.
    """
    is_same = is_mirrored = True
    for class_index in range(class_count):
        left = load_scalar(first, class_index * stride)
        is_same &= left == second[class_index]
        is_mirrored &= left == class_weights[class_index] - second[class_index]
    if is_same or is_mirrored:
        return 0
    return compare_purities(
        _compute_purity(first, stride, class_weights, class_count, total),
        _compute_purity(second, 1, class_weights, class_count, total),
    )
