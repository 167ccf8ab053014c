"""Encoding a table as an .xlsx workbook."""

import io
import re
from typing import override

import numpy as np
import xlsxwriter

from foldml import _input
from foldml._base import checks
from foldml._base.results import FoldmlError
from foldml._base.text import format_count, format_value
from foldml.files._export import find_boolean_columns
from foldml.table import Table

_MAX_DATA_ROWS = 1_048_575
_MAX_COLUMNS = 16_384
_MAX_CELL_LENGTH = 32_767
_MAX_SHEET_NAME_LENGTH = 31
_SHEET_NAME = re.compile(r"(?!')[^\[\]:*?/\\\0-\x1f\ud800-\udfff\ufffe\uffff]+(?<!')")
_REMEDY = "write CSV or Parquet instead"


class _ExactFloat(float):
    """XlsxWriter formats a number with 16 digits, and some floats need 17."""

    __slots__ = ()

    @override
    def __format__(self, format_spec: str) -> str:
        return repr(self).upper().removesuffix(".0")


def encode_workbook(x: Table, sheet_name: str) -> bytes:
    _validate_limits(x, sheet_name)
    buffer, boolean_columns = io.BytesIO(), find_boolean_columns(x)
    workbook = xlsxwriter.Workbook(buffer, {"in_memory": True, "use_zip64": True})
    sheet = workbook.add_worksheet(sheet_name)
    # With the number format "@", a cell also stays text when it is edited.
    text_format = workbook.add_format({"num_format": "@"})
    header_format = workbook.add_format({"num_format": "@", "bold": True})

    for index, (name, values, categories) in enumerate(zip(x.columns, x.values.T, x.categories, strict=True)):
        sheet.write_string(0, index, name, header_format)
        rows = np.flatnonzero(~np.isnan(values))
        for row, value in zip((rows + 1).tolist(), values[rows].tolist(), strict=True):
            if categories is not None:
                sheet.write_string(row, index, categories[int(value)], text_format)
            elif name in boolean_columns:
                sheet.write_boolean(row, index, bool(value))
            else:
                sheet.write_number(row, index, _ExactFloat(value))
    sheet.freeze_panes(1, 0)
    workbook.close()
    return buffer.getvalue()


def _validate_limits(x: Table, sheet_name: object) -> None:
    """Reject what XlsxWriter would truncate or omit."""
    is_valid_name = isinstance(sheet_name, str) and _SHEET_NAME.fullmatch(sheet_name)
    if not is_valid_name or _count_code_units(str(sheet_name)) > _MAX_SHEET_NAME_LENGTH:
        expected = f"1 to {_MAX_SHEET_NAME_LENGTH} characters other than []:*?/\\, with no apostrophe at either end"
        raise FoldmlError(checks.report_invalid_value("sheet", sheet_name, expected).failure())
    if len(x) > _MAX_DATA_ROWS or len(x.columns) > _MAX_COLUMNS:
        raise FoldmlError(
            f"A table of {format_count(len(x), 'row')} and {format_count(len(x.columns), 'column')} exceeds Excel's "
            f"limit of {_MAX_DATA_ROWS:,} rows below the header and {_MAX_COLUMNS:,} columns; {_REMEDY}."
        )
    for name, values, categories in zip(x.columns, x.values.T, x.categories, strict=True):
        if _count_code_units(name) > _MAX_CELL_LENGTH:
            raise FoldmlError(f"The column name {_describe_long_text(name)}")
        long_codes = [code for code, text in enumerate(categories or ()) if _count_code_units(text) > _MAX_CELL_LENGTH]
        if categories and long_codes and (is_long := np.isin(values, long_codes)).any():
            row = int(is_long.argmax())
            problem = _describe_long_text(categories[int(values[row])])
            raise FoldmlError(_input.report_invalid_row(_input.ColumnReference(name), row, problem).failure())


def _count_code_units(text: str) -> int:
    """Return the length of `text` as Excel counts it. A lone surrogate raises `UnicodeEncodeError`."""
    return len(text.encode("utf-16-le")) // 2


def _describe_long_text(text: str) -> str:
    return (
        f"{format_value(text)} has {_count_code_units(text):,} characters, above Excel's limit of "
        f"{_MAX_CELL_LENGTH:,} for a cell; shorten it, or {_REMEDY}."
    )
