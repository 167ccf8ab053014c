"""What the earlier blocks of a file contained, so that a later block is read as in a read of the whole file."""

from collections.abc import Mapping
from enum import Enum, auto
from typing import NamedTuple

from foldml.files._convert._profile import ColumnProfile


class ColumnType(Enum):
    EMPTY = auto()
    """A numeric column that has only missing values so far."""
    NUMBER = auto()
    BOOLEAN = auto()
    TEXT = auto()


class ColumnHistory(NamedTuple):
    column_type: ColumnType | None = None
    """`None` before the first row."""
    profile: ColumnProfile = ColumnProfile()
    """The statistics of a `TEXT` or `EMPTY` column, whose type later rows can still contradict."""
    row_counts: Mapping[str, int] = frozendict()
    """The number of rows with each cell of a `TEXT` column, until there are too many cells to affect a decision."""
    unit_examples: Mapping[str, str] = frozendict()
    """A nonzero cell of a `NUMBER` column for each unit, including the empty unit."""


class History(NamedTuple):
    columns: Mapping[int, ColumnHistory] = frozendict()
    """By column index."""
    decimal_mark: str | None = None
    """The mark that a cell has implied."""
    has_numeric_na: bool = False
    """Whether a numeric column has used `NA` for a missing value."""
