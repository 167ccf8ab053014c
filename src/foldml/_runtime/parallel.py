"""The thread pool, which runs kernels that release the GIL.

A pool lives for one call, so a forked process inherits no dead threads. numba's own pool is not safe to fork.
"""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar, copy_context
from queue import SimpleQueue

from foldml._runtime import cpu

_MAX_CHUNK_COUNT = 16
_CURRENT_POOL: ContextVar[ThreadPool | None] = ContextVar("thread_pool", default=None)


class ThreadPool:
    """Worker threads that start on first use. `thread_count` includes the calling thread, which also runs tasks.

    Inside a `with` block, every `map_parallel` call reuses the pool. A fit of many short passes needs that, because
    starting a thread costs more than a pass of one millisecond gains from it.
    """

    def __init__(self, thread_count: int | None = None) -> None:
        self._thread_count = thread_count
        self._executor: ThreadPoolExecutor | None = None

    def __enter__(self) -> None:
        self._token = _CURRENT_POOL.set(self)

    def __exit__(self, *_: object) -> None:
        _CURRENT_POOL.reset(self._token)
        self.shut_down()

    def submit_task(self, task: Callable[[], object], max_workers: int) -> None:
        """Submit `task` to at most `max_workers` threads, in the caller's context (such as its `np.errstate`)."""
        worker_count = (self._thread_count or cpu.get_cpu_count()) - 1
        # No thread can start at the system's limit, or after the main thread has ended; the caller then works alone.
        with suppress(RuntimeError):
            for _ in range(min(worker_count, max_workers)):
                self._executor = self._executor or ThreadPoolExecutor(worker_count)
                self._executor.submit(copy_context().run, task)

    def shut_down(self) -> None:
        """Stop the workers without waiting, so that Ctrl-C is prompt. Running tasks finish and are discarded."""
        if self._executor is not None:
            self._executor.shutdown(wait=False, cancel_futures=True)


def map_parallel[A, B](function: Callable[[A], B], items: Sequence[A], thread_count: int | None = None) -> Iterator[B]:
    """Yield `function(item)` for each item, in order.

    Without `thread_count`, this uses the enclosing `ThreadPool`, or else every CPU. The calling thread also takes
    items, so nested calls never wait for a free worker.

    >>> list(map_parallel(abs, [-1, -2, 3]))
    [1, 2, 3]
    """
    if len(items) <= 1 or thread_count == 1:
        return map(function, items)
    return _map_in_order(function, items, thread_count)


def map_row_ranges[B](function: Callable[[int, int], B], row_count: int, chunk_count: int) -> list[B]:
    """Call `function(start, stop)` in parallel on `chunk_count` consecutive ranges of rows."""
    if chunk_count == 1:
        return [function(0, row_count)]
    return list(map_parallel(lambda bounds: function(*bounds), split_range(row_count, chunk_count)))


def compute_chunk_count(operation_count: int, min_chunk_operations: int) -> int:
    """Return the number of chunks for a job. It is independent of the CPU count, so float sums are reproducible."""
    return max(1, min(_MAX_CHUNK_COUNT, 2 * math.isqrt(operation_count // min_chunk_operations)))


def split_range(size: int, chunk_count: int) -> list[tuple[int, int]]:
    """Split `range(size)` into at most `chunk_count` non-empty (start, stop) pairs of nearly equal length."""
    count = max(1, min(chunk_count, size))
    return [(size * index // count, size * (index + 1) // count) for index in range(count)]


def _map_in_order[A, B](function: Callable[[A], B], items: Sequence[A], thread_count: int | None) -> Iterator[B]:
    # Queues instead of futures: a future takes its lock in Python code, where Ctrl-C could leave the lock held.
    outcomes = deque(SimpleQueue[tuple[B] | BaseException]() for _ in items)
    pending = deque(zip(items, outcomes, strict=True))

    def run_next_item(deferred_errors: type[BaseException]) -> bool:
        try:
            item, outcome = pending.popleft()
        except IndexError:
            return False
        try:
            outcome.put((function(item),))
        except deferred_errors as error:  # raised again on the calling thread, in the order of the items
            outcome.put(error)
        return True

    def run_worker() -> None:
        while run_next_item(BaseException):
            pass

    enclosing_pool = _CURRENT_POOL.get() if thread_count is None else None
    pool = enclosing_pool or ThreadPool(thread_count)
    try:
        pool.submit_task(run_worker, len(items) - 1)
        while outcomes:
            if outcomes[0].empty() and run_next_item(Exception):
                continue
            if isinstance(outcome := outcomes.popleft().get(), BaseException):
                raise outcome
            yield outcome[0]
    finally:
        pending.clear()
        if enclosing_pool is None:
            pool.shut_down()
