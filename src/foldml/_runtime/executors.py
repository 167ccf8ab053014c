"""Mapping a pure function over the caller's `concurrent.futures.Executor`."""

import traceback
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager, suppress
lazy from asyncio import CancelledError

from foldml._base.results import ResourceError
from foldml._base.text import format_printable, format_type
from foldml._runtime.dask_transfer import scatter_if_large

type _Outcome[B] = tuple[B] | Exception


def map_on_executor[A, B](
    function: Callable[[A], B], items: Iterable[A], executor: Executor | None, max_pending: int = 64
) -> Iterator[B]:
    """Yield the results in order, with at most `max_pending` items submitted and not yet yielded.

    An exception from `function` propagates, as it would without an executor. An error of the executor itself, such as
    a lost worker or an argument that cannot be pickled, is raised as `ResourceError`.

    Data that all tasks need belongs in `function`, which a Dask cluster receives only once if it is large.
    """
    if executor is None:
        yield from map(function, items)
        return
    pending: deque[Future[_Outcome[B]]] = deque()
    with _translate_executor_errors():
        shared_function = scatter_if_large(function, executor, is_shared=True)
    try:
        for item in items:
            with _translate_executor_errors():
                argument = scatter_if_large(item, executor, is_shared=False)
                pending.append(executor.submit(_run_task, shared_function, argument))
            if len(pending) >= max_pending:
                yield _get_result(pending.popleft())
        while pending:
            yield _get_result(pending.popleft())
    finally:
        for future in pending:
            with suppress(Exception):  # a closed Dask client cannot cancel, and the first error is the one to report
                future.cancel()


def _run_task[A, B](function: Callable[[A], B], item: A) -> _Outcome[B]:
    """Return an exception instead of raising it, which distinguishes it from the executor's own errors."""
    try:
        return (function(item),)
    except Exception as error:
        error.add_note(f"Raised in the executor:\n{traceback.format_exc()}")  # pickling drops the traceback
        return error


def _get_result[B](future: Future[_Outcome[B]]) -> B:
    with _translate_executor_errors():
        outcome = future.result()
    if isinstance(outcome, Exception):
        raise outcome
    return outcome[0]


@contextmanager
def _translate_executor_errors() -> Iterator[None]:
    try:
        yield
    except (Exception, CancelledError) as error:
        raise ResourceError(
            f"The executor failed with {format_type(type(error))}: {format_printable(error)[:300]}; expected a running "
            "executor that can pickle the data and the classifier. Pass executor=None to run in this process."
        ) from error
