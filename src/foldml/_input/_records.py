"""Access to one row that is not a mapping: a sequence, array, series, named tuple or structured-array record."""

import sys
from collections.abc import Sequence

import numpy as np

from foldml._input._cells import is_sequence
from foldml._input._frames import extract_series_data, list_cells


def get_row_cells(row: object) -> Sequence[object] | None:
    """Return the values of a one-dimensional sequence, array or series, or `None` for anything else."""
    if is_sequence(row):
        return row
    data = row if isinstance(row, np.ndarray) else extract_series_data(row)
    return None if data is None or getattr(data, "ndim", 1) != 1 else list_cells(data)


def get_named_cells(row: object, required_names: Sequence[str] | None) -> list[tuple[str, object]] | None:
    """Return the (name, value) pairs of `row`, or `None` if it has no names."""
    if isinstance(row, tuple) and (field_names := getattr(row, "_fields", None)) is not None:
        has_pandas_index = type(row).__name__ == "Pandas" and field_names[:1] == ("Index",)
        return list(zip(field_names, row, strict=False))[has_pandas_index:]  # the index is not a column
    if isinstance(row, np.void) and row.dtype.names is not None:
        return [(name, row[name]) for name in row.dtype.names]
    if (pandas := sys.modules.get("pandas")) is None or not isinstance(row, pandas.Series):
        return None
    names = list(map(str, keys := row.index.tolist()))
    # A numeric index is positional, unless the model was fitted on a frame with those numbers as column names.
    if any(isinstance(key, str) for key in keys) or (required_names and set(names).issuperset(required_names)):
        return list(zip(names, row.tolist(), strict=True))
    return None


def get_positional_cells(row: object, required_names: Sequence[str] | None) -> Sequence[object] | None:
    """Return the values of `row`, or `None` if it has names or is not a row."""
    if type(row) is list or type(row) is tuple:
        return row
    return get_row_cells(row) if get_named_cells(row, required_names) is None else None
