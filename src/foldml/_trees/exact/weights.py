"""Row weights, converted to integers where possible, because the grower sums integer weights exactly."""

import math

import numpy as np

from foldml._base.arrays import Codes, Floats

_MAX_EXACT_TOTAL = 2**52
_MIN_RELATIVE_WEIGHT = 2.0**-200
"""Keeps products of weights from underflowing."""


def are_exact_integers(weights: Floats) -> bool:
    return bool(weights.max() * len(weights) <= _MAX_EXACT_TOTAL and (weights == np.rint(weights)).all())


def normalize_weights(weights: Floats | None) -> Floats | None:
    """Rescale `weights`, of which only the ratios matter. Multiples of the smallest weight become exact integers.

    >>> normalize_weights(np.array([0.1, 0.3]))
    array([1., 3.])
    """
    if weights is None or are_exact_integers(weights):
        return weights
    scaled = np.ldexp(weights, -math.frexp(weights.max())[1])
    scaled = np.where(weights > 0, np.maximum(scaled, _MIN_RELATIVE_WEIGHT), 0.0)
    ratios = scaled / scaled[scaled > 0].min()
    rounded = np.rint(ratios)
    return rounded if are_exact_integers(rounded) and (np.abs(ratios - rounded) <= rounded * 2.0**-51).all() else scaled


def balance_weights(labels: Codes, weights: Floats | None) -> Floats:
    """Return weights that give every class the same total. They are integers if a common multiple is small enough."""
    row_weights = np.ones(len(labels)) if weights is None else weights
    class_totals = np.bincount(labels, row_weights)
    class_totals[class_totals == 0] = 1
    multiple = math.lcm(*map(int, class_totals)) if are_exact_integers(row_weights) else math.inf
    return row_weights * ((multiple if multiple * len(labels) <= _MAX_EXACT_TOTAL else 1.0) / class_totals)[labels]
