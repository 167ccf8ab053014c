"""Parsing with the `csv` module, which defines the result, and dispatch of large files to Polars."""

import csv
import io
from collections.abc import Iterator
from itertools import islice

import numpy as np

from foldml._base.messages import Argument, Parameter, build_message
from foldml._base.results import FoldmlError
from foldml._base.text import format_values
from foldml.files import _fork_safety
from foldml.files._errors import build_error
from foldml.files._layout import Layout, measure_trimmed_length
from foldml.files._options import Options
from foldml.files._parse._grid import Grid, ParseHints, RawColumn
from foldml.files._text import TextSlice, parse_rows_leniently

# These import Polars and numba, which a small file does not need.
lazy from foldml.files._parse._bulk import parse_canonical_text, try_parse_directly
lazy from foldml.files._parse._schema import infer_schema

_MAX_SMALL_FILE_BYTES = 1 << 15
"""Up to this size, the overhead of calling Polars exceeds the time that the `csv` module takes."""
_MIN_SAMPLE_ROWS = 4
_MAX_SAMPLE_ROWS = 128
_MAX_SAMPLE_CELLS = 8_000


def parse_grid(body: TextSlice, layout: Layout, options: Options, hints: ParseHints | None = None) -> Grid:
    if body.size <= _MAX_SMALL_FILE_BYTES or not layout.selected_fields or _fork_safety.POLARS_UNUSABLE.is_set():
        return _transpose_rows(list(_iter_rows(body, layout)), layout)
    if not (sample := _sample_rows(body, layout)):
        return _transpose_rows([], layout)
    schema = infer_schema(sample, layout, options, hints or ParseHints())
    grid = try_parse_directly(body.drop_trailing_blank_rows(layout.separator), layout, schema)
    return grid or parse_canonical_text(_canonicalize_text(body, layout), layout, schema)


def _iter_rows(body: TextSlice, layout: Layout) -> Iterator[list[str]]:
    """Yield rows that have exactly one cell for each field."""
    field_count, name_count = len(layout.names), measure_trimmed_length(layout.names)
    for line, cells in body.iter_records(layout.separator):
        if len(cells) == field_count:
            yield cells
        elif measure_trimmed_length(cells) == name_count and len(cells) < field_count:
            yield cells + [""] * (field_count - len(cells))  # the row lacks only the other rows' trailing separators
        else:
            raise _build_ragged_row_error(body, layout, line, cells)


def _build_ragged_row_error(body: TextSlice, layout: Layout, line: int, cells: list[str]) -> FoldmlError:
    field_count = len(layout.names)
    if len(cells) > field_count:
        remedy = t"put quotes around each cell that contains {layout.separator!r}, or correct {Parameter('separator')}."
    else:
        remedy = t"write one cell for each column, and leave it empty for a missing value."
    if line < layout.first_data_line + 5:
        remedy += t" If the table starts on a later line, pass {Argument('skip', line - 1)} or more."
    return build_error(
        t"line {line:,} has {len(cells):,} cells ({format_values(cells, 4)}), but the table has {field_count:,} "
        t"columns; {build_message(remedy)}{body.format_footer_hint(line)}"
    )


def _transpose_rows(rows: list[list[str]], layout: Layout) -> Grid:
    fields, codes = list(zip(*rows, strict=True)) or [()] * len(layout.names), np.arange(len(rows))
    raw_columns = {index: RawColumn(fields[field], codes) for index, field in enumerate(layout.selected_fields)}
    return Grid(np.empty((len(rows), len(layout.selected_fields)), order="F"), raw_columns)


def _sample_rows(body: TextSlice, layout: Layout) -> list[list[str]]:
    """Sample rows throughout `body`, because the first rows of a sorted file are not representative."""
    row_count = min(_MAX_SAMPLE_ROWS, max(_MIN_SAMPLE_ROWS, _MAX_SAMPLE_CELLS // len(layout.names)))
    # In text with quotes, a line at an arbitrary offset may be inside a multiline cell.
    lines = [] if body.has_quotes() else body.sample_lines(row_count)
    spaced_rows = [row for row in parse_rows_leniently(lines, layout.separator) if len(row) == len(layout.names)]
    leading_rows = list(islice(_iter_rows(body, layout), max(1, row_count - len(spaced_rows))))
    return leading_rows and leading_rows + spaced_rows


def _canonicalize_text(body: TextSlice, layout: Layout) -> TextSlice:
    """Rewrite the rows as standard CSV, which Polars and the `csv` module parse identically."""
    buffer = io.BytesIO()
    with io.TextIOWrapper(buffer, "utf-8", newline="") as stream:
        csv.writer(stream, delimiter=layout.separator).writerows(_iter_rows(body, layout))
        stream.flush()
        return TextSlice(data := buffer.getvalue(), 0, len(data))
