"""Conversion of one block of a file, checked against the history of the earlier blocks."""

from collections.abc import Mapping
from itertools import chain

import numpy as np

from foldml import _input
from foldml._base.arrays import Floats
from foldml._base.messages import Argument
from foldml._base.text import format_number, format_value
from foldml.files import _numbers
from foldml.files._convert._categorical import accumulate_row_counts
from foldml.files._convert._history import ColumnHistory, ColumnType, History
from foldml.files._convert._numeric import (
    find_unit_conflict,
)
from foldml.files._convert._profile import build_block_profile, merge_profiles
from foldml.files._convert._table import EMPTY_COLUMN_HISTORY, Conversion, build_table, convert_grid, has_na_in_numbers
from foldml.files._errors import build_error
from foldml.files._layout import Layout
from foldml.files._options import Options
from foldml.files._parse import Grid, ParseHints
from foldml.files._text import TextSlice
from foldml.table import Table


def convert_block(
    grid: Grid, body: TextSlice, layout: Layout, options: Options, history: History
) -> tuple[Table, History]:
    """Like `convert_columns` for one block of a file. Fail if it contradicts a decision made for an earlier block."""
    conversion = convert_grid(grid, body, layout, options, history)
    if len(grid.values):
        cells = (column.cells for column in conversion.numeric_candidates.values())
        implied_marks = _numbers.iter_implied_marks(chain(grid.numeric_sample, *cells), layout.separator)
        is_implied = history.decimal_mark is None and any(implied_marks)
        history = History(
            {
                index: _update_column_history(index, grid, conversion, body, layout, options, history)
                for index in range(len(layout.selected_fields))
            },
            conversion.decimal_mark if is_implied else history.decimal_mark,
            history.has_numeric_na or has_na_in_numbers(grid, conversion.columns, conversion.converted),
        )
    if body.remaining_line_count is not None:
        _reject_changed_types(layout, options, history)
    return build_table(grid, conversion, layout, options), history


def build_parse_hints(layout: Layout, history: History) -> ParseHints:
    text_fields = frozenset(
        layout.selected_fields[index]
        for index, column in history.columns.items()
        if column.column_type in (ColumnType.TEXT, ColumnType.BOOLEAN)
    )
    return ParseHints(text_fields, history.decimal_mark)


def _update_column_history(
    index: int, grid: Grid, conversion: Conversion, body: TextSlice, layout: Layout, options: Options, history: History
) -> ColumnHistory:
    earlier, converted = history.columns.get(index, EMPTY_COLUMN_HISTORY), conversion.converted.get(index)
    if converted is not None and converted.categories is not None:
        row_counts = accumulate_row_counts(conversion.columns[index], options.ignore_case)
        updated = earlier._replace(column_type=ColumnType.TEXT, row_counts=row_counts)
    elif converted is not None and converted.spellings is _input.BOOLEAN_SPELLINGS:
        return ColumnHistory(ColumnType.BOOLEAN)
    elif converted is not None and converted.unit_examples:
        return ColumnHistory(ColumnType.NUMBER, unit_examples=converted.unit_examples)
    elif "" in earlier.unit_examples:
        return earlier
    elif not np.isnan(values := grid.values[:, index]).all():
        name = layout.names[layout.selected_fields[index]]
        return ColumnHistory(ColumnType.NUMBER, unit_examples=_add_bare_unit(earlier, values, name, body, layout))
    else:
        updated = earlier._replace(column_type=earlier.column_type or ColumnType.EMPTY)
    if (column := conversion.numeric_candidates.get(index)) is None:
        return updated
    profile = build_block_profile(column.row_counts, conversion.decimal_mark or ".")
    return updated._replace(profile=merge_profiles(earlier.profile, profile))


def _add_bare_unit(
    earlier: ColumnHistory, values: Floats, name: str, body: TextSlice, layout: Layout
) -> Mapping[str, str]:
    """Return the unit examples after a block of unformatted numbers."""
    if not (is_nonzero := np.abs(values) > 0).any():
        return earlier.unit_examples
    row_index = int(is_nonzero.argmax())
    examples = {**earlier.unit_examples, "": format_number(float(values[row_index]))}
    if conflict := find_unit_conflict(examples):
        raise build_error(
            t"line {body.find_row_line(row_index, layout.separator):,} has {format_value(examples[''])} in column "
            t"{format_value(name)}, with a different unit from {format_value(examples[conflict[0]])}; use one unit, "
            t"or pass {Argument('text', [name])}."
        )
    return examples


def _reject_changed_types(layout: Layout, options: Options, history: History) -> None:
    """Reject a column whose type in the whole file differs from the type that the first block determined."""
    for index, column in history.columns.items():
        name = layout.names[field := layout.selected_fields[index]]
        is_declared = field in layout.literal_fields or options.is_declared_text(name)
        if is_declared or options.is_declared_numeric(name):
            continue
        if column.column_type is ColumnType.TEXT and not column.profile.is_text:
            first_type, file_type = "text", "numbers or booleans"
        elif column.column_type is ColumnType.EMPTY and column.profile.is_text:
            first_type, file_type = "missing values", "text"
        else:
            continue
        raise build_error(
            t"the first rows of column {format_value(name)} were read as {first_type}, but the whole column reads as "
            t"{file_type}; pass {Argument('text', [name])} or {Argument('numbers', [name])}."
        )
