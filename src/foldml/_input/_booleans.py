"""Detection of boolean columns. A table stores them as 0 and 1, and records them in its `spellings`."""

from collections.abc import Mapping

import numpy as np

from foldml._input._cells import has_boolean_cells, is_sequence
from foldml._input._frames import FrameAdapter
from foldml._input._records import get_named_cells
from foldml._input._spellings import BOOLEAN_SPELLINGS
from foldml._input._table import Table, replace_table


def mark_boolean_columns(table: Table, source: object) -> Table:
    """Record which columns of `table` hold booleans in `source`, the data that it was parsed from."""
    if not (names := [name for name in _find_boolean_columns(source) if name in table]):
        return table
    return replace_table(table, spellings=tuple((name, BOOLEAN_SPELLINGS) for name in names))


def get_boolean_columns(table: Table) -> list[str]:
    """Return the names of the columns that `table` has recorded as boolean."""
    return [name for name, spellings in table.spellings if spellings == BOOLEAN_SPELLINGS]


def _find_boolean_columns(source: object) -> list[str]:
    if isinstance(source, FrameAdapter):
        return source.find_boolean_columns()
    if isinstance(source, np.ndarray):
        return [name for name in source.dtype.names or () if source.dtype[name].kind == "b"]
    if isinstance(source, Mapping):
        return [name for name, cells in source.items() if has_boolean_cells(cells)]
    first_row = source[0] if is_sequence(source) and len(source) > 0 else None
    named_cells = first_row.items() if isinstance(first_row, Mapping) else get_named_cells(first_row, None) or ()
    return [name for name, cell in named_cells if isinstance(cell, bool | np.bool_)]
