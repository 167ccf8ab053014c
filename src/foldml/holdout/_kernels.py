"""The kernel that factorizes group keys."""

import numpy as np

from foldml._base.arrays import Ints
from foldml._runtime.jit import kernel


@kernel
def factorize_keys(keys: Ints, min_key: int, range_size: int) -> tuple[Ints, Ints]:
    """Return each row's group code, in order of first occurrence, and each group's row count.

    Every key must be in `range(min_key, min_key + range_size)`.
    """
    one_based_codes = np.zeros(range_size, np.int64)  # 0 marks a key that has not occurred yet
    codes, sizes = np.empty(len(keys), np.int64), np.zeros(range_size, np.int64)
    group_count = 0
    for row in range(len(keys)):
        offset = keys[row] - min_key
        if one_based_codes[offset] == 0:
            group_count += 1
            one_based_codes[offset] = group_count
        codes[row] = one_based_codes[offset] - 1
        sizes[codes[row]] += 1
    return codes, sizes[:group_count]
