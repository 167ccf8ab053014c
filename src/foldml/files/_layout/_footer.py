"""Detection of totals and notes below the table."""

import re
from itertools import islice, takewhile

from foldml._base.messages import Argument
from foldml._base.text import format_value
from foldml.files._errors import build_error
from foldml.files._layout._detect import Layout
from foldml.files._layout._sample import measure_trimmed_length
from foldml.files._numbers import is_number, parse_number
from foldml.files._text import MAX_FOOTER_LINES, TextSlice, is_marked_empty_row, parse_rows_leniently

_MAX_MEAN_CHECK_ROWS = 1_000
_MEAN_ROUNDING_TOLERANCE = 0.5
_TOTAL_LABEL = re.compile(r"((grand |sub)?totals?|sum|average|mean|summe|gesamt|[合総小]?計|平均)\s*:?", re.IGNORECASE)
_MEAN_LABELS = ("average", "mean", "平均")
_NOTE_PREFIX = re.compile(r"(source|note)s?\b|[*#※©]|```|出典|出所|資料|[(（]?注", re.IGNORECASE)


def reject_footer(body: TextSlice, layout: Layout, first_block: TextSlice | None = None) -> None:
    """Reject a trailing total or note. With as many cells as a data row, it would otherwise become training data.

    `first_block` has the first rows of the table, if `body` does not.
    """
    if len(layout.names) < 2 or body.remaining_line_count is None or body.start == body.end:
        return
    if not any(map(_is_footer_candidate, _read_last_rows(body, layout.separator, 1))):
        return
    rows = _read_last_rows(body, layout.separator, MAX_FOOTER_LINES)
    candidates = list(takewhile(_is_footer_candidate, rows))
    data_cells = {cell for row in rows[len(candidates) :] for cell in row}
    for line_count, row in reversed(list(enumerate(candidates, 1))):
        label = _get_label(row)
        if label and row.index(label) in layout.literal_fields:
            continue
        follows_blank_row = line_count < len(rows) and not any(rows[line_count]) and not is_number(label)
        if follows_blank_row and is_marked_empty_row(body.get_last_lines(line_count + 1)[0].decode(errors="replace")):
            follows_blank_row = False
        if label and label not in data_cells and (_is_total(row) or follows_blank_row or _NOTE_PREFIX.match(label)):
            preceding_text = body.drop_last_lines(line_count)
            if not follows_blank_row and _is_mean_label_a_category(
                row, first_block or preceding_text, layout.separator
            ):
                continue
            line = body.find_line_number(preceding_text.end)
            raise build_error(
                t"line {line:,} ({format_value(label)}) appears to be a total or a note below the table; "
                t"pass {Argument('footer', body.compute_footer_size(line))} to exclude it, "
                t"or {Argument('footer', 0)} if it is data."
            )


def is_footer_label(cell: str) -> bool:
    """Return whether a last row that starts with `cell` may be rejected as a total or a note."""
    return bool(_TOTAL_LABEL.fullmatch(cell) or _NOTE_PREFIX.match(cell))


def _read_last_rows(body: TextSlice, separator: str, max_count: int) -> list[list[str]]:
    """Return the stripped cells of the last lines, in reverse order."""
    lines = [line.decode(errors="replace") for line in reversed(body.get_last_lines(max_count))]
    # A line with an odd number of quotes is part of a multiline cell.
    complete_lines = takewhile(lambda line: line.count('"') % 2 == 0, lines)
    return [[cell.strip() for cell in row] for row in parse_rows_leniently(complete_lines, separator)]


def _get_label(row: list[str]) -> str:
    return next(filter(None, row), "")


def _is_total(row: list[str]) -> bool:
    return _TOTAL_LABEL.fullmatch(_get_label(row)) is not None and any(map(is_number, row))


def _is_footer_candidate(row: list[str]) -> bool:
    return measure_trimmed_length(row) <= 1 or _is_total(row)


def _is_mean_label_a_category(row: list[str], preceding_text: TextSlice, separator: str) -> bool:
    """Return whether a label such as `average` is a category, for example a grade.

    It is if an earlier row has the same label, or if every number in `row` is outside the range of its column.
    """
    label_index, label = next((index, cell) for index, cell in enumerate(row) if cell)
    if label.lower() not in _MEAN_LABELS:
        return False
    means = {
        (index, mark): number.value
        for index, cell in enumerate(row)
        for mark in ".,"
        if (number := parse_number(cell, mark))
    }
    bounded_above, bounded_below = set(), set()
    records = preceding_text.iter_records(separator)
    for _, cells in islice(records, _MAX_MEAN_CHECK_ROWS):
        if len(cells) > label_index and cells[label_index].strip() == label:
            return True
        for (index, mark), mean in means.items():
            if index < len(cells) and (number := parse_number(cells[index].strip(), mark)):
                if number.value - mean >= -_MEAN_ROUNDING_TOLERANCE:
                    bounded_above.add((index, mark))
                if number.value - mean <= _MEAN_ROUNDING_TOLERANCE:
                    bounded_below.add((index, mark))
    has_unchecked_rows = preceding_text.remaining_line_count is None or next(records, None) is not None
    return not has_unchecked_rows and bounded_above.isdisjoint(bounded_below)
