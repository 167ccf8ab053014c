"""The buffers of an arena, accessed through a reference."""

from typing import NamedTuple

import numpy as np
import pytest

from foldml._runtime.arena import assign_buffers, count_arena_words, reserve
from foldml._runtime.jit import kernel
from foldml._runtime.references import to_reference


class Buffers(NamedTuple):
    narrow: np.ndarray
    is_filled: bool
    size: int
    wide: np.ndarray


@kernel
def fill_buffers(size, misalignment, overrun):
    layout = Buffers(reserve(size, np.int32), size >= 0, size, reserve(size, np.int64))
    memory = np.zeros(count_arena_words(layout) + 16, np.int64)
    buffers = to_reference(assign_buffers(layout, memory[misalignment:]))
    for i in range(buffers.size + overrun if buffers.is_filled else 0):
        buffers.narrow[i], buffers.wide[i] = 1, 2
    return memory, misalignment + count_arena_words(layout)


@pytest.mark.parametrize("size", [0, 1, 8, 16, 17])
def test_buffers_are_aligned_padded_and_disjoint(size):
    for misalignment in range(8):
        memory, stop = fill_buffers(size, misalignment, 16)
        assert not memory[:misalignment].any() and not memory[stop:].any()
        for marker in 1, 2:
            indices = np.flatnonzero(memory.view(np.int32) == marker)
            assert len(indices) == size + 16
            assert (memory.ctypes.data + 4 * indices[0]) % 64 == 0
