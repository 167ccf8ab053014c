"""Arrays that start on a cache line.

A SIMD load across two lines takes about 50% longer, and a store across two lines stalls the load that follows it.
"""

import numpy as np
from numpy.typing import NDArray

from foldml._base.arrays import Floats
from foldml._runtime.jit import allocating_subroutine, subroutine

CACHE_LINE_BYTES = 64
CACHE_LINE_FLOATS = CACHE_LINE_BYTES // 8


@allocating_subroutine
def allocate_aligned[Scalar: np.int32 | np.int64 | np.float64](size: int, dtype: type[Scalar]) -> NDArray[Scalar]:
    """Return an uninitialized vector that starts on a cache line."""
    memory = np.empty(size + CACHE_LINE_BYTES // 4, dtype)  # a spare line of the smallest dtype
    start = -int(np.int64(memory.ctypes.data)) % CACHE_LINE_BYTES // memory.itemsize
    return memory[start : start + size]


@allocating_subroutine
def allocate_aligned_matrix(row_count: int, column_count: int) -> Floats:
    """Return an uninitialized C-contiguous matrix that starts on a cache line."""
    return allocate_aligned(row_count * column_count, np.float64).reshape((row_count, column_count))


@subroutine
def fill_matrix(matrix: Floats, value: float) -> None:
    for i in range(matrix.shape[0]):
        for j in range(matrix.shape[1]):
            matrix[i, j] = value
