"""Construction of a table from its columns, within the size limits."""

from collections.abc import Iterable, Sequence

import numpy as np
from returns.result import Failure, Result, Success

from foldml import limits
from foldml._base.messages import build_message
from foldml._base.results import OK, get_error_message
from foldml._base.text import format_count, format_value
from foldml._input._cells import ParsedColumn, try_parse_unverified_categories
from foldml._input._frames import UnreadableDataError, convert_feature_series, find_cell_time_zone
from foldml._input._messages import ColumnReference, format_input_name, report_invalid_input
from foldml._input._series import parse_series
from foldml._input._table import Table, wrap_table

_DATE_LENGTH = len("2024-12-31")


def validate_table_size(row_count: int, column_count: int) -> Result[None, str]:
    if row_count <= limits.ROWS and column_count <= limits.COLUMNS and row_count * column_count <= limits.CELLS:
        return OK
    return Failure(
        f"A table of {format_count(row_count, 'row')} and {format_count(column_count, 'column')} exceeds the limit of "
        f"{limits.ROWS:,} rows, {limits.COLUMNS:,} columns and {limits.CELLS:,} cells; use fewer rows or columns."
    )


def assemble_table(
    names: Sequence[str], columns: Iterable[object], allows_unverified_categories: bool = False
) -> Result[Table, str]:
    """Copy `columns` into one column-major table. Each is a `ParsedColumn`, or a series that is parsed here.

    With `allows_unverified_categories`, a list of invalid cells becomes text for `recode_column` to verify.
    """
    matrix, categories, time_zones = np.empty((0, 0)), [], []
    for index, (name, column) in enumerate(zip(names, columns, strict=True)):
        if not isinstance(column, ParsedColumn):
            if isinstance(parsed := _parse_column(name, column, allows_unverified_categories), Failure):
                return parsed
            column, time_zone = parsed.unwrap()
            if time_zone is not None:
                time_zones.append((str(name), time_zone))
        row_count = len(column.values)
        if index == 0:
            if isinstance(size_check := validate_table_size(row_count, len(names)), Failure):
                return size_check
            matrix = np.empty((row_count, len(names)), order="F")
        if row_count != len(matrix):
            return report_invalid_input(
                ColumnReference(name),
                f"has {format_count(row_count, 'row')} but column {format_value(names[0])} has {len(matrix):,}; "
                "expected columns of the same length.",
            )
        matrix[:, index] = column.values
        categories.append(column.categories)
    return Success(wrap_table(tuple(map(str, names)), matrix, tuple(categories), time_zones=tuple(time_zones)))


def _parse_column(
    name: str, source: object, allows_unverified_categories: bool
) -> Result[tuple[ParsedColumn, str | None], str]:
    """Return the parsed column, and the name of its time zone if it has one."""
    try:
        series, time_zone = convert_feature_series(source)
        if isinstance(series, ParsedColumn):
            return Success((series, time_zone))
        parsed = parse_series(ColumnReference(name), series)
    except UnreadableDataError as error:
        return Failure(build_message(t"{format_input_name(ColumnReference(name))}: {get_error_message(error)}"))
    if isinstance(parsed, Failure):
        if not (allows_unverified_categories and isinstance(series, list)):
            return parsed
        unverified = try_parse_unverified_categories(series, parsed)
        return parsed if unverified is None else Success((unverified, None))
    column = parsed.unwrap()
    # Only the text of a timestamp has a T at this index, so other columns are not read again.
    if time_zone is None and column.categories and column.categories[0][_DATE_LENGTH : _DATE_LENGTH + 1] == "T":
        time_zone = find_cell_time_zone(series)
    return Success((column, time_zone))
