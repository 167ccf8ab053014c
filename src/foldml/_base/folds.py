"""Folds that can stop early."""

from collections.abc import Callable
from functools import reduce

from returns.maybe import Maybe, Nothing


def reduce_while[State](
    should_continue: Callable[[State], bool], step: Callable[[State], State], initial: State, limit: int
) -> State:
    """Fold `step` over at most `limit` iterations, while `should_continue` holds for the state.

    `reduce` cannot stop early, so it runs over blocks of iterations that double in length. The iterations that do
    nothing therefore number at most about as many as those that do work.

    >>> reduce_while(lambda n: n < 100, lambda n: 2 * n, 1, limit=10**18)
    128
    """

    def run_iteration(state: State, _: int) -> State:
        return step(state) if should_continue(state) else state

    return _reduce_blocks(should_continue, run_iteration, initial, 0, limit)


def reduce_until_nothing[State](step: Callable[[State], Maybe[State]], initial: State, limit: int) -> State:
    """Fold `step` over at most `limit` iterations, and return the last state before it returns `Nothing`.

    >>> from returns.maybe import Some
    >>> reduce_until_nothing(lambda n: Some(2 * n) if n < 100 else Nothing, 1, limit=10**18)
    128
    """

    def advance(progress: tuple[State, bool]) -> tuple[State, bool]:
        next_state = step(progress[0])
        return (progress[0], False) if next_state is Nothing else (next_state.unwrap(), True)

    return reduce_while(lambda progress: progress[1], advance, (initial, True), limit)[0]


def _reduce_blocks[State](
    should_continue: Callable[[State], bool],
    run_iteration: Callable[[State, int], State],
    state: State,
    start: int,
    limit: int,
) -> State:
    # Not a closure: a recursive closure is a reference cycle, which would keep the step's data alive after the fold.
    if start >= limit or not should_continue(state):
        return state
    stop = min(2 * start + 8, limit)
    return _reduce_blocks(should_continue, run_iteration, reduce(run_iteration, range(start, stop), state), stop, limit)
