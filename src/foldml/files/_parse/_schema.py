"""Inference of the fields that Polars parses as numbers. It uses a sample, and a wrong guess costs only time."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import polars as pl

from foldml.files import _numbers
from foldml.files._layout import Layout
from foldml.files._options import Options
from foldml.files._parse._grid import ParseHints

type Dtype = type[pl.DataType]

_SHORT_INTEGER_LINES = re.compile(r"(?:-?+(?:0|[1-9][0-9]{0,6}+)\n)++")
_INTEGER_LINES = re.compile(r"(?:[+-]?+(?:0|[1-9][0-9]{0,14}+)\n)++")
_DECIMAL_LINES = frozendict(
    {
        mark: re.compile(
            rf"(?:[+-]?+(?=[{mark}]?[0-9])(?:0|[1-9][0-9]{{0,14}}+|)(?:[{mark}][0-9]*+)?+(?:[eE][+-]?[0-9]+)?+\n)++"
        )
        for mark in ".,"
    }
)
_MIN_DISTINCT_FRACTION = 0.6
"""A sample from a column of 100 classes has fewer distinct cells than this fraction of its rows."""


class Schema(NamedTuple):
    """Each mapping is keyed by field index."""

    numeric_dtypes: Mapping[int, Dtype]
    """Every other field is parsed as text."""
    missing_markers: Mapping[int, str]
    """One marker for each field whose sample has any."""
    sample_cells: Mapping[int, Collection[str]]
    decimal_mark: str | None

    def force_text(self, fields: Collection[int]) -> Schema:
        dtypes = {field: dtype for field, dtype in self.numeric_dtypes.items() if field not in fields}
        return self._replace(numeric_dtypes=dtypes)


def infer_schema(rows: Sequence[Sequence[str]], layout: Layout, options: Options, hints: ParseHints) -> Schema:
    text_fields = layout.literal_fields | hints.text_fields
    columns = list(zip(*rows, strict=True))
    samples = {
        field: set(columns[field])
        for field in sorted(layout.selected_fields)
        if (name := layout.names[field]) and not options.is_declared_text(name) and field not in text_fields
    }
    mark = options.decimal or hints.decimal_mark
    mark = mark or _numbers.detect_decimal_mark([columns[field] for field in samples], layout.separator)
    dtypes, missing_markers = {}, {}
    for field, cells in samples.items():
        markers = cells & _numbers.COMMON_MISSING_MARKERS
        if options.missing:
            markers.update(cells.intersection(options.get_missing_markers(layout.names[field])))
        if markers:
            missing_markers[field] = max(markers)
        if (dtype := _infer_dtype(cells - markers if markers else cells, mark, len(rows))) is not None:
            dtypes[field] = dtype
    return Schema(dtypes, missing_markers, samples, mark)


def _infer_dtype(distinct_cells: Collection[str], decimal_mark: str | None, row_count: int) -> Dtype | None:
    lines = ("\n".join(distinct_cells) + "\n").replace(" \n", "\n")
    if decimal_mark is None or decimal_mark not in lines:
        if _SHORT_INTEGER_LINES.fullmatch(lines):
            return pl.Int32  # the fastest type to parse and to copy
        if _INTEGER_LINES.fullmatch(lines):
            return pl.Int64
    # A column of few distinct decimals may be class labels, and only its text distinguishes 1.5 from 1.50.
    is_continuous = len(distinct_cells) > _MIN_DISTINCT_FRACTION * row_count
    return pl.Float64 if decimal_mark and is_continuous and _DECIMAL_LINES[decimal_mark].fullmatch(lines) else None
