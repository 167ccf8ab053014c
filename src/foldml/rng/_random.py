"""The generator's state, and the functions that draw from it."""

from collections.abc import Sequence
from dataclasses import dataclass

from returns.result import Result

from foldml import _input, limits
from foldml._base import checks
from foldml._base.arrays import Ints
from foldml._base.results import catch_resource_errors
from foldml.rng import _kernels


@dataclass(frozen=True, slots=True)
class Random:
    """The 48-bit state of the generator. Create one with `seeded`."""

    state: int


@catch_resource_errors
def seeded(seed: int) -> Result[Random, str]:
    """Return the state of Java's `new Random(seed)`.

    >>> seeded(0)
    <Success: Random(state=25214903917)>
    """
    return checks.validate_seed(seed).map(lambda value: Random((value ^ _kernels.MULTIPLIER) & _kernels.STATE_MASK))


@catch_resource_errors
def next_int(random: Random, bound: int) -> Result[tuple[int, Random], str]:
    """Return a uniformly distributed integer in `range(bound)`, and the next state.

    >>> seeded(0).bind(lambda random: next_int(random, 105)).unwrap()[0]
    75
    """
    return next_ints(random, bound, 1).map(lambda draw: (int(draw[0][0]), draw[1]))


@catch_resource_errors
def next_ints(random: Random, bound: int, count: int) -> Result[tuple[Ints, Random], str]:
    """Return the values of `count` consecutive calls of `next_int`, and the next state.

    >>> seeded(0).bind(lambda random: next_ints(random, 105, 3)).unwrap()[0]
    array([75, 58,  4])
    """
    return Result.do(
        _wrap_state(*_kernels.draw_integers(state, valid_bound, valid_count))
        for state in _validate_state(random)
        for valid_bound in checks.validate_integer("bound", bound, 1, _kernels.MAX_INT32)
        for valid_count in checks.validate_integer("count", count, 0, limits.ROWS)
    )


@catch_resource_errors
def permutation(random: Random, size: int) -> Result[tuple[Ints, Random], str]:
    """Return `range(size)` after a Fisher–Yates shuffle that starts at the last index, and the next state.

    >>> seeded(0).bind(lambda random: permutation(random, 5)).unwrap()[0]
    array([4, 2, 1, 3, 0])
    """
    return Result.do(
        _wrap_state(*_kernels.draw_permutation(state, valid_size))
        for state in _validate_state(random)
        for valid_size in checks.validate_integer("size", size, 0, limits.ROWS)
    )


@catch_resource_errors
def shuffle[A](random: Random, items: Sequence[A]) -> Result[tuple[tuple[A, ...], Random], str]:
    """Return `items` in the order of `permutation`, and the next state.

    >>> seeded(0).bind(lambda random: shuffle(random, ["a", "b", "c"])).unwrap()[0]
    ('c', 'b', 'a')
    """
    # The alias keeps mypy from narrowing the item type of `items`.
    if not _input.is_sequence(candidate := items) and not isinstance(candidate, str):
        return checks.report_invalid_value("items", items, "a list or tuple")
    return permutation(random, len(items)).map(
        lambda draw: (tuple(items[index] for index in draw[0].tolist()), draw[1])
    )


def _validate_state(random: Random) -> Result[int, str]:
    return checks.validate_type("random", random, Random).bind(
        lambda _: checks.validate_integer("random.state", random.state, 0, _kernels.STATE_MASK)
    )


def _wrap_state(values: Ints, state: int) -> tuple[Ints, Random]:
    return values, Random(state)
