"""Validation of `Features`, and their conversion to a `Table`.

A borrowed table may share memory with the caller's data, so it must not outlive the call that made it.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from returns.result import Failure, Result, Success

from foldml._base.arrays import AnyArray
from foldml._base.results import catch_resource_errors, collect_results
from foldml._base.text import format_type
from foldml._input._assembly import assemble_table, validate_table_size
from foldml._input._booleans import mark_boolean_columns
from foldml._input._cells import is_exact_as_float64, is_sequence, try_convert_array
from foldml._input._column_names import get_default_names, select_column_names
from foldml._input._frames import FrameAdapter, adapt_frame
from foldml._input._messages import ColumnReference, report_invalid_row
from foldml._input._narrow_table import NARROW_DTYPES, wrap_narrow_table
from foldml._input._pandas_index import copy_pandas_index, has_pandas_index, require_same_index
from foldml._input._rows import parse_rows
from foldml._input._table import Table, replace_table, wrap_table
from foldml._input._types import Features


@catch_resource_errors
def of(x: Features) -> Result[Table, str]:
    """Validate `x` and convert it to a `Table` that shares no memory with the caller's data.

    >>> of([[1, 2], [3, 4]]).unwrap().columns
    ('x0', 'x1')
    """
    source = adapt_frame(x) or x
    if isinstance(source, FrameAdapter):
        is_borrowed = source.is_zero_copy()
    else:  # an array of any other dtype is copied by its conversion
        is_borrowed = isinstance(source, np.ndarray) and source.dtype == np.float64
    return _borrow_with_spellings(x, source, None).map(
        lambda table: replace_table(table, values=table.values.copy("K")) if is_borrowed else table
    )


def borrow_table(x: Features, required_names: Sequence[str] | None = None) -> Result[Table, str]:
    """Validate `x` and return a borrowed table. Columns outside `required_names` may be omitted without being read."""
    return Success(x) if isinstance(x, Table) else borrow_unchecked_table(x, required_names).bind(reject_infinity)


def borrow_table_with_spellings(x: Features, required_names: Sequence[str] | None = None) -> Result[Table, str]:
    """Like `borrow_table`, but also record the boolean columns, which may become labels or be written to a file."""
    return _borrow_with_spellings(x, adapt_frame(x) or x, required_names)


def borrow_unchecked_table(
    x: Features | FrameAdapter, required_names: Sequence[str] | None = None
) -> Result[Table, str]:
    """Like `borrow_table`, but skip the scan for infinity, for a caller whose own computation detects it."""
    try:
        return _parse_features(x, required_names)
    except MemoryError:
        return Failure("There is not enough memory to convert x to float64; use fewer rows or columns.")


def reject_infinity(x: Table) -> Result[Table, str]:
    if x.all_finite or not (is_infinite := np.isinf(x.values)).any():
        return Success(x)
    row, index = np.argwhere(is_infinite)[0]
    return report_invalid_row(
        ColumnReference(x.columns[index]), row, "infinite value; expected a finite number, or None for a missing value."
    )


def _borrow_with_spellings(
    x: Features, source: Features | FrameAdapter, required_names: Sequence[str] | None
) -> Result[Table, str]:
    """`source` is the adapter of `x` if that is a frame, and otherwise `x` itself."""
    if isinstance(source, Table):
        return Success(source)
    return (
        borrow_unchecked_table(source, required_names)
        .bind(reject_infinity)
        .map(lambda table: table if source is x else copy_pandas_index(x, table))
        .map(lambda table: mark_boolean_columns(table, source))
    )


def _parse_features(x: object, required_names: Sequence[str] | None) -> Result[Table, str]:
    if isinstance(x, Table):
        return Success(x)
    if isinstance(x, np.ndarray):
        return _parse_array(x, required_names)
    if isinstance(x, Mapping):
        return select_column_names(list(x), required_names).bind(lambda names: _parse_mapping(x, names))
    if is_sequence(x):
        return parse_rows(x, required_names)
    if (frame := x if isinstance(x, FrameAdapter) else adapt_frame(x)) is not None:
        return (
            select_column_names(frame.names, required_names)
            .bind(lambda names: _parse_frame(frame, names))
            .map(lambda table: copy_pandas_index(x, table))
        )
    return Failure(
        f"x has type {format_type(type(x))}; expected a Table, a list of rows, a mapping of columns, "
        "a dense 2-D array, or an eager pandas, Polars or Arrow frame."
    )


def _parse_mapping(x: Mapping[str, object], names: Sequence[str]) -> Result[Table, str]:
    columns = list(map(x.__getitem__, names))
    table = assemble_table(names, columns)
    if type(table) is Failure or not (
        indexed := [(name, column) for name, column in zip(names, columns, strict=True) if has_pandas_index(column)]
    ):
        return table
    first_name, first_column = indexed[0]
    comparisons = collect_results(
        require_same_index(first_column, column, ColumnReference(first_name), ColumnReference(name))
        for name, column in indexed[1:]
    )
    return comparisons.map(lambda _: copy_pandas_index(first_column, table.unwrap()))


def _parse_frame(frame: FrameAdapter, names: Sequence[str]) -> Result[Table, str]:
    if isinstance(size_check := validate_table_size(frame.row_count, len(frame.names)), Failure):
        return size_check
    if (matrix := frame.try_get_matrix()) is not None:
        table = wrap_table(tuple(frame.names), matrix, (None,) * len(frame.names))
        # Unneeded columns stay, which avoids a copy, unless an infinity in one of them could cause a failure.
        if len(names) < len(frame.names) and not table.all_finite:
            return Success(table.pick([table.positions[name] for name in names]))
        return Success(table)
    indices = {name: index for index, name in enumerate(frame.names)}
    assembled = assemble_table(names, frame.read_columns([indices[name] for name in names]))
    if not (categorical_columns := tuple(frame.find_categorical_columns())):
        return assembled
    return assembled.map(lambda table: replace_table(table, categorical_columns=categorical_columns))


def _parse_array(x: AnyArray, required_names: Sequence[str] | None) -> Result[Table, str]:
    if x.dtype.names is not None and x.ndim == 1:
        return select_column_names(x.dtype.names, required_names).bind(
            lambda names: assemble_table(names, (x[name] for name in names))
        )
    if x.ndim != 2:
        return Failure(
            f"x has shape {x.shape}; expected a 2-D array of rows by columns. For one column, use .reshape(-1, 1)."
        )
    if isinstance(size_check := validate_table_size(*x.shape), Failure):
        return size_check
    names = get_default_names(x.shape[1])
    # A fit passes no `required_names`, and reads each cell often enough to justify converting them all at once.
    is_narrow = required_names is not None and x.dtype in NARROW_DTYPES and x.flags.aligned and is_exact_as_float64(x)
    if (values := np.asarray(x) if is_narrow else try_convert_array(x)) is not None:
        table = (
            wrap_narrow_table(names, values)
            if is_narrow
            else wrap_table(names, values, (None,) * len(names), unnamed=True)
        )
        if x.dtype.kind != "f":
            vars(table)["all_finite"] = True  # presets the cached property, which avoids a scan of the cells
        return Success(table)
    columns = x.T if isinstance(x, np.ma.MaskedArray) else np.asarray(x).T
    return assemble_table(names, list(columns)).map(lambda table: replace_table(table, unnamed=True))
