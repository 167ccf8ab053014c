"""Group columns that are hidden from a classifier or step, and that inner folds can still read by name."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, fields

import numpy as np

from foldml._input._column import Column, RowSelector, resolve_row_indices
from foldml._input._pandas_index import copy_pandas_index, create_unchecked
from foldml._input._table import Cell, Table, replace_table, wrap_table


@dataclass(frozen=True, eq=False, repr=False)
class _TableWithHiddenColumns(Table):
    """A table whose `hidden` columns are absent from `columns`, `values` and every export. `x[name]` returns them."""

    hidden: Table = field(kw_only=True)

    def __getitem__(self, name: str) -> Column[Cell]:
        return self.hidden[name] if name not in self and name in self.hidden else super().__getitem__(name)

    def take(self, rows: RowSelector) -> Table:
        indices = resolve_row_indices(rows, self)
        return _attach_columns(self._get_visible_table().take(indices), self.hidden.take(indices))

    def pick(self, positions: Sequence[int]) -> Table:
        return _attach_columns(super().pick(positions), self.hidden)

    def _get_visible_table(self) -> Table:
        return copy_pandas_index(self, create_unchecked(Table, _get_table_fields(self)))

    def __reduce__(self) -> tuple[object, ...]:
        return _attach_columns, (self._get_visible_table(), self.hidden)


def _attach_columns(x: Table, hidden: Table) -> Table:
    return copy_pandas_index(x, create_unchecked(_TableWithHiddenColumns, _get_table_fields(x) | {"hidden": hidden}))


def _get_table_fields(x: Table) -> dict[str, object]:
    return {table_field.name: getattr(x, table_field.name) for table_field in fields(Table)}


def get_hidden_names(x: Table) -> tuple[str, ...]:
    return x.hidden.columns if isinstance(x, _TableWithHiddenColumns) else ()


def hide_group_columns(x: Table, other_names: Collection[str] = ()) -> Table:
    """Hide the group columns of `x`, and those of `other_names` that it has.

    >>> from foldml import table
    >>> x = hide_group_columns(table.of({"patient": ["a", "b"], "age": [30, 40]}).unwrap(), ["patient"])
    >>> x.columns, x.take([1])["patient"]
    (('age',), Column(['b']))
    """
    if not (names := {name for name in (*x.group_columns, *other_names) if name in x}):
        return x
    visible = x.pick([index for index, name in enumerate(x.columns) if name not in names])
    hidden = x.pick(sorted(x.positions[name] for name in names))
    parts = [hidden, x.hidden] if isinstance(x, _TableWithHiddenColumns) else [hidden]
    values = np.column_stack([part.values for part in parts])
    return _attach_columns(
        visible,
        wrap_table(
            tuple(name for part in parts for name in part.columns),
            values,
            tuple(categories for part in parts for categories in part.categories),
        ),
    )


def copy_row_metadata(source: Table, target: Table) -> Table:
    """Return `target`, which has the same rows as `source`, with the row keys and hidden columns of `source`."""
    if len(source) != len(target):  # a custom step has removed rows, which its caller reports
        return target
    keyed = target if target.row_keys is source.row_keys else replace_table(target, row_keys=source.row_keys)
    return _attach_columns(keyed, source.hidden) if isinstance(source, _TableWithHiddenColumns) else keyed
