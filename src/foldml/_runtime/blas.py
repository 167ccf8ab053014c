"""Limiting OpenBLAS to one thread during a fit.

Its threads spin while they wait for each other, so on busy CPUs a call can take a hundred times as long. Large
matrix products run on foldml's thread pool instead, in chunks that depend only on the shape.
"""

import ctypes
import os
import sys
from collections.abc import Callable
from functools import cache
from itertools import product
from threading import Lock
from typing import NamedTuple

_BLAS_MODULES = ("numpy.linalg._umath_linalg", "scipy.linalg._flapack")


class _ThreadCountAccessors(NamedTuple):
    get: Callable[[], int]
    set: Callable[[int], object]


@cache
def _find_accessors(module: str) -> _ThreadCountAccessors | None:
    """Return `None` for another BLAS. threadpoolctl is unsuitable: only the thread that set a limit can remove it."""
    library = ctypes.PyDLL(sys.modules[module].__file__)
    for prefix, suffix in product(("scipy_", ""), ("64_", "")):
        names = [f"{prefix}openblas_{verb}_num_threads{suffix}" for verb in _ThreadCountAccessors._fields]
        if hasattr(library, names[0]):
            return _ThreadCountAccessors(library[names[0]], library[names[1]])
    return None


class _SingleThreadedBlas:
    """The thread count is process-wide, so the first thread to enter lowers it and the last to exit restores it."""

    def __init__(self) -> None:
        self._lock, self._entry_count = Lock(), 0
        self._saved_counts: dict[str, tuple[_ThreadCountAccessors, int]] = {}

    def __enter__(self) -> None:
        with self._lock:
            for module in _BLAS_MODULES:  # checked on every entry, because SciPy is imported lazily
                if (
                    module not in self._saved_counts
                    and module in sys.modules
                    and (accessors := _find_accessors(module))
                ):
                    self._saved_counts[module] = accessors, accessors.get()
                    accessors.set(1)
            self._entry_count += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._entry_count -= 1
            if self._entry_count == 0:
                while self._saved_counts:  # in reverse order, because both modules may use one library
                    accessors, count = self._saved_counts.popitem()[1]
                    accessors.set(count)

    def reset_lock(self) -> None:
        """Replace a lock that another thread may have held at a fork. If a fit was running, the limit stays."""
        self._lock = Lock()


SINGLE_THREADED_BLAS = _SingleThreadedBlas()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=SINGLE_THREADED_BLAS.reset_lock)
