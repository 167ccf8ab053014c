"""The SIMD intrinsics, compared with NumPy."""

from typing import NamedTuple

import numba
import numpy as np

from foldml._runtime.pointers import to_pointers
from foldml._runtime.simd import (
    LANE_COUNT,
    arange,
    compress,
    count_true,
    find_first_true,
    gather,
    load,
    round_to_int64,
    store,
)


class Arrays(NamedTuple):
    values: np.ndarray
    out: np.ndarray


@numba.njit
def compress_positive(arrays):
    values, out = to_pointers(arrays)
    mask = load(values, 0) > 0
    store(out, 0, compress(mask, arange(0)))
    store(out, LANE_COUNT, gather(values, out, 0, 1))
    return count_true(mask), find_first_true(mask)


@numba.njit
def round_values(arrays):
    values, out = to_pointers(arrays)
    store(out, 0, round_to_int64(load(values, 0)))


def test_compress_keeps_the_lane_order_for_every_mask():
    for mask in range(1 << LANE_COUNT):
        values = ((mask >> np.arange(LANE_COUNT) & 1) * np.arange(10, 10 + LANE_COUNT)).astype(np.int32)
        out, indices = np.zeros(2 * LANE_COUNT, np.int32), values.nonzero()[0].tolist()
        assert compress_positive(Arrays(values, out)) == (len(indices), [*indices, LANE_COUNT][0])
        assert out[: len(indices)].tolist() == indices
        assert out[LANE_COUNT:][: len(indices)].tolist() == values[indices].tolist()


def test_rounding_breaks_ties_to_even():
    values, out = np.array([0.5, 1.5, 2.5, -0.5, -1.5, 0.49, 2.0**60, 2.0**51 + 0.5]), np.zeros(LANE_COUNT, np.int64)
    round_values(Arrays(values, out))
    assert out.tolist() == [round(value) for value in values.tolist()]
