"""The design matrix, and its division into ranges of rows for the thread pool."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foldml._base.arrays import Floats, freeze_array
from foldml._linalg.allocation import CACHE_LINE_FLOATS
from foldml._runtime import parallel

_MIN_CHUNK_OPERATIONS = 6_000_000
_MULTIPLICATIONS_PER_LOAD = 6
"""The time to load one element of the design matrix from memory, in multiplications."""


def estimate_pass_cost(element_count: int, output_count: int) -> int:
    """Return the cost of computing the linear predictors from `element_count` matrix elements, in multiplications."""
    return element_count * (output_count + _MULTIPLICATIONS_PER_LOAD)


@dataclass(frozen=True)
class Design:
    """A `[term, row]` matrix and its row weights, both read-only and C-contiguous.

    The solver's constants assume that the terms are standardized and that the mean row weight is about 1.
    """

    matrix: Floats
    weights: Floats
    output_count: int

    @property
    def row_count(self) -> int:
        return len(self.weights)

    @property
    def parameter_count(self) -> int:
        return self.output_count * len(self.matrix)

    @cached_property
    def squared_row_norms(self) -> Floats:
        squared_norms: Floats = np.einsum("tr,tr->r", self.matrix, self.matrix)
        return freeze_array(squared_norms)

    @cached_property
    def _row_ranges(self) -> list[tuple[int, int]]:
        """The (start, stop) pairs of the chunks. Each starts at a multiple of the cache line size."""
        cost = estimate_pass_cost(self.matrix.size, self.output_count)
        line_count = -(-self.row_count // CACHE_LINE_FLOATS)
        line_ranges = parallel.split_range(line_count, parallel.compute_chunk_count(cost, _MIN_CHUNK_OPERATIONS))
        return [
            (CACHE_LINE_FLOATS * start, min(CACHE_LINE_FLOATS * stop, self.row_count)) for start, stop in line_ranges
        ]

    def map_row_ranges[A](self, function: Callable[[int, int], A]) -> Iterator[A]:
        """Yield `function(start, stop)` for consecutive ranges of rows, computed in parallel."""
        return parallel.map_parallel(lambda bounds: function(*bounds), self._row_ranges)
