"""Calls to the CSV reader of Polars. It returns the schema's numeric fields as numbers, and the others as codes."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from mmap import mmap
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from foldml._runtime import parallel
from foldml._runtime.cpu import get_cpu_count
from foldml.files import _numbers
from foldml.files._layout import Layout
from foldml.files._parse._schema import Dtype, Schema
from foldml.files._text import TextSlice

POLARS_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException)

_MIN_BYTES_PER_THREAD = 1 << 21
"""Polars divides a smaller input unevenly among its threads, so such an input is passed as one partition per thread."""
_MIN_PARTITION_BYTES = 1 << 16
_ZLIB_MAGICS = (b"x\x01", b"x^", b"x\x9c", b"x\xda")
"""Polars tries to decompress an input that starts with one of these."""


class ParsedFrame(NamedTuple):
    frame: pl.DataFrame
    """Each column holds numbers, or indices into its entry in `dictionaries`. Its name is its field index."""
    dictionaries: Mapping[int, list[str]]
    """The texts of each text column, by column index."""
    missing_markers: Mapping[int, Sequence[str]] = frozendict()
    """The markers found in numeric fields, by field index. The schema's sample may not contain them."""


def read_frame(body: TextSlice, layout: Layout, schema: Schema) -> ParsedFrame:
    text_names = [str(field) for field in layout.selected_fields if field not in schema.numeric_dtypes]
    try:
        return _collect_encoded(_scan_csv(body, layout, schema), text_names)
    except POLARS_ERRORS:
        if not schema.numeric_dtypes:
            raise
    # Some cell of a numeric field has padding, another numeric type or another missing marker, or is not a number.
    strings = _scan_csv(body, layout, schema._replace(numeric_dtypes={})).collect()
    dtypes = {str(field): dtype for field, dtype in schema.numeric_dtypes.items()}
    numeric_columns, markers = _cast_numeric_columns(strings, dtypes, schema.decimal_mark)
    text_names = [name for name in strings.columns if name not in numeric_columns]
    parsed = _collect_encoded(strings.with_columns(numeric_columns.values()).lazy(), text_names)
    return parsed._replace(missing_markers=markers)


def _collect_encoded(query: pl.LazyFrame, text_names: list[str]) -> ParsedFrame:
    """Run `query`, and dictionary-encode the columns `text_names`. Code 0 is the empty string."""
    # A cast is faster than a categorical type in the reader's schema.
    dtypes = {name: pl.Categorical(pl.Categories.random()) for name in text_names}
    # Polars discards the categories of a type as soon as no series refers to it.
    references = [pl.Series(name, dtype=dtype) for name, dtype in dtypes.items()]
    codes = [(pl.col(series.name).cast(series.dtype).to_physical() + 1).fill_null(0) for series in references]
    frame = (query.with_columns(codes) if codes else query).collect()
    dictionaries = {frame.get_column_index(name): ["", *map(str, dtype.categories)] for name, dtype in dtypes.items()}
    return ParsedFrame(frame, dictionaries)


def _cast_numeric_columns(
    strings: pl.DataFrame, dtypes: Mapping[str, Dtype], decimal_mark: str | None
) -> tuple[dict[str, pl.Series], dict[int, list[str]]]:
    """Cast the columns in `dtypes` that have only numbers and common missing markers. Also return those markers."""
    columns = _cast_losslessly(strings, dtypes)
    remaining = {name: dtype for name, dtype in dtypes.items() if name not in columns}
    stripped = strings.select(pl.col(remaining).str.strip_chars())
    is_missing = pl.all().is_in(list(_numbers.COMMON_MISSING_MARKERS))
    cleaned = stripped.select(pl.when(~is_missing).then(pl.all().str.replace(decimal_mark or ".", ".", literal=True)))
    recovered = _cast_losslessly(cleaned, remaining)
    # While the decimal mark is unknown, only an integer is unambiguous.
    widest_dtype = pl.Float64 if decimal_mark else pl.Int64
    recovered |= _cast_losslessly(cleaned, {name: widest_dtype for name in remaining if name not in recovered})
    markers = {
        int(name): list(stripped[name].filter(series.is_null()).drop_nulls().unique())
        for name, series in recovered.items()
    }
    return columns | recovered, markers


def _cast_losslessly(frame: pl.DataFrame, dtypes: Mapping[str, Dtype]) -> dict[str, pl.Series]:
    """Return the columns whose cast to `dtypes` turns no value into null."""
    converted = frame.select(pl.col(name).cast(dtype, strict=False) for name, dtype in dtypes.items())
    return {series.name: series for series in converted if series.null_count() == frame[series.name].null_count()}


def _scan_csv(body: TextSlice, layout: Layout, schema: Schema) -> pl.LazyFrame:
    source, skipped_line_count = _select_source(body)
    all_fields, dtypes = tuple(range(len(layout.names))), schema.numeric_dtypes
    null_values = {str(field): marker for field, marker in schema.missing_markers.items() if marker and field in dtypes}
    query = pl.scan_csv(
        source,
        glob=False,
        has_header=False,
        skip_lines=skipped_line_count,
        separator=layout.separator,
        decimal_comma=schema.decimal_mark == "," and pl.Float64 in dtypes.values(),
        schema={str(field): dtypes.get(field, pl.String) for field in all_fields},
        null_values=null_values or None,
    )
    return query if layout.selected_fields == all_fields else query.select(map(str, layout.selected_fields))


def _select_source(body: TextSlice) -> tuple[Path | bytes | list[bytes], int]:
    """Return the input for Polars, and the number of lines to skip in it. A large input is not copied."""
    data, size, thread_count = body.data, body.size, get_cpu_count()
    is_suffix = body.end == len(data) and (body.start == 0 or data[body.start - 1] == ord("\n"))
    source = body.path if isinstance(data, mmap) else data
    if source and is_suffix and size > thread_count * _MIN_BYTES_PER_THREAD and data[:2] not in _ZLIB_MAGICS:
        return source, data[: body.start].count(b"\n")
    # The prepended line prevents Polars from mistaking the first bytes of a partition for a compression header.
    offsets = _find_partition_offsets(body, min(thread_count, size // _MIN_PARTITION_BYTES))
    return [b"".join((b"\n", memoryview(data)[start:end])) for start, end in pairwise(offsets)], 1


def _find_partition_offsets(body: TextSlice, max_partition_count: int) -> list[int]:
    """Return row starts at roughly equal distances, followed by `body.end`."""
    offsets = [body.start]
    for start, _ in parallel.split_range(body.size, max_partition_count)[1:]:
        offset = body.data.find(b"\n", body.start + start, body.end) + 1
        if offsets[-1] < offset < body.end:
            partition = np.frombuffer(body.data, np.uint8, offset - offsets[-1], offsets[-1])
            is_inside_quotes = body.has_quotes() and np.count_nonzero(partition == ord('"')) % 2
            if not is_inside_quotes:
                offsets.append(offset)
    return [*offsets, body.end]
