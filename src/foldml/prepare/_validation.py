"""Validation of the fields of a fitted step, which a caller may build directly or with `dataclasses.replace`."""

import math
from collections.abc import Callable
from numbers import Real

from foldml import _input
from foldml._base import checks
from foldml._base.results import expect


def require_field(instance: object, name: str, is_valid: bool, expected: str) -> None:
    """Raise `FoldmlError` for the field `name` unless `is_valid`."""
    if not is_valid:
        expect(checks.report_invalid_value(f"{type(instance).__name__}.{name}", getattr(instance, name), expected))


def freeze_names(instance: object, *field_names: str) -> None:
    """Require that each of these fields holds distinct column names, and store it as a tuple."""
    for name in field_names:
        names = getattr(instance, name)
        if type(names) is tuple and not names:
            continue
        is_valid = _input.is_sequence(names) and all(issubclass(name_type, str) for name_type in set(map(type, names)))
        is_distinct = is_valid and len(_input.index_column_names(tuple(names))) == len(names)
        require_field(instance, name, is_distinct, "a tuple of distinct column names")
        object.__setattr__(instance, name, tuple(names))


def freeze_items(instance: object, name: str, count: int, is_valid: Callable[[object], bool], expected: str) -> None:
    """Require that the field `name` holds `count` valid items, and store it as a tuple."""
    items = getattr(instance, name)
    are_valid = _input.is_sequence(items) and len(items) == count and all(map(is_valid, items))
    require_field(instance, name, are_valid, f"a tuple that holds, for each of {count:,} columns, {expected}")
    object.__setattr__(instance, name, tuple(items))


def is_finite_number(value: object) -> bool:
    try:
        return (type(value) is float or isinstance(value, Real)) and math.isfinite(value)
    except OverflowError:  # an integer beyond the range of float64
        return False
