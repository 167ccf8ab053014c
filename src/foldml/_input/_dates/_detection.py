"""The one rule that decides whether a text column holds dates."""

import re
from collections.abc import Sequence
from enum import Enum, auto

import numpy as np

from foldml._input._dates._column import count_category_rows
from foldml._input._dates._text import parse_timestamp
from foldml._input._table import Table

_SCREENING_SAMPLE_SIZE = 24
"""The maximum number of categories that are parsed before a column without any date is rejected."""
_SAMPLE_SIZE = 200
"""The maximum number of distinct values that decide the other columns."""
_MAX_CODE_FRACTION = 0.1
_PLAUSIBLE_YEARS = range(1700, 2201)

_DIGITS_PATTERN = re.compile(r"\d\D*\d\D*\d")
"""Every date has at least three digits."""
_TIMESTAMP_PATTERN = re.compile(r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}),?[T ]\d\d?:\d\d")
_CODE_PATTERN = re.compile(r"\d+|\d+[-/.]\d+|\d\d?[-/.]\d\d?[-/.]\d\d?|\d+-\d+-\d+[-_]\d+")
"""The formats that identifiers, version numbers and seasons such as 2023-24 share with dates."""
_IMPLAUSIBLE_DATE_PATTERN = re.compile(r"\d\d?[-/.]\d\d?[-/.]\d|\d+-\d+-\d+[-_]\d+")
"""A version number such as 10.2.3, or a date with a serial number. The parser accepts both."""


class _Evidence(Enum):
    DATE = auto()
    DATE_OR_CODE = auto()
    CODE = auto()
    TEXT = auto()


def is_date_column(x: Table, column_index: int) -> bool:
    """Return whether most of a text column's distinct values, or most of its rows, are dates.

    A majority suffices, so that one invalid value is reported instead of making the column categorical. Formats that
    codes also have, such as 20240131 or 2011-12, count as dates only if few values in those formats are invalid.
    """
    categories = x.categories[column_index] or ()
    if not _has_date_candidate(categories):
        return False
    _, row_counts = count_category_rows(x, column_index, len(categories))
    used_codes = np.flatnonzero(row_counts)
    sample = used_codes[:: len(used_codes) // _SAMPLE_SIZE + 1]
    evidence = [_classify_text(categories[code]) for code in sample.tolist()]
    code_count = evidence.count(_Evidence.CODE)
    has_codes = code_count > _MAX_CODE_FRACTION * (code_count + evidence.count(_Evidence.DATE_OR_CODE))
    date_evidence = {_Evidence.DATE} if has_codes else {_Evidence.DATE, _Evidence.DATE_OR_CODE}
    is_date = np.array([item in date_evidence for item in evidence], np.bool_)
    return bool(2 * is_date.sum() > len(sample) or 2 * row_counts[sample[is_date]].sum() > row_counts[sample].sum())


def _has_date_candidate(categories: Sequence[str]) -> bool:
    """Screen the categories without reading any row, so that ordinary text costs microseconds."""
    sample = filter(_DIGITS_PATTERN.search, categories[:: len(categories) // _SCREENING_SAMPLE_SIZE + 1])
    return any(_classify_text(text) in (_Evidence.DATE, _Evidence.DATE_OR_CODE) for text in sample)


def _classify_text(text: str) -> _Evidence:
    interpretations = parse_timestamp(text := text.strip())
    if ":" in text or not _CODE_PATTERN.fullmatch(text):
        # A timestamp that cannot be parsed, such as one that ends in EST, is reported instead of becoming a category.
        return _Evidence.DATE if interpretations or _TIMESTAMP_PATTERN.match(text) else _Evidence.TEXT
    is_plausible = any(timestamp.year in _PLAUSIBLE_YEARS for timestamp in interpretations.values())
    return _Evidence.DATE_OR_CODE if is_plausible and not _IMPLAUSIBLE_DATE_PATTERN.fullmatch(text) else _Evidence.CODE
