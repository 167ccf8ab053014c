"""Traversal of packed trees by the rows of a table, or by a single row."""

from collections.abc import Mapping

import numpy as np
from returns.result import Failure, Result, Success

from foldml import _input
from foldml._base.arrays import AnyArray, Codes, Floats, Ints, freeze_array
from foldml._base.results import collect_results
from foldml._input import Categories, Features, Row, Table
from foldml._trees._kernels import FeatureView, traverse
from foldml._trees.packed import PackedTrees, is_valid
from foldml._trees.validation import validate_structure

__all__ = [
    "FeatureView",
    "find_leaves",
    "flatten_matrix",
    "traverse_first_tree",
    "view_row",
    "view_table",
]


def flatten_matrix(values: Floats) -> tuple[Floats, int, int]:
    """Return a flat array, its row stride and its column stride, so that one kernel serves both memory layouts."""
    row_count, column_count = values.shape
    if values.flags.f_contiguous:
        return freeze_array(values.ravel("F")), 1, row_count
    return freeze_array(values.ravel("C")), column_count, 1


def view_table[L](packed: PackedTrees[L], x: Table) -> Result[FeatureView, str]:
    """Return `x` as the kernel reads it. It is copied only if it has dates, or categories that need recoding."""
    if not is_valid(packed) and isinstance(validation := validate_structure(packed), Failure):
        return validation
    if x.columns == packed.columns and x.categories == packed.categories and not packed.date_encodings:
        return Success(_view_matrix(packed, _input.get_stored_values(x), packed.column_indices, x.all_finite))

    def encode_column(index: int, name: str, categories: Categories) -> Result[Floats, str]:
        if (encoding := packed.date_encodings.get(name)) is not None:
            return _input.encode_dates(x, index, encoding)
        return _input.recode_column(x, index, categories, packed.exact_categories)

    def view_columns(indices: list[int]) -> Result[FeatureView, str]:
        # No split reads a column without training values, so its type does not matter.
        pairs = zip(indices, packed.categories, strict=True)
        if not packed.date_encodings and all(x.categories[index] == names or names == () for index, names in pairs):
            return Success(_view_matrix(packed, _input.get_stored_values(x), np.array(indices, np.int64), x.all_finite))
        columns = collect_results(map(encode_column, indices, packed.columns, packed.categories, strict=True))
        return columns.map(lambda values: _view_matrix(packed, np.array(values).T, packed.column_indices, False))

    return _input.find_model_column_indices(x, packed.columns).bind(view_columns)


def _view_matrix[L](packed: PackedTrees[L], values: AnyArray, column_indices: Ints, all_finite: bool) -> FeatureView:
    flat_values, row_stride, column_stride = flatten_matrix(values)
    column_offsets = freeze_array(column_indices * column_stride)
    return FeatureView(flat_values, row_stride, column_offsets, not all_finite, packed.has_categories)


def view_row[L](packed: PackedTrees[L], row: Row) -> FeatureView | None:
    """Convert a row of plain numbers, strings, dates and `None` quickly. On `None`, parse `[row]` as a table."""
    if not is_valid(packed) and isinstance(validate_structure(packed), Failure):
        return None
    if packed.has_categories or packed.date_encodings:
        if not isinstance(row, Mapping) or (record := _encode_record(packed, row)) is None:
            return None
        row = record
    values = _input.parse_numeric_row(row, packed.columns)
    return (
        None
        if values is None
        else FeatureView(freeze_array(values), 0, packed.column_indices, True, packed.has_categories)
    )


def _encode_record[L](packed: PackedTrees[L], row: Mapping[str, object]) -> dict[str, object] | None:
    """Replace the categories and dates of `row` by their numbers, or return `None` if one needs the batch path."""
    record = {**row}
    for name, matcher in packed.category_matchers.items():
        if type(cell := record.get(name, 0)) is str:
            record[name] = _input.UNSEEN_CATEGORY if (code := matcher.find_code(cell)) is None else code
        elif cell is not None:
            return None
    for name, encoding in packed.date_encodings.items():
        if name not in record or (number := _input.encode_date(record[name], name, encoding).value_or(None)) is None:
            return None
        record[name] = number
    return record


def traverse_first_tree[L](packed: PackedTrees[L], x: Features) -> Result[tuple[Codes, Floats], str]:
    """Return the node index of the leaf that each row reaches in the first tree, and the value of that leaf."""

    def traverse_table(table: Table) -> Result[tuple[Codes, Floats], str]:
        root, rows = packed.tree_offsets[:1], freeze_array(np.arange(len(table), dtype=np.int32))
        return view_table(packed, table).map(lambda features: traverse(packed.traversal_table, features, root, rows))

    return _input.borrow_table(x, packed.columns).bind(traverse_table)


def find_leaves[L](packed: PackedTrees[L], x: Features) -> Result[Codes, str]:
    return traverse_first_tree(packed, x).map(lambda outputs: outputs[0])
