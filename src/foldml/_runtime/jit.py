"""The decorators that compile kernels and their subroutines.

A kernel takes read-only arrays (`arrays.freeze_array`) and returns new ones. numba compiles it again for each
combination of layout, dtype and writability, so its callers convert their arguments to one combination.

The compiler omits numba's passes for inner functions, `with` and `literal_unroll`, and does not fuse array expressions.
"""

from collections.abc import Callable

from foldml._runtime.numba_internals import create_kernel, create_subroutine

_KERNEL_OPTIONS = frozendict(nogil=True, error_model="numpy", no_cfunc_wrapper=True)
_REASSOCIATION = frozendict(fastmath={"reassoc", "contract"})
# Reference counting of each array argument would cost more than the work on a small tree node.
_SUBROUTINE_OPTIONS = frozendict({**_KERNEL_OPTIONS, "no_cpython_wrapper": True, "_nrt": False})


def kernel[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Compile a function that Python calls. Its machine code is cached on disk."""
    return create_kernel(function, _KERNEL_OPTIONS)


def reassociating_kernel[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Compile a `kernel` whose float sums may be reordered for SIMD. NaN and infinity keep their meaning."""
    return create_kernel(function, {**_KERNEL_OPTIONS, **_REASSOCIATION})


def simd_kernel[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Compile a `kernel` whose hot loops use `simd`. LLVM unrolls and vectorizes nothing, in half the time."""
    return create_kernel(function, _KERNEL_OPTIONS, expand_loops=False)


def subroutine[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Compile a function that only kernels call. It may write to its scratch arguments, and may not allocate."""
    return create_subroutine(function, _SUBROUTINE_OPTIONS)


def allocating_subroutine[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Compile a `subroutine` that returns new arrays."""
    return create_subroutine(function, {**_SUBROUTINE_OPTIONS, "_nrt": True})


def reassociating_subroutine[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Compile a `subroutine` whose float sums may be reordered, for a kernel whose other sums must keep their order."""
    return create_subroutine(function, {**_SUBROUTINE_OPTIONS, **_REASSOCIATION})


def inline_subroutine[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Compile a `subroutine` that is small or hot enough to be inlined into its callers."""
    return create_subroutine(function, {**_SUBROUTINE_OPTIONS, "forceinline": True})
