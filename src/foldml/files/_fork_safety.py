"""Detection of a process that was forked after Polars had started its thread pools. Polars deadlocks in it.

Importing Polars starts no pool, so the workers of a fork server that has only imported it are safe.
"""

import os
import sys
from contextlib import suppress
from pathlib import Path
from threading import Event
lazy import multiprocessing

from foldml._base.results import FoldmlError

POLARS_UNUSABLE = Event()
POLARS_UNUSABLE_MESSAGE = (
    "Polars cannot run in a process forked from one that used it; use the 'spawn' start method, or 'forkserver' with "
    "all file access under `if __name__ == '__main__':`."
)

_PROCESS_DIRECTORY = Path("/proc")
_POOL_THREAD_PREFIXES = ("polars-0", "async-executor", "tokio-r")
_FORKED_WITHOUT_EXEC_FLAG = 0x40
_PARENT_HAS_POOL = Event()


def require_polars() -> None:
    if POLARS_UNUSABLE.is_set():
        raise FoldmlError(POLARS_UNUSABLE_MESSAGE)


def _has_pool_threads(process_id: int) -> bool:
    for name_path in (_PROCESS_DIRECTORY / str(process_id) / "task").glob("*/comm"):
        with suppress(OSError):  # the thread has exited
            if name_path.read_text(errors="replace").startswith(_POOL_THREAD_PREFIXES):
                return True
    return False


def _may_have_started_polars() -> bool:
    if "polars" not in sys.modules:
        return False
    if (_PROCESS_DIRECTORY / "self" / "task").is_dir():
        return _has_pool_threads(os.getpid())
    # Without thread names, only a fork server is trusted. It runs its main loop as `python -c`.
    return not any("multiprocessing.forkserver" in argument for argument in sys.orig_argv) or (
        multiprocessing.parent_process() is not None
    )


def _record_parent_state() -> None:
    if _may_have_started_polars():
        _PARENT_HAS_POOL.set()


def _record_fork() -> None:
    if _PARENT_HAS_POOL.is_set():
        POLARS_UNUSABLE.set()


def _has_inherited_pool() -> bool:
    """Detect a fork that preceded the import of this module, and so ran neither handler."""
    if "polars" not in sys.modules:
        return False
    try:
        flags = int((_PROCESS_DIRECTORY / "self" / "stat").read_bytes().rpartition(b")")[2].split()[6])
    except OSError:
        return False
    return (
        bool(flags & _FORKED_WITHOUT_EXEC_FLAG)
        and _has_pool_threads(os.getppid())
        and not _has_pool_threads(os.getpid())
    )


# The handlers change nothing but the two flags above.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_record_parent_state, after_in_child=_record_fork)
    if _has_inherited_pool():
        POLARS_UNUSABLE.set()
