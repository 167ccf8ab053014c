"""Validation of settings, which a caller without a type checker can set to any value."""

import math
from collections.abc import Hashable, Iterable
from numbers import Integral, Real

import numpy as np
from returns.result import Failure, Result, Success

from foldml._base.messages import Parameter, build_message
from foldml._base.results import OK
from foldml._base.text import format_type, format_value

# The built-in types come first, because `isinstance` is slow on an abstract base class.
_INTEGER_TYPES, _REAL_TYPES = (int, Integral), (float, int, Real)
_MAX_INT64 = 2**63 - 1


def report_invalid_value(name: str, value: object, expected: str) -> Failure[str]:
    """Return the failure for the parameter `name`.

    >>> report_invalid_value("k", 0, "a positive integer")
    <Failure: k is 0; expected a positive integer.>
    """
    return Failure(build_message(t"{Parameter(name)} is {format_value(value)}; expected {expected}."))


def validate_integer(name: str, value: object, minimum: int, maximum: int = _MAX_INT64) -> Result[int, str]:
    if isinstance(value, _INTEGER_TYPES) and not isinstance(value, bool) and minimum <= int(value) <= maximum:
        return Success(int(value))
    is_too_large = isinstance(value, int) and value > maximum
    states_maximum = maximum < _MAX_INT64 or minimum < 0 or is_too_large
    bounds = f"from {minimum:,} to {maximum:,}" if states_maximum else f"of at least {minimum:,}"
    return report_invalid_value(name, value, f"an integer {bounds}")


def validate_number(
    name: str, value: object, minimum: float = -math.inf, maximum: float = math.inf, *, strict: bool = False
) -> Result[float, str]:
    """Accept a finite number within the bounds. `strict` excludes the bounds themselves."""
    if isinstance(value, _REAL_TYPES) and not isinstance(value, bool):
        number = math.inf if isinstance(value, int) and value.bit_length() > 1023 else float(value)
        if math.isfinite(number) and (minimum < number < maximum if strict else minimum <= number <= maximum):
            return Success(number)
    relations = ("above", "below") if strict else ("of at least", "of at most")
    pairs = zip(relations, (minimum, maximum), strict=True)
    bounds = [f" {relation} {bound:g}" for relation, bound in pairs if math.isfinite(bound)]
    return report_invalid_value(name, value, f"a finite number{' and'.join(bounds)}")


def validate_boolean(name: str, value: object) -> Result[bool, str]:
    if isinstance(value, bool | np.bool_):
        return Success(bool(value))
    return report_invalid_value(name, value, "True or False")


def validate_seed(value: object) -> Result[int, str]:
    return validate_integer("seed", value, -(2**63))


def validate_type(name: str, value: object, *expected_types: type) -> Result[None, str]:
    """Accept an instance of one of `expected_types`. Types are qualified, because several modules have a `Settings`.

    >>> from foldml import forest, tree
    >>> validate_type("settings", forest.Settings(), tree.Settings)
    <Failure: settings has type forest.Settings; expected an instance of tree.Settings.>
    """
    if isinstance(value, expected_types):
        return OK
    expected = "an instance of " + " or ".join(map(format_type, expected_types))
    if isinstance(value, type):
        actual = f"is the class {format_type(value)}"
        expected += f", such as {format_type(value)}(...)" * (value in expected_types)
    elif isinstance(value, Result):
        actual = "is a Result"
        expected += ", so unwrap it with expect() or .bind()"
    elif type(value).__module__.startswith("foldml."):
        actual = f"has type {format_type(type(value))}"
    else:
        actual = f"is {format_value(value)}"
    return Failure(build_message(t"{Parameter(name)} {actual}; expected {expected}."))


def validate_progress(value: object) -> Result[None, str]:
    if value is None or callable(value):
        return OK
    return report_invalid_value("progress", value, "a function of (done, total), or None")


def validate_executor(value: object) -> Result[None, str]:
    if value is None or callable(getattr(value, "submit", None)):
        return OK
    return report_invalid_value("executor", value, "a concurrent.futures.Executor, or None")


def contains_label(label: object, classes: Iterable[object]) -> bool:
    """Return `label in classes`, without the exception that `in` raises when `label` is an array or a series."""
    return isinstance(label, Hashable) and label in set(classes)
