"""Finding the header row, and checking that it is not a data row."""

import re
from itertools import islice, pairwise

from foldml._base.messages import Argument, Parameter, build_message
from foldml._base.text import format_values
from foldml.files._errors import build_error
from foldml.files._layout._quoting import is_header_quoted_differently
from foldml.files._layout._sample import find_mode, get_column_cells, is_row_number_column, measure_trimmed_length
from foldml.files._numbers import is_missing_marker, is_number
from foldml.files._text import Record, TextSlice

_DASHES = " -–—―－"
_DATE_PREFIX = re.compile(r"\d{1,4}([-/.])\d\d?\1\d{1,4}\b")


def format_manual_header_arguments(skip: int) -> str:
    """Return the arguments that skip the first `skip` lines and name the columns explicitly."""
    return build_message(t"{Argument('skip', skip)}, {Argument('header', False)} and {Argument('names', [...])}")


def find_header_index(records: list[Record], text: TextSlice, separator: str) -> int:
    """Return the index of the first record with a cell for every column. The record above it must be a title."""
    if measure_trimmed_length(records[0][1]) >= max(len(cells) for _, cells in records):
        return 0
    lengths = [measure_trimmed_length(cells) for _, cells in records]
    column_count = find_mode(lengths)
    index = next(index for index, length in enumerate(lengths) if length >= column_count)
    if index == 0:
        return 0
    (previous_line, previous_cells), (line, cells) = records[index - 1], records[index]
    follows_blank_line = line - previous_line > 1 + "".join(previous_cells).count("\n")
    follows_title = lengths[index - 1] == 1 and (
        previous_cells[0] == "sep="
        or _has_names_above_numbers(cells, records[index + 1 :])
        or _is_title_of_text_table(previous_cells[0], records[index], text, separator)
    )
    if follows_blank_line or follows_title:
        return index
    raise build_error(
        t"line {previous_line} has {lengths[index - 1]:,} cells, but the table from line {line} on has "
        t"{column_count:,} columns. If line {previous_line} is the header, name every column in the file, "
        t"pass {format_manual_header_arguments(line - 1)}, or correct {Parameter('separator')}. "
        t"If line {line} is the header, pass only {Argument('skip', line - 1)}."
    )


def validate_header(text: TextSlice, line: int, header: list[str], records: list[Record], is_replaced: bool) -> None:
    """Reject a header that may be data. If `names` replaces it (`is_replaced`), it needs positive evidence."""
    data_cells = [cell for cell in map(str.strip, header) if cell and is_data_value(cell)]
    if _has_names_above_numbers(header, records, max(1, len(data_cells))) or _is_year_sequence(data_cells):
        return
    recurs_in_column = (
        cell and cell in get_column_cells(records, index) for index, cell in enumerate(map(str.strip, header))
    )
    may_be_data = data_cells or is_replaced or any(recurs_in_column)
    if may_be_data and not is_header_quoted_differently(text, (line, header), records):
        raise build_error(
            t"line {line} ({format_values(header, 4)}) may be data rather than a header; "
            t"pass {Argument('header', False)} if it is data (with {Argument('names', [...])} to name the columns), "
            t"or {Argument('header', True)}."
        )


def reject_dash_row(records: list[Record]) -> None:
    """Reject a lone row of dashes below the header. It would be read as missing values, but may be a rule or units."""

    def is_dash_row(record: Record) -> bool:
        cells = record[1]
        return not any(cell.strip(_DASHES) for cell in cells) and sum(bool(cell.strip()) for cell in cells) > 1

    if len(records) > 1 and is_dash_row(records[0]) and not any(map(is_dash_row, records[1:])):
        line = records[0][0]
        raise build_error(
            t"line {line} contains only dashes; pass {format_manual_header_arguments(line)} if it is a horizontal rule "
            t"or a row of units, or {Argument('header', True)} if it is a row of missing values."
        )


def has_implicit_row_names(records: list[Record], text: TextSlice) -> bool:
    """Detect the format of R's `write.table`: each row but the header starts with its number or its quoted name."""
    (header_line, header), data_records = records[0], records[1:]
    if len(header) < 2 or {len(cells) for _, cells in data_records} != {len(header) + 1}:
        return False
    if not any(cells[-1] for _, cells in data_records):
        return False
    if len(set(first_column := get_column_cells(data_records, 0))) < len(data_records):
        return False
    data_line, data_cells = data_records[0]
    is_quoted = all(text.get_line(line).startswith('"') for line in (header_line, data_line))
    return (is_quoted and any(map(is_number, data_cells))) or (
        len(data_records) > 2 and is_row_number_column(first_column)
    )


def _is_title_of_text_table(title: str, header: Record, text: TextSlice, separator: str) -> bool:
    """Distinguish a title from the header of a one-column file whose cells, like `Smith, J`, contain `separator`."""
    line, cells = header
    words = title.split()
    is_title_likely = len(words) > 2 or (len(words) == 2 and any(map(str.isdigit, title))) or len(cells) > 3
    has_only_names = not any(is_data_value(cell.strip()) for cell in cells)
    return is_title_likely and has_only_names and f"{separator} " not in text.get_line(line)


def _has_names_above_numbers(cells: list[str], records: list[Record], min_count: int = 1) -> bool:
    """Return whether at least `min_count` cells are text above a numeric column, which indicates a header."""

    def is_name_above_numbers(index: int) -> bool:
        column = get_column_cells(records[:12], index)
        values = list(islice((cell for cell in column if not is_missing_marker(cell)), 3))
        return not is_data_value(cells[index].strip()) and 2 * sum(map(is_number, values)) > len(values)

    return len(list(islice(filter(is_name_above_numbers, range(len(cells))), min_count))) == min_count


def is_data_value(cell: str) -> bool:
    """Return whether `cell` is a missing-value marker, a number or a date."""
    if is_missing_marker(cell):
        return True
    return not cell[0].isalpha() and (is_number(cell) or _DATE_PREFIX.match(cell) is not None)


def _is_year_sequence(cells: list[str]) -> bool:
    years = [int(cell) for cell in cells if re.fullmatch("(1[89]|2[01])[0-9][0-9]", cell)]
    steps = {later - earlier for earlier, later in pairwise(years)}
    return len(years) == len(cells) > 2 and steps in ({1}, {-1}, {5}, {10})
