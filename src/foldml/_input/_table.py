"""`Table`: ordered, named, immutable columns of numbers or text."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from operator import index as to_index
from typing import TypedDict, Unpack

import numpy as np
from numpy.typing import DTypeLike
lazy import pandas
lazy import polars

from foldml._base.arrays import AnyArray, Floats, freeze_array
from foldml._base.results import FoldmlError
from foldml._base.text import format_count, format_html_grid, format_number, format_text_grid
from foldml._input import _invariants
from foldml._input._column import Column, RowSelector, resolve_row_indices, wrap_column
from foldml._input._pandas_index import (
    IndexedRows,
    copy_pandas_index,
    create_unchecked,
    drop_pandas_index,
    get_fields,
    get_pandas_index,
)
from foldml._input._row_keys import RowKeys
from foldml._input._spellings import Spellings

Cell = float | str | None  # not a `type` statement, whose alias `isinstance` would reject
type Categories = tuple[str, ...] | None
"""The sorted unique values of a text column, or `None` for a numeric column."""

_PREVIEW_ROW_COUNT = 10
_PREVIEW_COLUMN_COUNT = 12


@dataclass(frozen=True, eq=False, repr=False)
class Table(IndexedRows):
    """An immutable table of named columns. Create one with `table.of` or `files.read_csv`.

    `values` is one read-only float64 matrix in row-major or column-major order. A missing value is NaN, and a text
    cell is an index into its column's `categories`, some of which may be unused. The constructor copies its
    arguments, and raises `FoldmlError` if they are invalid.

    >>> from foldml import expect, table
    >>> x = expect(table.of({"size": [1.5, None], "kind": ["a", "b"]}))
    >>> x.shape, x.columns, x["kind"]
    ((2, 2), ('size', 'kind'), Column(['a', 'b']))
    >>> x.rows()
    [{'size': 1.5, 'kind': 'a'}, {'size': None, 'kind': 'b'}]
    """

    columns: tuple[str, ...]
    values: Floats
    categories: tuple[Categories, ...]
    unnamed: bool = False
    """Whether the names are the defaults (`x0`, `x1`, ...), so that the column count must equal a model's."""
    spellings: tuple[tuple[str, Spellings], ...] = ()
    """The source text of numeric columns, by column name, so that class labels read as they were written."""
    time_zones: tuple[tuple[str, str], ...] = ()
    """The time zone of each date column whose source had one, by column name."""
    group_columns: tuple[str, ...] = ()
    """The columns that a holdout or fold used as groups. No model or step learns from them."""
    row_keys: RowKeys | None = None
    """The groups or times that a holdout or fold used, which inner validation follows by default."""
    categorical_columns: tuple[str, ...] = ()
    """The columns that had a categorical dtype in the source frame, which `interop.from_sklearn` restores."""

    def __post_init__(self) -> None:
        columns = _invariants.copy_column_names(self.columns)
        categories = _invariants.copy_categories(self.categories, len(columns))
        values = _invariants.copy_matrix(self.values, columns, categories)
        vars(self).update(
            columns=columns,
            values=freeze_array(values),
            categories=categories,
            unnamed=self.unnamed is True,
            spellings=_invariants.copy_named_entries("spellings", self.spellings, Spellings),
            time_zones=_invariants.copy_named_entries("time_zones", self.time_zones, str),
            group_columns=_invariants.copy_group_columns(self.group_columns, columns),
            row_keys=_invariants.copy_row_keys(self.row_keys, len(values)),
            categorical_columns=_invariants.copy_column_names(self.categorical_columns),
        )

    @cached_property
    def _stored_values(self) -> AnyArray:
        """The array that the table stores, which differs from `values` in a `NarrowTable`."""
        return self.values

    def __len__(self) -> int:
        return len(self._stored_values)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self._stored_values), len(self.columns)

    @cached_property
    def positions(self) -> Mapping[str, int]:
        """The index of each column, by name."""
        return index_column_names(self.columns)

    @cached_property
    def has_text(self) -> bool:
        return self.categories.count(None) != len(self.categories)

    @cached_property
    def all_finite(self) -> bool:
        """Whether no cell is missing or infinite."""
        cells = self._stored_values.ravel("K")
        # A sum is the fastest scan. The sum of finite cells is infinite only on overflow, which the second test covers.
        return math.isfinite(np.einsum("i->", cells)) or bool(np.isfinite(cells).all())

    __iter__ = None  # otherwise Python would iterate with x[0], x[1], ...; use `rows` or `columns`

    def __contains__(self, name: object) -> bool:
        return name in self.positions

    def __getitem__(self, name: str) -> Column[Cell]:
        """Return one column, with `None` for a missing value. An unknown name raises `KeyError`, as in a `dict`."""
        return copy_pandas_index(self, self._decode_column(self.positions[name]))

    def _decode_column(self, index: int) -> Column[Cell]:
        cells = self.values[:, index]
        is_missing = np.isnan(cells)
        if (categories := self.categories[index]) is not None:
            return wrap_column(np.where(is_missing, len(categories), cells).astype(np.int32), (*categories, None))
        if not is_missing.any():
            return wrap_column(cells.copy())
        uniques, codes = np.unique(cells, return_inverse=True)  # NaN sorts last
        return wrap_column(codes.astype(np.int32), (*uniques[:-1].tolist(), None))

    def take(self, rows: RowSelector) -> Table:
        """Return the rows that `rows` selects by index or as a boolean mask."""
        indices = resolve_row_indices(rows, self)
        is_row_major = self.values.flags.c_contiguous
        values = self.values.take(indices, axis=0) if is_row_major else self.values.T.take(indices, axis=1).T
        row_keys = None if self.row_keys is None else replace(self.row_keys, values=self.row_keys.values[indices])
        return drop_pandas_index(replace_table(self, values=values, row_keys=row_keys))

    def pick(self, positions: Sequence[int]) -> Table:
        """Return the columns at these indices. To select by name, use `table.select`."""
        indices = list(map(to_index, positions))
        names = tuple(self.columns[index] for index in indices)
        if len(set(names)) < len(names):
            raise FoldmlError("positions selects a column more than once; expected distinct column indices.")
        picked = wrap_table(
            names,
            self.values[:, indices],
            tuple(self.categories[index] for index in indices),
            spellings=self.spellings,
            time_zones=self.time_zones,
            categorical_columns=self.categorical_columns,
            group_columns=tuple(name for name in self.group_columns if name in names),
            row_keys=self.row_keys,
        )
        return copy_pandas_index(self, picked)

    def to_dict(self) -> dict[str, list[Cell]]:
        return {name: list(self[name]) for name in self.columns}

    def rows(self) -> list[dict[str, Cell]]:
        rows = zip(*self.to_dict().values(), strict=True) if self.columns else [()] * len(self)
        return [dict(zip(self.columns, row, strict=True)) for row in rows]

    def to_numpy(self) -> AnyArray:
        """Return a new matrix: float64 with NaN for a missing value or, if there is text, `object` with `None`."""
        if not self.has_text:
            return self.values.copy("K")
        return np.stack([self[name].to_numpy().astype(object) for name in self.columns], axis=1)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> AnyArray:
        return np.asarray(self.to_numpy(), dtype)

    def to_pandas(self) -> pandas.DataFrame:
        index = get_pandas_index(self)
        if not self.has_text:
            return pandas.DataFrame(self.values, index, list(self.columns), copy=True)
        return pandas.DataFrame({name: self._get_export_column(name).to_numpy() for name in self.columns}, index)

    def to_polars(self) -> polars.DataFrame:
        return polars.DataFrame({name: self._get_export_column(name).to_polars() for name in self.columns})

    def _get_export_column(self, name: str) -> Column[Cell]:
        """Like `self[name]`, but a numeric column keeps NaN for a missing value, and so stays float64."""
        index = self.positions[name]
        return wrap_column(self.values[:, index]) if self.categories[index] is None else self[name]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Table):
            return NotImplemented
        if self.columns != other.columns or len(self) != len(other):
            return False
        if self.categories == other.categories:
            return np.array_equal(self.values, other.values, equal_nan=True)
        return all(self[name] == other[name] for name in self.columns)

    def __hash__(self) -> int:
        return hash((self.columns, len(self)))

    def _build_preview(self) -> tuple[str, list[str], list[list[str]]]:
        """Return the title, the header and the first rows."""
        row_count, column_count = self.shape
        head = self.take(np.arange(min(row_count, _PREVIEW_ROW_COUNT)))
        head = head.pick(range(min(column_count, _PREVIEW_COLUMN_COUNT)))
        ellipsis_cells = ["..."] * (column_count > _PREVIEW_COLUMN_COUNT)
        body = [[*map(_format_cell, row.values()), *ellipsis_cells] for row in head.rows()]
        ellipsis_rows = [["..."] * len(body[0])] if body and row_count > _PREVIEW_ROW_COUNT else []
        title = f"Table of {format_count(row_count, 'row')} and {format_count(column_count, 'column')}"
        return title, [*head.columns, *ellipsis_cells], body + ellipsis_rows

    def __repr__(self) -> str:
        title, header, body = self._build_preview()
        return f"{title}\n{format_text_grid(header, body)}"

    def _repr_html_(self) -> str:
        title, header, body = self._build_preview()
        return f"<p>{title}</p>{format_html_grid(header, body)}"


