"""Parsing a large file with Polars, and verifying that the result equals that of the `csv` module.

A numeric column is parsed again as text if its float64 values may have lost information.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import repeat
from operator import not_
from types import EllipsisType

import numpy as np
import polars as pl

from foldml import _input
from foldml._base.arrays import Bools, Floats, Ints
from foldml._base.results import FoldmlError, expect
from foldml._base.text import format_value
from foldml._input import MAX_EXACT_INTEGER, MAX_SPELLED_VALUES
from foldml._runtime import parallel
from foldml._runtime.cpu import get_cpu_count
from foldml.files._layout import Layout
from foldml.files._parse import _scan
from foldml.files._parse._grid import CACHE_BLOCK_CELLS, Grid, RawColumn, split_into_row_blocks
from foldml.files._parse._polars import POLARS_ERRORS, ParsedFrame, read_frame
from foldml.files._parse._schema import Schema
from foldml.files._text import TextSlice

_COPY_BLOCK_CELLS = 1 << 19
_MIN_BYTES_PER_TRAILING_SPACE = 100
"""Trailing spaces are removed before parsing only if they are rarer than this."""


def try_parse_directly(body: TextSlice, layout: Layout, schema: Schema) -> Grid | None:
    """Return `None` if `body` has a blank or ragged row, or if Polars and the `csv` module may parse it differently."""
    if layout.separator == " ":
        return None
    summary = _scan.scan_text(body, layout.separator, decimal_comma=schema.decimal_mark == ",")
    if not summary.is_well_formed:
        return None
    if not summary.quote_count and 0 < summary.trailing_space_count < body.size // _MIN_BYTES_PER_TRAILING_SPACE:
        body = _strip_trailing_spaces(body, layout.separator)
    if is_shape_verified := bool(summary.has_lossy_numbers and schema.numeric_dtypes):
        if (lossy_fields := _find_lossy_fields(body, layout, schema)) is None:
            return None
        schema = schema.force_text(lossy_fields)
    try:
        parsed = read_frame(body, layout, schema)
    except POLARS_ERRORS:
        return None
    if _has_blank_row_candidate(grid := _build_grid(parsed)):
        return None
    is_rectangular = (
        is_shape_verified
        or (
            schema.decimal_mark != layout.separator and _has_all_separators(grid, summary.separator_count, body, layout)
        )
        or _find_lossy_fields(body, layout, schema) is not None
    )
    return _reparse_lossy_columns(grid, parsed, body, layout, schema) if is_rectangular else None


def parse_canonical_text(body: TextSlice, layout: Layout, schema: Schema) -> Grid:
    """Parse text that the `csv` module has validated and written."""
    schema = schema.force_text(_find_lossy_fields(body, layout, schema) or ())
    try:
        parsed = read_frame(body, layout, schema)
    except POLARS_ERRORS as error:
        raise FoldmlError(f"Polars cannot parse it ({format_value(str(error))}); save it again as plain CSV.") from None
    return _reparse_lossy_columns(_build_grid(parsed), parsed, body, layout, schema)


def _find_lossy_fields(body: TextSlice, layout: Layout, schema: Schema) -> set[int] | None:
    return _scan.find_lossy_fields(body, layout.separator, schema.decimal_mark == ",", len(layout.names))


def _strip_trailing_spaces(body: TextSlice, separator: str) -> TextSlice:
    """Remove the spaces that end a cell, because Polars does not parse `1 ` as a number. `body` has no quotes."""
    # The lookbehind anchors a match at the first space of a run. Without it, the search would take quadratic time.
    pattern = rf" (?<!  ) *+(?=[\r\n{re.escape(separator)}])".encode()
    return TextSlice(data := re.sub(pattern, b"", memoryview(body.data)[body.start : body.end]), 0, len(data))


def _build_grid(parsed: ParsedFrame) -> Grid:
    frame, dictionaries = parsed.frame, parsed.dictionaries
    expect(_input.validate_table_size(*frame.shape))
    values: Floats = np.empty(frame.shape, order="F")
    codes = dict(zip(dictionaries, np.empty((len(dictionaries), len(frame)), np.uint32), strict=True))

    # Rows are copied in blocks, because Polars would first make a float64 copy of each entire column.
    def copy_rows(bounds: tuple[int, int]) -> None:
        start, stop = bounds
        values[start:stop] = block = frame.slice(start, stop - start).to_numpy()
        for index, column_codes in codes.items():
            column_codes[start:stop] = block[:, index]

    row_ranges = parallel.split_range(len(values), values.size // _COPY_BLOCK_CELLS)
    list(parallel.map_parallel(copy_rows, row_ranges, get_cpu_count()))
    return Grid(values, {index: RawColumn(texts, codes[index], True) for index, texts in dictionaries.items()})


def _has_blank_row_candidate(grid: Grid) -> bool:
    """Return whether some row is missing or blank in every column that was read."""
    rows: EllipsisType | Ints = ...
    for index in range(grid.values.shape[1]):
        if (raw := grid.raw_columns.get(index)) is None:
            matches = np.flatnonzero(np.isnan(grid.values[rows, index]))
        else:
            matches = np.flatnonzero(_compute_blank_mask(raw.texts).take(raw.codes[rows]))
        if len(rows := matches if rows is ... else rows[matches]) == 0:
            return False
    return True


def _compute_blank_mask(texts: Sequence[str]) -> Bools:
    return np.fromiter(map(not_, map(str.strip, texts)), np.bool_, len(texts))


def _has_all_separators(grid: Grid, separator_count: int, body: TextSlice, layout: Layout) -> bool:
    """Return whether `separator_count` proves that no row is too short. Polars rejects a row that is too long."""
    # Polars accepts a long row if some fields are not selected, or if it is the last row and ends with a separator.
    if len(layout.selected_fields) < len(layout.names) or body.data[body.end - 1] == ord(layout.separator):
        return False
    expected_count = len(grid.values) * (len(layout.names) - 1)
    for texts, codes, _ in grid.raw_columns.values():
        if layout.separator in "".join(texts):  # separators inside quoted cells
            counts = np.fromiter(map(str.count, texts, repeat(layout.separator)), np.int64, len(texts))
            expected_count += sum(int(counts.take(codes[rows]).sum()) for rows in split_into_row_blocks(len(codes)))
    return separator_count == expected_count


def _reparse_lossy_columns(grid: Grid, parsed: ParsedFrame, body: TextSlice, layout: Layout, schema: Schema) -> Grid:
    """Return `grid` with the raw text of each numeric column that needs it, and a sample of the other numeric cells."""
    dtypes = {index: type(dtype) for index, dtype in enumerate(parsed.frame.dtypes) if index not in grid.raw_columns}
    wide_columns = [index for index, dtype in dtypes.items() if dtype is not pl.Int32]
    float_columns = [index for index in wide_columns if dtypes[index] is pl.Float64]
    lossy_columns = sorted(
        {*_find_inexact_columns(grid.values, wide_columns), *_find_low_cardinality_columns(grid.values, float_columns)}
    )
    raw_columns = dict(grid.raw_columns)
    if lossy_columns:
        lossy_layout = layout._replace(selected_fields=tuple(layout.selected_fields[index] for index in lossy_columns))
        reparsed = _build_grid(read_frame(body, lossy_layout, schema._replace(numeric_dtypes={})))
        raw_columns.update(zip(lossy_columns, reparsed.raw_columns.values(), strict=True))
    numeric_sample = [
        cell
        for index, field in enumerate(layout.selected_fields)
        if index not in raw_columns
        for cell in (*schema.sample_cells[field], *parsed.missing_markers.get(field, ()))
    ]
    if schema.decimal_mark == "." and set(float_columns) - set(raw_columns) and body.contains(b"."):
        numeric_sample.append("0.5")  # the sampled cells of a column may all be integers
    return Grid(grid.values, dict(sorted(raw_columns.items())), numeric_sample)


def _find_inexact_columns(values: Floats, indices: list[int]) -> list[int]:
    """Return the columns that contain an infinity, or a value that may be a rounded integer."""
    magnitudes = [
        magnitude
        for batch in _iter_column_batches(values, indices)
        for magnitude in np.fmax(np.fmax.reduce(batch, 1, initial=0), -np.fmin.reduce(batch, 1, initial=0)).tolist()
    ]
    return [index for index, magnitude in zip(indices, magnitudes, strict=True) if magnitude >= MAX_EXACT_INTEGER]


def _find_low_cardinality_columns(values: Floats, indices: list[int]) -> list[int]:
    """Return the columns that may be class labels: they have few distinct values, and not nearly one for each row."""
    max_distinct_count = min(MAX_SPELLED_VALUES, max(MAX_SPELLED_VALUES // 5, 0.9 * len(values)))
    # A short prefix rules out most columns.
    for row_count in (2 * MAX_SPELLED_VALUES, 20 * MAX_SPELLED_VALUES, len(values)):
        batches = _iter_column_batches(values[:row_count], indices)
        counts = [count for batch in batches for count in _count_distinct_values(batch)]
        indices = [index for index, count in zip(indices, counts, strict=True) if count <= max_distinct_count]
    return indices


def _iter_column_batches(values: Floats, indices: list[int]) -> Iterator[Floats]:
    """Yield the columns, transposed. Short columns are batched to save NumPy calls, and a long one is not copied."""
    if (batch_size := CACHE_BLOCK_CELLS // max(1, len(values))) < 8:
        return (values.T[index : index + 1] for index in indices)
    return (values.T[indices[start : start + batch_size]] for start in range(0, len(indices), batch_size))


def _count_distinct_values(batch: Floats) -> list[int]:
    sorted_batch = np.sort(batch)  # NaN sorts last and compares as false, so it is not counted
    counts: list[int] = (1 + np.count_nonzero(sorted_batch[:, 1:] > sorted_batch[:, :-1], axis=1)).tolist()
    return counts
