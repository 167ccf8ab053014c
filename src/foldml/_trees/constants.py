"""How arrays encode nodes. Model files store the flags, so their values are fixed."""

import sys

LEAF = -1
"""The split column of a leaf."""

HAS_MISSING = 1
"""Branch flag: some training rows of the node had a missing value in the split column."""
MISSING_RIGHT = 2
"""Branch flag: those rows went to the right child."""
LARGER_RIGHT = 4
"""Branch flag: the right child has more training weight than the left child."""
FLAG_COMBINATION_COUNT = 8

PRESENCE_THRESHOLD = sys.float_info.max
"""The threshold that sends every value left, and so separates present values from missing ones."""
