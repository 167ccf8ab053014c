"""Filling the kernel cache with every listed signature, on all CPUs. A wheel build runs this module as a script."""

import gc
import signal
import sys
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed
from pkgutil import resolve_name

from returns.result import Failure, Result, Success

from foldml._base.progress import Progress
from foldml._base.text import format_values
from foldml._runtime import kernel_cache
from foldml._runtime.compile_notice import COMPILE_NOTICE
from foldml._runtime.cpu import get_cpu_count
from foldml._runtime.numba_internals import JIT_DISABLED_MESSAGE, compile_kernel, is_cached, is_jit_disabled
from foldml._runtime.signatures import parse_signature, read_signatures


def compile_all_kernels(progress: Progress | None = None) -> Result[int, str]:
    """Compile each listed signature that the cache lacks, and return their number."""
    if is_jit_disabled():
        return Failure(JIT_DISABLED_MESSAGE)
    # The longest lines belong to the kernels with the most arguments, which take the longest. They start first.
    pending = sorted(filter(_is_missing, read_signatures()), key=len, reverse=True)
    if not pending:
        return Success(0)
    if not kernel_cache.has_writable_directory():
        directories = format_values(list(map(str, kernel_cache.list_cache_directories())))
        return Failure(f"No cache directory is writable ({directories}); set NUMBA_CACHE_DIR to a writable directory.")
    try:
        _compile_in_processes(pending, progress)
    except BrokenExecutor:
        return Failure("A compiler process was killed; free some memory, or set PYTHON_CPU_COUNT=1, and try again.")
    if any(map(_is_missing, pending)):
        return Failure("Some compiled kernels could not be stored; free some disk space, or set NUMBA_CACHE_DIR.")
    return Success(len(pending))


def _is_missing(signature: str) -> bool:
    kernel_name, argument_types = parse_signature(signature)
    return not is_cached(resolve_name(kernel_name), argument_types)


def _compile_in_processes(signatures: list[str], progress: Progress | None) -> None:
    # Processes, because numba's compiler holds a global lock.
    pool = ProcessPoolExecutor(min(get_cpu_count(), len(signatures)), initializer=_initialize_worker)
    try:
        futures = [pool.submit(_compile_signature, signature) for signature in signatures]
        for done_count, future in enumerate(as_completed(futures), 1):
            future.result()
            if progress is not None:
                progress(done_count, len(futures))
    except BaseException:
        pool.terminate_workers()
        raise
    pool.shutdown()


def _initialize_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C, and terminates its workers
    gc.set_threshold(1_000_000)  # the compiler allocates millions of objects, and the process is short-lived
    COMPILE_NOTICE.disable()


def _compile_signature(signature: str) -> None:
    kernel_name, argument_types = parse_signature(signature)
    compile_kernel(resolve_name(kernel_name), argument_types)


if __name__ == "__main__":
    sys.exit(compile_all_kernels().swap().value_or(None))
