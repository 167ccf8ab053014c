"""Unwrapping and combining results."""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import cast

from returns.result import Failure, Result, Success

type _AnyFunction = Callable[..., object]  # type: ignore[explicit-any]  # `...` is any parameter list

OK: Result[None, str] = Success(None)


class FoldmlError(ValueError):
    """The exception that `expect` raises. Its text is the failure's message."""


class ResourceError(FoldmlError):
    """A resource that a computation needs, such as an executor or the compiler, is unavailable."""


def catch_resource_errors[F: _AnyFunction](function: F) -> F:
    """Make a public function return a `Failure` when it runs out of memory or raises `ResourceError`."""

    @wraps(function)
    def call_function(*arguments: object, **keywords: object) -> object:
        try:
            return function(*arguments, **keywords)
        except MemoryError:
            return Failure("There is not enough memory; use fewer rows or columns, or a smaller model.")
        except ResourceError as error:
            return Failure(get_error_message(error))

    return cast(F, call_function)  # it takes the same arguments, and a `Failure` is a `Result`


def get_error_message(error: FoldmlError) -> str:
    """Return the message of `error`. Unlike `str(error)`, this keeps the segments of a `Message`."""
    return error.args[0] if len(error.args) == 1 and isinstance(error.args[0], str) else str(error)


def cases[A, E](result: Result[A, E]) -> Success[A] | Failure[E]:
    """Return `result` unchanged, typed so that mypy checks a `match` on it for exhaustiveness.

    >>> match cases(Success(1)):
    ...     case Success(value): print(value + 1)
    ...     case Failure(message): print(message)
    2
    """
    assert isinstance(result, Success | Failure)
    return result


def expect[A](result: Result[A, str]) -> A:
    """Return the value of a success, or raise the message of a failure as `FoldmlError`. Meant for scripts.

    >>> expect(Success(1))
    1
    """
    if type(result) is Failure:
        raise FoldmlError(result.failure())
    return result.unwrap()


def collect_results[A](results: Iterable[Result[A, str]]) -> Result[tuple[A, ...], str]:
    """Return every value, or the first failure. Nothing after a failure is evaluated."""
    values = []
    for result in results:
        if type(result) is Failure:  # `Failure` is final, and `isinstance` is slow on its abstract base classes
            return result
        values.append(result.unwrap())
    return Success(tuple(values))


def require(condition: bool, message: str) -> Result[None, str]:
    """Fail with `message` unless `condition` holds."""
    return OK if condition else Failure(message)
