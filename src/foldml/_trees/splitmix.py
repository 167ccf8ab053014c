"""SplitMix64 as a counter-based generator: each output depends only on the seed and on its position in the stream."""

import numpy as np

from foldml._runtime.jit import inline_subroutine

_GAMMA = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MULTIPLIER = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_MULTIPLIER = np.uint64(0x94D049BB133111EB)


@inline_subroutine
def draw_int64(seed: int, position: int) -> int:
    """Return the output at `position`, counted from 1, of the stream that starts at `seed`."""
    z = np.uint64(seed) + np.uint64(position) * _GAMMA
    z = (z ^ (z >> np.uint64(30))) * _FIRST_MULTIPLIER
    z = (z ^ (z >> np.uint64(27))) * _SECOND_MULTIPLIER
    return int(np.int64(z ^ (z >> np.uint64(31))))


@inline_subroutine
def draw_index(seed: int, position: int, bound: int) -> int:
    """Return the top 32 bits of that output, scaled to `range(bound)`."""
    return ((draw_int64(seed, position) >> 32) & 0xFFFFFFFF) * bound >> 32
