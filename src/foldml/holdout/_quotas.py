"""The number of rows of each class that a stratified holdout takes."""

import heapq
from collections.abc import Sequence

import numpy as np

from foldml._base.arrays import Ints


def compute_quotas(sizes: Ints, holdout_count: int, min_remaining: int) -> Ints:
    """Apportion `holdout_count` rows among classes of these `sizes`.

    The quotas are proportional, except that each class of two or more rows holds out at least one, and keeps
    `min_remaining` of its other rows, as far as `holdout_count` allows.

    >>> compute_quotas(np.array([60, 38, 2]), 20, 1)
    array([12,  7,  1])
    """
    quotas, remainders = np.divmod(sizes * holdout_count, sizes.sum())
    # The largest remainder method, except that a class which would keep no training row has the lowest priority.
    priority_order = np.lexsort((-remainders, quotas + 1 >= sizes, quotas == sizes))
    quotas[priority_order[: holdout_count - quotas.sum()]] += 1

    is_splittable = sizes >= 2
    minima, maxima = is_splittable.astype(np.int64), _compute_max_quotas(sizes, min_remaining)
    bounded = quotas.clip(minima, maxima)
    # A class of one row is the first to return to the training set, and the last to leave it.
    if (excess := int(bounded.sum()) - holdout_count) > 0:
        return _adjust_quotas(bounded, sizes, -excess, [bounded * is_splittable, minima, np.zeros_like(sizes)])
    return _adjust_quotas(
        bounded, sizes, -excess, [maxima * is_splittable, maxima, _compute_max_quotas(sizes, 1), sizes]
    )


def are_classes_split(sizes: Ints, quotas: Ints, min_remaining: int) -> bool:
    """Return whether `quotas` are within the bounds that `compute_quotas` aims for."""
    return bool(((quotas >= (sizes >= 2)) & (quotas <= _compute_max_quotas(sizes, min_remaining))).all())


def _compute_max_quotas(sizes: Ints, min_remaining: int) -> Ints:
    return np.maximum(sizes - min_remaining, np.minimum(sizes, 1))


def _adjust_quotas(quotas: Ints, sizes: Ints, change: int, bounds_by_stage: Sequence[Ints]) -> Ints:
    """Add `change` rows in total, one at a time in Sainte-Laguë order, exhausting each stage's bounds in turn."""
    adjusted, step = quotas.copy(), 1 if change > 0 else -1

    def build_entry(index: int) -> tuple[float, int]:
        return (step * adjusted.item(index) + 0.5) / sizes.item(index), index

    for bounds in bounds_by_stage:
        heap = sorted(map(build_entry, np.flatnonzero(step * (bounds - adjusted) > 0).tolist())) if change else []
        while change and heap:
            _, index = heapq.heappop(heap)
            adjusted[index] += step
            change -= step
            if adjusted[index] != bounds[index]:
                heapq.heappush(heap, build_entry(index))
    return adjusted