class _TableMetadata(TypedDict, total=False):
    unnamed: bool
    spellings: tuple[tuple[str, Spellings], ...]
    time_zones: tuple[tuple[str, str], ...]
    group_columns: tuple[str, ...]
    row_keys: RowKeys | None
    categorical_columns: tuple[str, ...]


class _TableFields(_TableMetadata, total=False):
    columns: tuple[str, ...]
    values: Floats
    categories: tuple[Categories, ...]


def wrap_table(
    columns: tuple[str, ...], values: Floats, categories: tuple[Categories, ...], **metadata: Unpack[_TableMetadata]
) -> Table:
    """Return a `Table` of fields that foldml computed, without the constructor's validation and copy."""
    attributes = {"columns": columns, "values": make_contiguous(values), "categories": categories, **metadata}
    return create_unchecked(Table, attributes)


def replace_table(x: Table, **changes: Unpack[_TableFields]) -> Table:
    """Like `dataclasses.replace`, without the constructor's validation and copy. The pandas index is kept."""
    values = make_contiguous(changes["values"]) if "values" in changes else x.values
    index = x._pandas_index if len(values) == len(x) else None
    return create_unchecked(type(x), {**get_fields(x), **changes, "values": values, "_pandas_index": index})


def make_contiguous(values: AnyArray) -> AnyArray:
    """Return `values` in row-major or column-major order, without a copy if it is in either."""
    return values if values.flags.forc else np.ascontiguousarray(values)


@lru_cache(maxsize=16)
def index_column_names(columns: tuple[str, ...]) -> Mapping[str, int]:
    """Map each name to its index. The result is cached, because successive batches have the same names."""
    return {name: index for index, name in enumerate(columns)}


def _format_cell(cell: Cell) -> str:
    if isinstance(cell, float):
        return format_number(cell) if cell.is_integer() else f"{cell:.6g}"
    return "" if cell is None else cell
