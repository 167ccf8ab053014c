"""Conversion of a sequence of rows to a table."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from operator import itemgetter
from typing import cast

import numpy as np
from returns.result import Failure, Result, Success

from foldml._base.text import format_count, format_value, format_values
from foldml._input._assembly import assemble_table, validate_table_size
from foldml._input._cells import try_convert_numbers
from foldml._input._column_names import SelectedNames, get_default_names, select_column_names
from foldml._input._messages import report_invalid_row
from foldml._input._records import get_named_cells, get_positional_cells
from foldml._input._table import Table, replace_table, wrap_table

_BLOCK_CELL_COUNT = 1 << 12
"""A block of this many Python numbers fits in the CPU cache."""


def parse_rows(rows: Sequence[object], required_names: Sequence[str] | None) -> Result[Table, str]:
    """Parse rows by name if the first row has names, and otherwise by position."""
    if len(rows) == 0:
        names = tuple(required_names or ())
        return Success(wrap_table(names, np.empty((0, len(names))), (None,) * len(names)))
    if isinstance(first_row := rows[0], Mapping):
        names = tuple(first_row)
    elif (named_cells := get_named_cells(first_row, required_names)) is not None:
        names = tuple(name for name, _ in named_cells)
    else:
        return _parse_positional_rows(rows, required_names)
    return select_column_names(names, required_names).bind(
        lambda selected_names: _parse_named_rows(rows, tuple(selected_names), required_names)
    )


def _parse_named_rows(
    rows: Sequence[object], names: tuple[str, ...], required_names: Sequence[str] | None
) -> Result[Table, str]:
    def flatten_records(records: Sequence[dict[str, object]]) -> list[object]:
        if len(names) > 1:  # with one name, `itemgetter` would not return a tuple
            return _flatten_rows(map(itemgetter(*names), records))
        return [record[name] for name in names for record in records]

    if isinstance(size_check := validate_table_size(len(rows), len(names)), Failure):
        return size_check
    allows_extra_columns, has_only_dicts = required_names is not None, _has_only_dicts(rows)
    records = list(rows) if has_only_dicts else [_convert_to_dict(row, required_names) for row in rows]
    if has_only_dicts or _has_only_dicts(records):
        dicts = cast("list[dict[str, object]]", records)  # checked on the line above
        with suppress(KeyError):
            if allows_extra_columns or set(map(len, dicts)) == {len(names)}:
                return _build_table(dicts, flatten_records, names, required_names)
    problems = (_find_record_problem(record, names, allows_extra_columns) for record in records)
    return next(report_invalid_row("x", row, problem) for row, problem in enumerate(problems) if problem)


def _has_only_dicts(rows: Sequence[object]) -> bool:
    return set(map(type, rows)) == {dict}


def _convert_to_dict(row: object, required_names: Sequence[str] | None) -> object:
    """Convert a row with unique names. Return any other row unchanged, for `_find_record_problem` to report."""
    if isinstance(row, Mapping):
        return dict(row)  # a plain dict raises on an absent key, where a defaultdict would insert it
    named_cells = get_named_cells(row, required_names)
    return row if named_cells is None or len(record := dict(named_cells)) < len(named_cells) else record


def _find_record_problem(record: object, names: Sequence[str], allows_extra_columns: bool) -> str | None:
    if not isinstance(record, Mapping):
        return f"{format_value(record)} has no unique column names, unlike row 0; expected rows of the same form."
    if missing_names := [name for name in names if name not in record]:
        return f"missing column {format_values(missing_names)}; add it, with None for a missing value."
    if not allows_extra_columns and (extra_names := [name for name in record if name not in names]):
        return f"unexpected column {format_values(extra_names)}; expected the same columns as row 0."
    return None


def _parse_positional_rows(rows: Sequence[object], required_names: Sequence[str] | None) -> Result[Table, str]:
    cell_rows: list[Sequence[object]] = []
    for index, row in enumerate(rows):
        if (cells := get_positional_cells(row, required_names)) is None:
            return report_invalid_row(
                "x",
                index,
                f"{format_value(row)} is not a list of values; expected every row to be a mapping or every row to be "
                "a list, such as [[1.0], [2.0]] for one column.",
            )
        if cell_rows and len(cells) != len(cell_rows[0]):
            return report_invalid_row(
                "x",
                index,
                f"{format_count(len(cells), 'value')}, but row 0 has {len(cell_rows[0]):,}; "
                "expected rows of the same length.",
            )
        if not cell_rows and isinstance(size_check := validate_table_size(len(rows), len(cells)), Failure):
            return size_check
        cell_rows.append(cells)
    names = get_default_names(len(cell_rows[0]))
    return _build_table(cell_rows, _flatten_rows, names, required_names).map(
        lambda table: replace_table(table, unnamed=True)
    )


def _flatten_rows(rows: Iterable[Sequence[object]]) -> list[object]:
    cells: list[object] = []
    deque(map(cells.extend, rows), maxlen=0)  # faster than `itertools.chain`
    return cells


def _build_table[R](
    rows: list[R],
    flatten_rows: Callable[[list[R]], list[object]],
    names: tuple[str, ...],
    required_names: Sequence[str] | None,
) -> Result[Table, str]:
    """Build a table from `rows`, whose cells `flatten_rows` returns in row-major order."""
    column_count = len(names)
    matrix, block_size = np.empty((len(rows), column_count)), 1 + _BLOCK_CELL_COUNT // max(1, column_count)
    # Rows are converted in blocks, because loading Python numbers from memory takes longer than converting them.
    for start in range(0, len(rows), block_size):
        if (numbers := try_convert_numbers(flatten_rows(rows[start : start + block_size]))) is None:
            cells = flatten_rows(rows)
            is_prediction = required_names is not None and not isinstance(required_names, SelectedNames)
            return assemble_table(names, (cells[index::column_count] for index in range(column_count)), is_prediction)
        matrix[start : start + block_size].reshape(-1)[:] = numbers
    return Success(wrap_table(names, matrix, (None,) * column_count))
