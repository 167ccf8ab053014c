"""The layout of a table: its separator, its column names, the columns to read and its first data line."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from foldml import _input
from foldml._base.messages import Argument, Parameter
from foldml._base.results import FoldmlError, expect
from foldml._base.text import format_values
from foldml.files._errors import build_error
from foldml.files._layout._header import find_header_index, has_implicit_row_names, reject_dash_row, validate_header
from foldml.files._layout._quoting import Quoting, detect_quoting
from foldml.files._layout._sample import (
    find_mode,
    get_column_cells,
    is_row_number_column,
    measure_trimmed_length,
    read_leading_records,
)
from foldml.files._layout._separator import detect_separator
from foldml.files._options import Options
from foldml.files._text import Record, TextSlice, count_line_breaks, normalize_cells, remove_formula_guards


class Layout(NamedTuple):
    """A field index counts the cells of a row in the file. A column index counts the columns that are read."""

    separator: str
    names: tuple[str, ...]
    """The name of each field. It is empty where the header has none."""
    selected_fields: tuple[int, ...]
    """The field index of each column to read, in output order."""
    first_data_line: int
    literal_fields: frozenset[int] = frozenset()
    """The fields that the file marks as text, whose cells are not stripped, normalized or read as missing markers."""


def detect_layout(text: TextSlice, options: Options) -> Layout:
    text = text.skip_to_line(1 + (options.skip or 0))
    separator = options.separator or detect_separator(text)
    records = read_leading_records(text, separator)
    if not records:
        raise build_error(
            t"the file is empty, or {Parameter('skip')} and {Parameter('footer')} exclude all of its rows; "
            t"expected a header and rows."
        )
    quoting = Quoting()
    if options.header is False:
        header = list(_input.get_default_names(find_mode(len(cells) for _, cells in records)))
        header_line, data_records, body_line = records[0][0], records, text.first_line
    else:
        if has_row_names := options.names is None and has_implicit_row_names(records, text):
            records[0] = (records[0][0], ["", *records[0][1]])
        header_index = find_header_index(records, text, separator) if options.skip is None else 0
        (header_line, header), data_records = records[header_index], records[header_index + 1 :]
        if options.header is None:
            validate_header(text, header_line, header, data_records, is_replaced=options.names is not None)
            reject_dash_row(data_records)
        if not has_row_names:
            quoting = detect_quoting(text, records[header_index], data_records, separator)
        body_line = header_line + count_line_breaks(header) + 1
    first_data_line = body_line if options.empty_rows else _skip_blank_lines(text, body_line, data_records)
    expect(_input.validate_table_size(0, len(header)))
    names = _build_field_names(header_line, _parse_names(header, quoting, options), data_records, options)
    literal_fields = frozenset(field for field in quoting.literal_fields if field < len(names))
    return Layout(
        separator, *_select_fields(header_line, names, data_records, options), first_data_line, literal_fields
    )


def _skip_blank_lines(text: TextSlice, line: int, records: list[Record]) -> int:
    """Return the line of the first record, unless the blank lines from `line` on have quotes and so may be data."""
    if not records or records[0][0] == line or '"' in text.skip_to_line(line).get_lines(records[0][0] - line):
        return line
    return records[0][0]


def _parse_names(header: list[str], quoting: Quoting, options: Options) -> list[str]:
    names = normalize_cells(header)
    for field in quoting.literal_names:
        names[field] = names[field] and header[field]
    return remove_formula_guards(names) if options.has_formula_guards else names


def _build_field_names(header_line: int, header: list[str], records: list[Record], options: Options) -> list[str]:
    """Return one name for each field. A trailing separator may follow the header, the data rows, or both."""
    names = header if options.names is None else normalize_cells(options.names)
    field_count = find_mode(len(cells) for _, cells in records) if records else len(header)
    if options.names is not None:
        min_name_count = find_mode(measure_trimmed_length(cells) for _, cells in records)
        if not min_name_count <= len(names) <= field_count:
            raise build_error(
                t"{Parameter('names')} has length {len(names):,}, but the rows from line {header_line} on have "
                t"{field_count:,} cells; expected one name for each cell."
            )
    name_count = measure_trimmed_length(names)
    padded_rows = (len(cells) == field_count and measure_trimmed_length(cells) <= name_count for _, cells in records)
    has_trailing_separators = field_count > name_count and 2 * sum(padded_rows) > len(records)
    if not has_trailing_separators and not name_count <= field_count <= len(names):
        field_count = name_count
    return [*names, *[""] * field_count][:field_count]


def _select_fields(
    header_line: int, names: list[str], records: list[Record], options: Options
) -> tuple[tuple[str, ...], tuple[int, ...]]:
    """Return the final names, and the indices of the fields to read."""
    has_row_numbers = False
    if len(names) > 1 and not names[0] and any(first_column := get_column_cells(records, 0)):
        # pandas and R write an unnamed first column. As a feature, its row numbers would leak the row order.
        has_row_numbers = is_row_number_column(first_column)
        names = ["" if has_row_numbers else "x0", *names[1:]]
    names = _match_requested_names(names, options.required_columns)
    indices = {name: index for index, name in enumerate(names) if name}
    if missing_names := [name for name in options.required_columns if name not in indices]:
        model_columns = [name for name in options.kinds or () if name not in (options.columns or ())]
        if not set(missing_names).isdisjoint(model_columns):
            raise FoldmlError(_input.report_missing_model_columns(model_columns, list(indices)).failure())
        raise FoldmlError(_input.report_missing_columns(missing_names, list(indices)).failure())
    selected, counts = options.selected_columns, Counter(names)
    if duplicates := [name for name in (indices if selected is None else selected) if counts[name] > 1]:
        raise build_error(
            t"line {header_line} has the duplicate column name {format_values(duplicates)}; "
            t"pass {Argument('names', [...])} or {Argument('columns', [...])}, "
            t"or {Argument('skip', header_line)} if the header is the next line."
        )
    fields = range(has_row_numbers, len(names)) if selected is None else [indices[name] for name in selected]
    return tuple(names), tuple(fields)


def _match_requested_names(names: list[str], requested_names: Sequence[str]) -> list[str]:
    """Rename each field to the requested name that matches it uniquely, ignoring case and spaces for underscores."""

    def normalize_name(name: str) -> str:
        return re.sub(r"[\s_]+", "_", unicodedata.normalize("NFKC", name).strip()).casefold()

    existing, requested = set(names), set(requested_names)
    if not (unmatched := {normalize_name(name): name for name in requested_names if name not in existing}):
        return names
    keys = list(map(normalize_name, names))
    counts = Counter(keys)
    return [
        name if name in requested or counts[key] > 1 else unmatched.get(key, name)
        for name, key in zip(names, keys, strict=True)
    ]
