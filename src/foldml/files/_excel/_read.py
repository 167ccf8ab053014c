"""Reading a sheet as CSV text that has one line for each row."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
from returns.result import Result
lazy import polars as pl

from foldml import _input
from foldml._base import checks
from foldml._base.messages import Argument
from foldml._base.paths import FilePath
from foldml._base.results import FoldmlError, catch_resource_errors, get_error_message
from foldml._base.text import format_value
from foldml.files import _fork_safety
from foldml.files._csv import extract_body, parse_table
from foldml.files._errors import build_error, try_read
from foldml.files._layout import Layout, detect_layout
from foldml.files._options import Options
from foldml.files._text import TextSlice
from foldml.table import Table
lazy from foldml.files._excel._archive import validate_content_size
lazy from foldml.files._excel._sheet import FormattedSheet, Sheet, convert_library_errors, format_cells, select_sheet

_LINE_BREAKS, _LINE_BREAK_SUBSTITUTES = "\n\r", "\u2028\u2029"
"""The substitutes are whitespace but end no line of CSV, so `skip`, `footer` and messages count the sheet's rows."""


@catch_resource_errors
def read_excel(
    path: FilePath,
    *,
    sheet: str | int | None = None,
    decimal: Literal[".", ","] | None = None,
    skip: int | None = None,
    footer: int | None = None,
    header: bool | None = None,
    names: Sequence[str] | None = None,
    columns: Sequence[str] | None = None,
    kinds: Mapping[str, _input.Categories] | None = None,
    text: Sequence[str] = (),
    numbers: Sequence[str] = (),
    missing: Sequence[str] | Mapping[str, Sequence[str]] = (),
    ignore_case: bool = False,
    empty_rows: bool = False,
) -> Result[Table, str]:
    """Read one sheet of an .xlsx, .xlsm, .xls or .ods workbook by the rules of `read_csv`, with rows for lines.

    - `sheet`: a name, or an index from 0. By default, the only visible sheet that has values.
    - `decimal`: the decimal mark of numbers that are stored as text.

    >>> import tempfile
    >>> from foldml import files
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     path = files.write_excel({"item": ["007", "012"], "price": [1.5, None]}, Path(directory, "shop.xlsx"))
    ...     read_excel(path.unwrap()).unwrap().to_dict()
    {'item': ['007', '012'], 'price': [1.5, None]}
    """

    def read_table(file_path: Path) -> Table:
        options = Options(
            separator=",",
            has_formula_guards=False,
            decimal=decimal,
            skip=skip,
            footer=footer,
            header=header,
            names=names,
            columns=columns,
            kinds=kinds,
            text=text,
            numbers=numbers,
            missing=missing,
            ignore_case=ignore_case,
            empty_rows=empty_rows,
        )
        if not isinstance(sheet, str | int | None) or isinstance(sheet, bool):
            raise FoldmlError(checks.report_invalid_value("sheet", sheet, "a name, or an index from 0").failure())
        _fork_safety.require_polars()
        validate_content_size(file_path.stat().st_size)
        with convert_library_errors():
            selected = select_sheet(file_path.read_bytes(), sheet)
            try:
                return _parse_sheet(selected, options)
            except FoldmlError as error:
                raise build_error(t"in sheet {format_value(selected.name)}: {get_error_message(error)}") from None

    return try_read(path, read_table)


def _parse_sheet(sheet: Sheet, options: Options) -> Table:
    formatted = format_cells(sheet, options.decimal)
    cells, options = formatted.cells, replace(options, decimal=formatted.decimal_mark)
    if has_line_breaks := any(column.str.contains(f"[{_LINE_BREAKS}]").any() for column in cells):
        cells = cells.select(pl.all().str.replace_many(list(_LINE_BREAKS), list(_LINE_BREAK_SUBSTITUTES)))
    content = TextSlice.from_str(cells.select(pl.all().replace("", None)).write_csv(include_header=False))
    content = content.drop_last_lines(options.footer or 0)
    layout = detect_layout(content, options)
    _reject_uncomputed_formulas(sheet, layout, options)
    data = parse_table(extract_body(content, layout, options), layout, options)
    _reject_ambiguous_numbers(formatted, data, layout)
    return _restore_line_breaks(data) if has_line_breaks else data


def _reject_uncomputed_formulas(sheet: Sheet, layout: Layout, options: Options) -> None:
    """Reject a formula that a library wrote without its result, which would otherwise be a missing value."""
    footer_start = sheet.texts.height - options.footer + 1 if options.footer else math.inf
    for column_index, (letters, rows) in sheet.uncomputed_formulas.items():
        row = next((row for row in sorted(rows) if layout.first_data_line <= row < footer_start), None)
        if row is not None and column_index - sheet.first_column in layout.selected_fields:
            raise build_error(
                t"cell {letters}{row} has a formula without a stored result; open and save the workbook in a "
                t"spreadsheet program, or exclude the column with {Argument('columns', [...])}."
            )


def _reject_ambiguous_numbers(formatted: FormattedSheet, data: Table, layout: Layout) -> None:
    for field_index, (row, cell) in formatted.ambiguous_cells.items():
        name = layout.names[field_index] if field_index in layout.selected_fields else ""
        if row >= layout.first_data_line and name in data and data.categories[data.positions[name]] is None:
            raise build_error(
                t"line {row:,} has the text {format_value(cell)} in column {format_value(name)}, which may contain a "
                t"decimal mark or a thousands separator; pass {Argument('decimal', '.')} or {Argument('decimal', ',')}."
            )


def _restore_line_breaks(data: Table) -> Table:
    translation = str.maketrans(_LINE_BREAK_SUBSTITUTES, _LINE_BREAKS)
    values, all_categories = data.values.copy("F"), list(data.categories)
    for index, categories in enumerate(data.categories):
        if categories:
            texts = [text.translate(translation) for text in categories]
            all_categories[index] = restored = tuple(sorted(set(texts)))
            codes = {text: code for code, text in enumerate(restored)}
            is_present = ~np.isnan(cells := values[:, index])
            cells[is_present] = np.array([codes[text] for text in texts])[cells[is_present].astype(np.intp)]
    return _input.replace_table(
        data,
        columns=tuple(name.translate(translation) for name in data.columns),
        values=values,
        categories=tuple(all_categories),
        spellings=tuple((name.translate(translation), spellings) for name, spellings in data.spellings),
    )
