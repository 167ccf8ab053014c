"""A byte-level scan for input that Polars parses differently from the `csv` module without reporting an error.

Polars pads a short row with nulls, parses `007` as 7, accepts a point when the decimal mark is a comma, and has
different rules for a misplaced quote or a lone carriage return. A number with a leading zero or with such a point
is called lossy here.
"""

from functools import reduce
from typing import NamedTuple

import numpy as np

from foldml._base.arrays import freeze_array
from foldml._runtime import parallel
from foldml._runtime.cpu import get_cpu_count
from foldml.files._parse import _kernels
from foldml.files._parse._kernels import LOOKAHEAD, LOOKBEHIND, Bytes
from foldml.files._text import TextSlice

_WINDOW_BYTES = 1 << 19  # small enough for the masks of a window to stay in the CPU cache
_MIN_WINDOWS_PER_THREAD = 8
_NEWLINE, _QUOTE = b'\n"'


class ScanSummary(NamedTuple):
    """The statistics of a byte range. They form a monoid under `merge_summaries`, so ranges are scanned in parallel."""

    separator_count: int = 0
    trailing_space_count: int = 0
    """The number of cells that end with a space."""
    has_lossy_numbers: bool = False
    quote_count: int = 0
    is_valid_by_parity: tuple[bool, bool] = (True, True)
    """Whether each quote is at a cell boundary and each carriage return precedes a line feed, indexed by the parity of
    the number of quotes before the range: 0 if it starts outside a quoted cell, and 1 if inside.
    """

    @property
    def is_well_formed(self) -> bool:
        return self.is_valid_by_parity[0] and self.quote_count % 2 == 0


def merge_summaries(first: ScanSummary, second: ScanSummary) -> ScanSummary:
    """Return the summary of two adjacent ranges."""
    parity = first.quote_count % 2
    return ScanSummary(
        first.separator_count + second.separator_count,
        first.trailing_space_count + second.trailing_space_count,
        first.has_lossy_numbers or second.has_lossy_numbers,
        first.quote_count + second.quote_count,
        (
            first.is_valid_by_parity[0] and second.is_valid_by_parity[parity],
            first.is_valid_by_parity[1] and second.is_valid_by_parity[1 - parity],
        ),
    )


def _get_window(text: TextSlice, offset: int) -> Bytes:
    """Return the window at `offset` with its lookbehind and lookahead bytes, which are line feeds outside `text`."""
    data = np.frombuffer(text.data, np.uint8, text.size, text.start)
    start, stop = offset - LOOKBEHIND, min(offset + _WINDOW_BYTES, len(data)) + LOOKAHEAD
    if start >= 0 and stop <= len(data):
        return data[start:stop]
    padding = np.full(LOOKAHEAD, _NEWLINE, np.uint8)
    return freeze_array(
        np.concatenate([padding[: max(0, -start)], data[max(0, start) : stop], padding[: max(0, stop - len(data))]])
    )


def scan_text(text: TextSlice, separator: str, decimal_comma: bool) -> ScanSummary:
    separator_byte, offsets = np.uint8(ord(separator)), range(0, text.size, _WINDOW_BYTES)

    def scan_window(offset: int) -> ScanSummary:
        window = _get_window(text, offset)
        separator_count, space_count, has_lossy_numbers, has_quotes, has_lone_return = _kernels.summarize_window(
            window, separator_byte, decimal_comma
        )
        if has_lone_return or not has_quotes:
            quote_count, is_valid_outside, is_valid_inside = 0, not has_lone_return, not has_lone_return
        else:
            quote_count, is_valid_outside, is_valid_inside = _kernels.validate_quotes(window, separator_byte)
        return ScanSummary(
            separator_count, space_count, has_lossy_numbers, quote_count, (is_valid_outside, is_valid_inside)
        )

    def scan_windows(bounds: tuple[int, int]) -> ScanSummary:
        return reduce(merge_summaries, map(scan_window, offsets[slice(*bounds)]), ScanSummary())

    ranges = parallel.split_range(len(offsets), min(get_cpu_count(), len(offsets) // _MIN_WINDOWS_PER_THREAD))
    return reduce(merge_summaries, parallel.map_parallel(scan_windows, ranges, len(ranges)), ScanSummary())


def find_lossy_fields(text: TextSlice, separator: str, decimal_comma: bool, field_count: int) -> set[int] | None:
    """Return the fields of well-formed `text` that have a lossy number, or `None` if a row is ragged."""
    separator_byte, lossy_fields = np.uint8(ord(separator)), set()
    field = quote_parity = 0
    for offset in range(0, text.size, _WINDOW_BYTES):
        window = _get_window(text, offset)
        is_newline = (content := window[LOOKBEHIND:-LOOKAHEAD]) == _NEWLINE
        cell_ends = np.flatnonzero(is_newline | (content == separator_byte))
        if (is_quote := content == _QUOTE).any() or quote_parity:
            quote_offsets = np.flatnonzero(is_quote)
            cell_ends = cell_ends[np.searchsorted(quote_offsets, cell_ends) % 2 == quote_parity]
            quote_parity = (quote_parity + len(quote_offsets)) % 2
        is_row_end = is_newline[cell_ends]
        expected_row_ends = is_row_end[field_count - 1 - field :: field_count]
        if not expected_row_ends.all() or np.count_nonzero(is_row_end) != len(expected_row_ends):
            return None
        lossy_offsets = np.flatnonzero(_kernels.mark_lossy_numbers(window, separator_byte, decimal_comma))
        lossy_fields.update(np.unique((field + np.searchsorted(cell_ends, lossy_offsets)) % field_count).tolist())
        field = (field + len(cell_ends)) % field_count
    return lossy_fields if text.data[text.end - 1] == _NEWLINE or field == field_count - 1 else None
