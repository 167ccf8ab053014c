"""The output of parsing: numeric columns in a matrix, and all other columns as raw text."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from foldml._base.arrays import AnyArray, Floats

CACHE_BLOCK_CELLS = 1 << 16


class RawColumn(NamedTuple):
    """A dictionary-encoded column of unmodified text: row `i` is `texts[codes[i]]`."""

    texts: Sequence[str]
    codes: AnyArray
    is_deduplicated: bool = False
    """True if `texts` has too few duplicates to be worth factorizing again."""


class Grid(NamedTuple):
    values: Floats
    """A writable, column-major matrix. Only the columns that were parsed as numbers are initialized."""
    raw_columns: Mapping[int, RawColumn]
    """The other columns, by column index."""
    numeric_sample: Sequence[str] = ()
    """Raw cells of the numeric columns, from which the decimal mark and the missing-value marker are inferred."""


class ParseHints(NamedTuple):
    """What the earlier blocks of a file have determined."""

    text_fields: frozenset[int] = frozenset()
    """The fields whose raw text the conversion needs."""
    decimal_mark: str | None = None


def split_into_row_blocks(row_count: int) -> list[slice[int, int, None]]:
    """Return row ranges that are short enough for their temporary arrays to stay in the CPU cache."""
    return [slice(start, start + CACHE_BLOCK_CELLS) for start in range(0, row_count, CACHE_BLOCK_CELLS)]
