"""Validation and conversion of the caller's data, for the rest of foldml. Its public part is `foldml.table`."""

from foldml._input._assembly import validate_table_size
from foldml._input._booleans import get_boolean_columns
from foldml._input._categories import CategoryMatcher, parse_number
from foldml._input._cells import MAX_EXACT_INTEGER, is_sequence, pack_floats
from foldml._input._column import Column, wrap_column
from foldml._input._column_names import SelectedNames, get_default_names, parse_column_names
from foldml._input._dates import (
    DateColumn,
    DateEncoding,
    Order,
    Timestamps,
    detect_date_encoding,
    encode_date,
    encode_dates,
    fit_date_encoding,
    format_date,
    is_date_column,
    parse_date_column,
    subtract_epoch,
    try_parse_timestamp,
)
from foldml._input._factorization import factorize_objects
from foldml._input._features import borrow_table, borrow_table_with_spellings, borrow_unchecked_table, of
from foldml._input._hidden_columns import copy_row_metadata, get_hidden_names, hide_group_columns
from foldml._input._labels import (
    EncodedLabels,
    borrow_unchecked_numbers,
    column,
    encode_labels,
    parse_finite_numbers,
    parse_labels,
    parse_targets,
    weighted,
)
from foldml._input._matching import (
    UNSEEN_CATEGORY,
    align_columns,
    encode_features,
    find_column_indices,
    find_model_column_indices,
    parse_numeric_row,
    recode_column,
    require_columns,
    require_complete_numbers,
)
from foldml._input._messages import (
    ColumnReference,
    InputName,
    report_invalid_input,
    report_invalid_row,
    report_missing_columns,
    report_missing_model_columns,
    report_missing_value,
)
from foldml._input._narrow_table import get_stored_values, map_row_blocks
from foldml._input._pandas_index import (
    IndexedRows,
    copy_pandas_index,
    create_unchecked,
    drop_pandas_index,
    require_same_index,
)
from foldml._input._records import get_positional_cells, get_row_cells
from foldml._input._row_keys import GroupKeys, RowKeys, TimeKeys
from foldml._input._series import parse_series
from foldml._input._spellings import BOOLEAN_SPELLINGS, MAX_SPELLED_VALUES, Spellings
from foldml._input._table import Categories, Cell, Table, index_column_names, replace_table, wrap_table
from foldml._input._time_zones import find_time_zone
from foldml._input._training import (
    drop_group_columns,
    find_weighted_rows,
    parse_classification_data,
    parse_regression_data,
    require_same_length,
    validate_training_data,
)
from foldml._input._types import Features, Labels, Row

__all__ = [
    "BOOLEAN_SPELLINGS",
    "MAX_EXACT_INTEGER",
    "MAX_SPELLED_VALUES",
    "UNSEEN_CATEGORY",
    "Categories",
    "CategoryMatcher",
    "Cell",
    "Column",
    "ColumnReference",
    "DateColumn",
    "DateEncoding",
    "EncodedLabels",
    "Features",
    "GroupKeys",
    "IndexedRows",
    "InputName",
    "Labels",
    "Order",
    "Row",
    "RowKeys",
    "SelectedNames",
    "Spellings",
    "Table",
    "TimeKeys",
    "Timestamps",
    "align_columns",
    "borrow_table",
    "borrow_table_with_spellings",
    "borrow_unchecked_numbers",
    "borrow_unchecked_table",
    "column",
    "copy_pandas_index",
    "copy_row_metadata",
    "create_unchecked",
    "detect_date_encoding",
    "drop_group_columns",
    "drop_pandas_index",
    "encode_date",
    "encode_dates",
    "encode_features",
    "encode_labels",
    "factorize_objects",
    "find_column_indices",
    "find_model_column_indices",
    "find_time_zone",
    "find_weighted_rows",
    "fit_date_encoding",
    "format_date",
    "get_boolean_columns",
    "get_default_names",
    "get_hidden_names",
    "get_positional_cells",
    "get_row_cells",
    "get_stored_values",
    "hide_group_columns",
    "index_column_names",
    "is_date_column",
    "is_sequence",
    "map_row_blocks",
    "of",
    "pack_floats",
    "parse_classification_data",
    "parse_column_names",
    "parse_date_column",
    "parse_finite_numbers",
    "parse_labels",
    "parse_number",
    "parse_numeric_row",
    "parse_regression_data",
    "parse_series",
    "parse_targets",
    "recode_column",
    "replace_table",
    "report_invalid_input",
    "report_invalid_row",
    "report_missing_columns",
    "report_missing_model_columns",
    "report_missing_value",
    "require_columns",
    "require_complete_numbers",
    "require_same_index",
    "require_same_length",
    "subtract_epoch",
    "try_parse_timestamp",
    "validate_table_size",
    "validate_training_data",
    "weighted",
    "wrap_column",
    "wrap_table",
]
