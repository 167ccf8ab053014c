"""Factorization kernels. They are imported lazily, so that building a table does not import numba."""

import numpy as np
from numpy.typing import NDArray

from foldml._base.arrays import Bools, Codes, Ints
from foldml._runtime.jit import inline_subroutine, kernel

_FIBONACCI_HASH_MULTIPLIER = 0x9E3779B97F4A7C15


@kernel
def mark_used_codes(codes: Codes, code_count: int) -> Bools:
    """Return a mask over `range(code_count)` of the values that occur in `codes`."""
    is_used = np.zeros(code_count, np.bool_)
    for row in range(len(codes)):
        is_used[np.uint32(codes[row])] = True
    return is_used


@kernel
def gather_codes(lookup_table: Codes, codes: Codes) -> Codes:
    """Return `lookup_table[codes]`, without the int64 copy of `codes` that NumPy would make."""
    gathered = np.empty(len(codes), np.int32)
    for row in range(len(codes)):
        gathered[row] = lookup_table[np.uint32(codes[row])]
    return gathered


@inline_subroutine
def _hash_row(matrix: NDArray[np.uint32], row: int) -> np.uint64:
    row_hash = np.uint64(0)
    for column in range(matrix.shape[1]):
        row_hash = (row_hash + np.uint64(matrix[row, column])) * np.uint64(_FIBONACCI_HASH_MULTIPLIER)
    return row_hash


@inline_subroutine
def _is_different_row(matrix: NDArray[np.uint32], row: int, other_row: int) -> bool:
    for column in range(matrix.shape[1]):  # noqa: SIM110  # numba has no generator expressions
        if matrix[row, column] != matrix[other_row, column]:
            return True
    return False


@kernel
def factorize_rows(matrix: NDArray[np.uint32], slot_bits: int) -> tuple[Codes, Ints]:
    """Return each row's code, which equal rows share, and the index of the first row with each code.

    The hash table has `2**slot_bits` slots and uses linear probing. If its load factor would exceed 1/4, only the
    codes of the rows before that point are returned.
    """
    slots = np.full(1 << slot_bits, -1, np.int32)
    codes, first_rows, code_count = np.empty(len(matrix), np.int32), np.empty(len(slots) // 4, np.int64), 0
    for row in range(len(matrix)):
        slot = np.int64(_hash_row(matrix, row) >> np.uint64(64 - slot_bits))
        while slots[slot] >= 0 and _is_different_row(matrix, row, first_rows[slots[slot]]):
            slot = (slot + 1) & (len(slots) - 1)
        if slots[slot] < 0:
            if code_count == len(first_rows):
                return codes[:row], first_rows
            slots[slot], first_rows[code_count] = code_count, row
            code_count += 1
        codes[row] = slots[slot]
    return codes, first_rows[:code_count]
