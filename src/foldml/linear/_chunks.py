"""A linear fit as a map and a fold over chunks of rows."""

from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Executor
from functools import partial, reduce
from operator import length_hint

from returns.result import Failure, Result, Success

from foldml import _input, table
from foldml._base import checks
from foldml._base.messages import build_message
from foldml._base.progress import Progress
from foldml._base.results import FoldmlError, ResourceError, catch_resource_errors, expect, get_error_message
from foldml._base.text import format_value
from foldml._runtime.cpu import resolve_thread_count
from foldml._runtime.executors import map_on_executor
from foldml.linear._model import LinearModel
from foldml.linear._settings import LeastSquares, Settings, validate_settings
from foldml.linear._statistics import Statistics, merge, solve, statistics
from foldml.table import Features, Labels

type Chunk = tuple[Features, Labels[float]]


@catch_resource_errors
def fit_chunks(
    chunks: Iterable[Chunk | Result[Chunk, str]],
    settings: Settings = LeastSquares(),
    *,
    executor: Executor | None = None,
    ahead: int = 16,
    progress: Progress | None = None,
) -> Result[LinearModel, str]:
    """Fit the rows of all the `(x, t)` pairs in one pass. To weight the rows, build each `t` with `table.weighted`.

    One chunk is in memory at a time, or up to `ahead` chunks with an `executor`. The model is identical in both cases.

    >>> chunks = [({"size": [1, 2]}, [2, 4]), ({"size": [3]}, [6])]
    >>> round(fit_chunks(chunks).unwrap().coefficients[0], 9)
    2.0
    """
    if not isinstance(chunks, Iterable) or isinstance(chunks, str | Mapping) or getattr(chunks, "shape", None) == ():
        return checks.report_invalid_value("chunks", chunks, "an iterable of (x, t) pairs")
    return Result.do(
        model
        for _ in validate_settings(settings)
        for _ in resolve_thread_count(settings.threads)
        for _ in checks.validate_executor(executor)
        for _ in checks.validate_progress(progress)
        for max_pending in checks.validate_integer("ahead", ahead, 1)
        for total in _reduce_chunks(chunks, executor, max_pending, settings.threads, progress)
        for model in solve(total, settings)
    )


def _reduce_chunks(
    chunks: Iterable[Chunk | Result[Chunk, str]],
    executor: Executor | None,
    max_pending: int,
    threads: int | None,
    progress: Progress | None,
) -> Result[Statistics, str]:
    expected_count = length_hint(chunks)
    parsed = map(_parse_chunk, chunks)
    pairs = parsed if executor is None else (chunk.bind(_copy_chunk) for chunk in parsed)
    summaries = _summarize_chunks(pairs, executor, max_pending, threads)

    def merge_chunk(total: Statistics, numbered_summary: tuple[int, Result[Statistics, str]]) -> Statistics:
        number, summary = numbered_summary
        result = summary.bind(lambda chunk_statistics: merge(total, chunk_statistics))
        # A failure is raised, because only an exception stops `reduce` from reading further chunks.
        merged = expect(result.alt(lambda message: build_message(t"Chunk {number} failed. {message}")))
        if progress is not None:
            progress(number, max(number, expected_count))
        return merged

    try:
        return statistics([], []).map(lambda identity: reduce(merge_chunk, enumerate(summaries, 1), identity))
    except FoldmlError as error:
        return Failure(get_error_message(error))


def _summarize_chunks(
    chunks: Iterable[Result[Chunk, str]], executor: Executor | None, max_pending: int, threads: int | None
) -> Iterator[Result[Statistics, str]]:
    try:
        yield from map_on_executor(partial(_summarize_chunk, threads), chunks, executor, max_pending)
    except ResourceError, MemoryError:
        raise
    except Exception as error:  # the caller's iterator reads files or a database, each with its own exception types
        yield Failure(f"Iterating over chunks raised {format_value(error)}; check the data source.")


def _parse_chunk(chunk: Chunk | Result[Chunk, str]) -> Result[Chunk, str]:
    if isinstance(chunk, Result):
        return chunk.bind(_parse_chunk)
    if isinstance(chunk, tuple | list) and len(chunk) == 2:
        return Success(chunk)
    return Failure(f"The chunk is {format_value(chunk)}; expected a pair (x, t).")


def _copy_chunk(chunk: Chunk) -> Result[Chunk, str]:
    """Copy `chunk`, because the iterator may overwrite its arrays while a worker still reads them."""
    return table.of(chunk[0]).bind(lambda x: _input.parse_targets(chunk[1]).map(lambda t: (x, t)))


def _summarize_chunk(threads: int | None, chunk: Result[Chunk, str]) -> Result[Statistics, str]:
    return chunk.bind(lambda pair: statistics(*pair, threads=threads))
