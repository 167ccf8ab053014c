"""Detection of the separator."""

import io
import re

from foldml._base.messages import Argument
from foldml._base.text import format_values
from foldml.files._errors import build_error
from foldml.files._layout._sample import find_mode, read_leading_lines
from foldml.files._numbers import is_number
from foldml.files._text import TextSlice, parse_rows_leniently

_CANDIDATES = ",;\t|"
_R_TABLE_HEADER = re.compile(r'"[^"]*"( "[^"]*")+\s*')
"""Quoted names with spaces between them, which is the default of R's `write.table`."""
_QUOTED_CELL = re.compile(r'(?<![^,;\t|\r\n])"(?:[^"]++|"")*+(?:"(?![^,;\t|\r\n])|\Z)')


def detect_separator(text: TextSlice) -> str:
    lines = read_leading_lines(text)
    if lines and "\0" in lines[0]:
        raise build_error(
            t"line {text.first_line} contains NUL bytes; if this is a CSV file, "
            t"try {Argument('encoding', 'utf-16-le')}."
        )
    if lines and _R_TABLE_HEADER.fullmatch(lines[0]):
        return " "
    sample = "".join(lines)
    if '"' in sample and _find_candidates(sample) != [","]:
        # The content of a quoted cell says nothing about the separator.
        sample = _QUOTED_CELL.sub(lambda match: '"0"' if is_number(match[0].strip('"')) else '"x"', sample)
        lines = list(io.StringIO(sample, newline=""))
    if (candidates := _find_candidates(sample)) == [","]:
        return ","
    scores = {separator: _score_rows(list(parse_rows_leniently(lines, separator))) for separator in candidates}
    best = [separator for separator, score in scores.items() if score == max(scores.values()) and score[0] > 0]
    if len(best) > 1:
        raise build_error(
            t"the separators {format_values(best)} fit the lines from line {text.first_line} on equally well; "
            t"pass one of them, such as {Argument('separator', best[0])}."
        )
    if not best and _is_space_separated(lines):
        raise build_error(
            t"the cells from line {text.first_line} on appear to be separated by spaces; "
            t"pass {Argument('separator', ' ')}, or {Argument('separator', ',')} to read a single column."
        )
    return best[0] if best else ","


def _find_candidates(sample: str) -> list[str]:
    return [separator for separator in _CANDIDATES if separator in sample]


def _score_rows(rows: list[list[str]]) -> tuple[int, float]:
    """Return the number of rows with the most common length and, to break ties, the fraction of numeric cells.

    The fraction is lower when `1,5;2,5` is split at its commas than at its semicolon.
    """
    length = find_mode(len(row) for row in rows if len(row) > 1)
    consistent_rows = [row for row in rows if len(row) == length]
    if not consistent_rows or (2 * len(consistent_rows) < len(rows) and len(rows[0]) != length):
        return 0, 0.0
    cells = consistent_rows[-1][:50]
    return len(consistent_rows), sum(is_number(cell.strip()) for cell in cells) / len(cells)


def _is_space_separated(lines: list[str]) -> bool:
    rows = [line.split() for line in lines]
    return len(set(map(len, rows))) == 1 and len(rows[0]) > 1 and all(map(is_number, rows[-1][:2]))
