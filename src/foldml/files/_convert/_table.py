"""Conversion of a grid to a table. The decimal mark and the meaning of `NA` are inferred from all columns together."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from foldml import _input
from foldml._base.arrays import Floats
from foldml._base.messages import Argument
from foldml._base.results import FoldmlError, expect
from foldml._base.text import format_value
from foldml.files import _numbers
from foldml.files._convert._categorical import convert_to_categories
from foldml.files._convert._column import ConvertedColumn, TextColumn
from foldml.files._convert._history import ColumnHistory, ColumnType, History
from foldml.files._convert._numeric import (
    convert_to_numbers,
    reject_mixed_decimal_marks,
    replace_numeric_markers,
)
from foldml.files._errors import build_error
from foldml.files._layout import Layout
from foldml.files._options import Options
from foldml.files._parse import Grid, split_into_row_blocks
from foldml.files._text import TextSlice
from foldml.table import Table

EMPTY_COLUMN_HISTORY = ColumnHistory()
_EMPTY_HISTORY = History()


class Conversion(NamedTuple):
    """The mappings are keyed by column index, and omit the columns that the parser has already converted."""

    columns: Mapping[int, TextColumn]
    converted: Mapping[int, ConvertedColumn]
    numeric_candidates: Mapping[int, TextColumn]
    """The columns that neither an option nor the file's quotes declare as text."""
    decimal_mark: str | None


def convert_columns(grid: Grid, body: TextSlice, layout: Layout, options: Options) -> Table:
    """Fill in the text columns of `grid.values`, and return a table that takes ownership of that matrix."""
    return build_table(grid, convert_grid(grid, body, layout, options, _EMPTY_HISTORY), layout, options)


def convert_grid(grid: Grid, body: TextSlice, layout: Layout, options: Options, history: History) -> Conversion:
    expect(_input.validate_table_size(*grid.values.shape))
    columns, candidates = {}, {}
    for index, raw in grid.raw_columns.items():
        name = layout.names[field := layout.selected_fields[index]]
        is_literal = field in layout.literal_fields and not options.is_declared_numeric(name)
        markers, column_history = options.get_missing_markers(name), history.columns.get(index, EMPTY_COLUMN_HISTORY)
        columns[index] = column = TextColumn(
            name, field, raw, markers, body, layout, is_literal, options.has_formula_guards, column_history
        )
        if not name and any(column.cells):
            raise _build_unnamed_column_error(column)
        if not is_literal and not options.is_declared_text(name):
            candidates[index] = column
    mark = options.decimal or _infer_decimal_mark(grid, candidates.values(), layout.separator, history.decimal_mark)
    converted = {
        index: numbers
        for index, column in candidates.items()
        if column.history.column_type is not ColumnType.TEXT
        and (numbers := convert_to_numbers(column, mark, options)) is not None
    }

    def has_numeric_na() -> bool:
        return history.has_numeric_na or has_na_in_numbers(grid, columns, converted)

    for index, column in columns.items():
        if index not in converted:
            converted[index] = convert_to_categories(column, options, has_numeric_na)
        _decode_column(converted[index], out=grid.values[:, index])
    return Conversion(columns, converted, candidates, mark)


def build_table(grid: Grid, conversion: Conversion, layout: Layout, options: Options) -> Table:
    names = tuple(map(layout.names.__getitem__, layout.selected_fields))
    categories: list[_input.Categories] = [None] * len(names)
    spellings = []
    for index, converted in conversion.converted.items():
        categories[index] = converted.categories
        if converted.spellings:
            spellings.append((names[index], converted.spellings))
    for index, name in enumerate(names) if options.missing else ():
        if categories[index] is None:
            replace_numeric_markers(grid.values[:, index], options.get_missing_markers(name), conversion.decimal_mark)
    has_default_names = options.header is False and options.names is None and options.selected_columns is None
    table = _input.wrap_table(
        names, grid.values, tuple(categories), unnamed=has_default_names, spellings=tuple(spellings)
    )
    return table if all(names) else table.pick([index for index, name in enumerate(names) if name])


def _infer_decimal_mark(
    grid: Grid, columns: Collection[TextColumn], separator: str, earlier_mark: str | None
) -> str | None:
    texts = (column.cells if column.missing_markers else column.raw.texts for column in columns)
    if decimal_mark := earlier_mark or _numbers.detect_decimal_mark([grid.numeric_sample, *texts], separator):
        reject_mixed_decimal_marks(columns, decimal_mark, separator)
    return decimal_mark


def has_na_in_numbers(grid: Grid, columns: Mapping[int, TextColumn], converted: Mapping[int, ConvertedColumn]) -> bool:
    numeric_columns = (columns[index] for index, column in converted.items() if column.categories is None)
    return "NA" in grid.numeric_sample or any("NA" in column.cells for column in numeric_columns)


def _decode_column(column: ConvertedColumn, out: Floats) -> None:
    values = column.values if isinstance(column.values, np.ndarray) else _input.pack_floats(column.values)
    for rows in split_into_row_blocks(len(out)):
        values.take(column.codes[rows], out=out[rows], mode="clip")


def _build_unnamed_column_error(column: TextColumn) -> FoldmlError:
    line, cell = column.find_first(set(column.cells) - {""})
    return build_error(
        t"line {line:,} has {format_value(cell)} in column {column.field_index + 1}, which has no name in the header; "
        t"name it in the file or with {Argument('names', [...])}, exclude it with {Argument('columns', [...])}, "
        t"or pass {Argument('skip')} if the header is on a later line."
    )
