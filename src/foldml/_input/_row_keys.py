"""The group or time of each row, which a holdout or fold leaves on its tables for inner validation to follow."""

from dataclasses import dataclass

from foldml._base.arrays import AnyArray, ArrayValue, Ints


@dataclass(frozen=True, eq=False)
class GroupKeys(ArrayValue):
    values: Ints
    """Each row's group code."""


@dataclass(frozen=True, eq=False)
class TimeKeys(ArrayValue):
    values: AnyArray
    """A number for each row that increases with time."""
    gap: int = 0
    """The number of rows to leave unused before each test period."""


type RowKeys = GroupKeys | TimeKeys
