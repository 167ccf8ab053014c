"""The rule that decides whether a column is text, and the statistics that it needs.

The statistics of two blocks of rows can be merged, so the rule gives one answer for a whole file and for its chunks.
"""

import re
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import NamedTuple

from foldml.files import _numbers
from foldml.files._numbers import ParsedNumber

_MAX_STORED_CELLS = 200
_MIN_CODE_FRACTION = 0.1
_MIN_DISTINCT_CODES = 3
_MIN_DISTINCT_SUFFIXES = 4
"""Fewer suffixes may be units or multipliers, as in 12K, 5M and 1B."""

_is_code = re.compile(
    r"""
    (?!(?:USD|EUR|GBP|JPY|CHF|CNY|INR|CAD|AUD|R[Ss]?|kr)\b)  # not an amount of money
    (?![\d.,OoIl]+\Z)  # not a number with a letter in place of 0 or 1
    (?: (?![A-Za-z][a-z]++\.?\ )[A-Za-z][A-Za-z./\#_\ -]*+\d  # AB 17500 or A/5 21171, but not "about 8"
      | \d++(?:[-/_][A-Z]|[A-DF-Z][A-Z]*+\d)  # 17500-AB or 7X431
    ) [\w./\#\ -]*+
    """,
    re.VERBOSE | re.ASCII,
).fullmatch
_match_suffixed_number = re.compile(r"[0-9]++([A-Z]{1,2}|[a-f])").fullmatch


class ColumnProfile(NamedTuple):
    """A word is a cell that is neither a number nor a missing marker. Each set has at most `_MAX_STORED_CELLS`."""

    number_count: int = 0
    padded_count: int = 0
    word_count: int = 0
    code_count: int = 0
    suffixed_count: int = 0
    """The number of words such as `85123A`."""
    number_lengths: frozenset[int] = frozenset()
    numbers: frozenset[str] = frozenset()
    words: frozenset[str] = frozenset()
    codes: frozenset[str] = frozenset()
    suffixes: frozenset[str] = frozenset()
    has_rare_marker: bool = False
    """Whether a cell such as `None` occurs, which is a missing value only beside numbers or booleans."""

    @property
    def is_text(self) -> bool:
        if self.number_count == 0:
            return not all(map(_numbers.is_boolean, self.words)) if self.words else self.has_rare_marker
        return self._has_identifiers() or self._has_word_majority() or self._has_varied_codes()

    def _has_identifiers(self) -> bool:
        """Return whether 1 in 5 numbers is zero-padded, or 1 in 20 if all numbers have the same length."""
        return (20 if len(self.number_lengths) == 1 else 5) * self.padded_count >= self.number_count

    def _has_word_majority(self) -> bool:
        # One frequent word, such as "unknown", does not turn many distinct numbers into categories.
        return self.word_count > self.number_count and len(self.numbers) <= 2 * len(self.words)

    def _has_varied_codes(self) -> bool:
        code_count = self.code_count if len(self.codes) >= _MIN_DISTINCT_CODES else 0
        suffixed_count = self.suffixed_count if len(self.suffixes) >= _MIN_DISTINCT_SUFFIXES else 0
        return code_count + suffixed_count >= _MIN_CODE_FRACTION * (self.number_count + self.word_count)


def build_profile(row_counts: Mapping[str, int], parsed: Mapping[str, ParsedNumber | None]) -> ColumnProfile:
    """Summarize a column. `parsed` is the result of `parse_cells` for the keys of `row_counts`."""
    words = [cell for cell, number in parsed.items() if number is None and not _numbers.is_number(cell)]
    numbers = parsed.keys() - words
    codes = list(filter(_is_code, words))
    suffixes = {match[0]: match[1] for match in filter(None, map(_match_suffixed_number, words))}

    def count_rows(cells: Iterable[str]) -> int:
        return sum(map(row_counts.__getitem__, cells))

    return ColumnProfile(
        number_count=count_rows(numbers),
        padded_count=count_rows(cell for cell, number in parsed.items() if number and number.is_zero_padded),
        word_count=count_rows(words),
        code_count=count_rows(codes),
        suffixed_count=count_rows(suffixes),
        number_lengths=frozenset(map(len, numbers)),
        numbers=_truncate_set(numbers),
        words=_truncate_set(words),
        codes=_truncate_set(codes),
        suffixes=_truncate_set(set(suffixes.values())),
        has_rare_marker=not _numbers.COMMON_MISSING_MARKERS.issuperset(row_counts.keys() - parsed.keys()),
    )


def build_block_profile(row_counts: Mapping[str, int], decimal_mark: str) -> ColumnProfile:
    """Summarize one block of a column, without parsing each cell if there are many and none is a number.

    Codes are then not counted. That can only make a later block fail, and never changes a value.
    """
    if len(row_counts) <= 2 * _MAX_STORED_CELLS or _numbers.may_contain_numbers(list(row_counts)):
        return build_profile(row_counts, parse_cells(row_counts, decimal_mark))
    markers = set(filter(_numbers.is_missing_marker, row_counts))
    return ColumnProfile(
        word_count=sum(row_counts.values()) - sum(map(row_counts.__getitem__, markers)),
        words=_truncate_set(cell for cell in row_counts if cell not in markers),
    )


def parse_cells(cells: Iterable[str], decimal_mark: str) -> dict[str, ParsedNumber | None]:
    """Map each cell that is not a missing marker to its number, or to `None` if it does not parse."""
    return {
        cell: _numbers.parse_number(cell, decimal_mark) if _numbers.match_number_candidate(cell) else None
        for cell in cells
        if not _numbers.is_missing_marker(cell)
    }


def merge_profiles(first: ColumnProfile, second: ColumnProfile) -> ColumnProfile:
    return ColumnProfile(
        number_count=first.number_count + second.number_count,
        padded_count=first.padded_count + second.padded_count,
        word_count=first.word_count + second.word_count,
        code_count=first.code_count + second.code_count,
        suffixed_count=first.suffixed_count + second.suffixed_count,
        number_lengths=first.number_lengths | second.number_lengths,
        numbers=_truncate_set(first.numbers | second.numbers),
        words=_truncate_set(first.words | second.words),
        codes=_truncate_set(first.codes | second.codes),
        suffixes=_truncate_set(first.suffixes | second.suffixes),
        has_rare_marker=first.has_rare_marker or second.has_rare_marker,
    )


def _truncate_set(distinct_cells: Iterable[str]) -> frozenset[str]:
    return frozenset(islice(distinct_cells, _MAX_STORED_CELLS))
