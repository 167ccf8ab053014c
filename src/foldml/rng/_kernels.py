"""The linear congruential generator of `java.util.Random`."""

import numpy as np

from foldml._base.arrays import Ints
from foldml._runtime.jit import inline_subroutine, kernel

MULTIPLIER = 0x5DEECE66D
STATE_MASK = (1 << 48) - 1
MAX_INT32 = (1 << 31) - 1
_INCREMENT = 0xB


@inline_subroutine
def _draw_integer(state: int, bound: int) -> tuple[int, int]:
    while True:
        # The arithmetic is unsigned, because the product must wrap around.
        product = np.uint64(state) * np.uint64(MULTIPLIER)
        state = int(np.int64((product + np.uint64(_INCREMENT)) & np.uint64(STATE_MASK)))
        bits = state >> 17
        if bound & (bound - 1) == 0:
            return (bound * bits) >> 31, state
        value = int(np.int64(np.uint32(bits) % np.uint32(bound)))
        # Rejecting the last, incomplete range of `bound` values avoids modulo bias.
        if bits - value + bound - 1 <= MAX_INT32:
            return value, state


@kernel
def draw_integers(state: int, bound: int, count: int) -> tuple[Ints, int]:
    values = np.empty(count, np.int64)
    for i in range(count):
        values[i], state = _draw_integer(state, bound)
    return values, state


@kernel
def draw_permutation(state: int, size: int) -> tuple[Ints, int]:
    order = np.empty(size, np.int64)
    for i in range(size):
        order[i] = i
    for i in range(size - 1, 0, -1):
        j, state = _draw_integer(state, i + 1)
        order[i], order[j] = order[j], order[i]
    return order, state
