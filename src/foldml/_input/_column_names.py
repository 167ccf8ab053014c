"""Default column names, and validation of the names that a caller passes."""

from collections import Counter
from collections.abc import Collection, KeysView, Sequence
from functools import lru_cache

from returns.result import Failure, Result, Success

from foldml._base.results import OK
from foldml._base.text import format_type, format_value, format_values
from foldml._input._messages import report_missing_columns, report_missing_model_columns
from foldml._input._records import get_row_cells


class SelectedNames(tuple[str, ...]):
    """Required column names that the caller typed. Any other sequence of required names is a model's columns.

    The distinction decides whether a near match corrects the required name or is the column to rename.
    """

    __slots__ = ()


@lru_cache(maxsize=16)
def get_default_names(column_count: int) -> tuple[str, ...]:
    """Return `x0`, `x1`, ..., the names of an array's columns."""
    return tuple(f"x{index}" for index in range(column_count))


def parse_column_names(names: object) -> Result[tuple[str, ...], str]:
    """Parse a list, array or index of distinct names.

    A bare `str` is rejected here because mypy accepts it as a sequence of its characters.
    """
    items = list(names) if isinstance(names, KeysView) else get_row_cells(names)
    if items is None or len(strings := tuple(item for item in items if isinstance(item, str))) != len(items):
        return Failure(f"Invalid column names {format_value(names)}; expected a list of str, such as ['age'].")
    return _require_unique_names(strings).map(lambda _: strings)


def select_column_names(
    available_names: Sequence[str], required_names: Sequence[str] | None
) -> Result[Sequence[str], str]:
    """Validate the names of a table's columns, and return those to read: `required_names`, or else all."""
    if invalid_names := [name for name in available_names if not isinstance(name, str)]:
        name = invalid_names[0]
        return Failure(f"Column name {format_value(name)} has type {format_type(type(name))}; expected a str.")
    if isinstance(uniqueness := _require_unique_names(available_names), Failure):
        return uniqueness
    if not required_names:
        return Success(available_names)
    if set(available_names).issuperset(required_names):
        return Success(required_names)
    if isinstance(required_names, SelectedNames):
        available = set(available_names)
        return report_missing_columns([name for name in required_names if name not in available], available_names)
    return report_missing_model_columns(required_names, available_names)


def _require_unique_names(names: Collection[str]) -> Result[None, str]:
    if len(set(names)) == len(names):
        return OK
    duplicates = [name for name, count in Counter(names).items() if count > 1]
    return Failure(f"The column names contain a duplicate: {format_values(duplicates)}; expected unique names.")
