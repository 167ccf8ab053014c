"""The timing method, which is the same for every contender in every process."""

import gc
import math
import time
from collections.abc import Callable
from dataclasses import dataclass

type TimedFunction = Callable[[], object]

_SINGLE_RUN_SECONDS = 3.0
_TWO_RUN_SECONDS = 0.5
_SLOW_PEER_FACTOR = 2.0
_SLOW_PEER_SINGLE_RUN_SECONDS = 0.25
_IDLE_POLL_SECONDS = 0.01
_IDLE_TIMEOUT_SECONDS = 0.3


@dataclass(frozen=True, slots=True)
class Contender:
    """One library's implementation of a cell."""

    setup: Callable[[], TimedFunction]
    """Does the untimed preparation, such as fitting the model of a prediction cell, and returns the timed function."""
    score: Callable[[object], float | None] | None = None
    """Computes the quality of the timed function's output."""
    external: bool = False
    """Whether to run in the Python 3.14 worker. If so, `setup` and `score` must be picklable."""
    compiles: bool = False
    """Whether the first run may include JIT compilation, in which case it is never the only run."""


@dataclass(frozen=True, slots=True)
class Measurement:
    seconds: float
    score: float | None


def measure_contender(contender: Contender, budget: float, fastest_peer_seconds: float = math.inf) -> Measurement:
    """Return the minimum time over runs that repeat for about `budget` seconds. A `budget` of 0 means one run."""
    function = contender.setup()
    gc.collect()
    best_seconds, output = time_call(function)
    run_count, deadline = 1, time.perf_counter() + budget
    while budget and (
        (contender.compiles and run_count == 1)
        or is_repeat_needed(run_count, best_seconds, deadline - time.perf_counter(), fastest_peer_seconds)
    ):
        best_seconds, run_count = min(best_seconds, time_call(function)[0]), run_count + 1
    score = contender.score(output) if contender.score else None
    _wait_until_idle()
    return Measurement(best_seconds, score)


def is_repeat_needed(
    run_count: int, best_seconds: float, remaining_seconds: float, fastest_peer_seconds: float
) -> bool:
    """Return whether to run again. A peer far slower than the fastest cannot affect the ratio, so it stops early."""
    is_slow_peer = best_seconds > _SLOW_PEER_FACTOR * fastest_peer_seconds
    if best_seconds > (_SLOW_PEER_SINGLE_RUN_SECONDS if is_slow_peer else _SINGLE_RUN_SECONDS):
        return False
    min_run_count = 2 if best_seconds > _TWO_RUN_SECONDS else 3
    return run_count < min_run_count or (not is_slow_peer and best_seconds < remaining_seconds)


def time_call(function: TimedFunction) -> tuple[float, object]:
    """Return the duration of one call in seconds, and its output."""
    start = time.perf_counter()
    output = function()
    return time.perf_counter() - start, output


def _wait_until_idle() -> None:
    """Wait for BLAS, OpenMP and TBB threads to stop spinning, because they would slow down the next contender."""
    deadline = time.perf_counter() + _IDLE_TIMEOUT_SECONDS
    while time.perf_counter() < deadline:
        cpu_seconds = time.process_time()
        time.sleep(_IDLE_POLL_SECONDS)
        if time.process_time() - cpu_seconds < _IDLE_POLL_SECONDS / 10:
            return
