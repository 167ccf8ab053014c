"""Selecting a sheet, and loading its cells as text without loss.

fastexcel converts a whole column to one type, so a sheet is loaded once for each type that its cells need.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import fastexcel
import polars as pl

from foldml._base.messages import Argument, Parameter
from foldml._base.results import FoldmlError, get_error_message
from foldml._base.text import format_value, format_values
from foldml.files import _numbers
from foldml.files._errors import build_error
from foldml.files._excel._archive import (
    ZIP_MAGIC,
    build_invalid_workbook_error,
    inspect_archive,
    prepare_ods,
    scan_worksheet,
)

_TIMESTAMP_PATTERN = r"^[0-9]{4}-[0-9]{2}-[0-9]{2} [0-9:.]{8,12}$"
_ODS_DURATION_PATTERN = r"^(-?)P(?:([0-9]{1,5})D)?T([0-9]{1,7})H([0-9]{1,2})M([0-9]{1,2}(?:\.[0-9]+)?)S$"
_NEUTRAL_SEPARATOR = ";"
"""Unlike a comma, this separator implies no decimal mark."""
_MAX_XLS_COLUMNS = 256
_DAY_MILLISECONDS = 86_400_000
_MAX_DURATION_TIMESTAMP = "1930"
"""A duration is loaded as a timestamp that counts from 1900 or 1904, so an earlier timestamp may be one."""


class FormattedSheet(NamedTuple):
    cells: pl.DataFrame
    """Row `i` is row `i + 1` of the sheet. An empty cell or an error value is null."""
    decimal_mark: str
    ambiguous_cells: Mapping[int, tuple[int, str]]
    """By column index, the row number and text of the last number stored as text whose decimal mark is unknown."""


@dataclass(frozen=True, slots=True)
class Sheet:
    reader: fastexcel.ExcelReader
    is_ods: bool
    name: str
    is_visible: bool
    texts: pl.DataFrame
    """The cells as fastexcel formats them, which rounds a number to nine decimal places."""
    first_column: int
    uncomputed_formulas: Mapping[int, tuple[str, set[int]]]

    def load_cells(self, dtype: fastexcel.DType) -> pl.DataFrame:
        return self.reader.load_sheet(self.name, header_row=None, skip_rows=0, dtypes=dtype).to_polars()


@contextmanager
def convert_library_errors() -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        # Each Rust extension has its own panic class, which is a `BaseException` that fastexcel does not export.
        if isinstance(error, fastexcel.FastExcelError) or type(error).__name__ == "PanicException":
            raise build_invalid_workbook_error(str(error).removeprefix("calamine error: ")) from None
        raise


def select_sheet(content: bytes, requested: str | int | None) -> Sheet:
    """Return the requested sheet, or else the only visible sheet that has a value."""
    members = inspect_archive(content)
    is_ods = members is None and content.startswith(ZIP_MAGIC)
    reader = fastexcel.read_excel(prepare_ods(content) if is_ods else content)
    names = [name for name in reader.sheet_names if members is None or name in members]

    def load_sheet(name: str) -> Sheet:
        try:
            formulas = {} if members is None else scan_worksheet(content, members[name])
        except FoldmlError as error:
            raise build_error(t"in sheet {format_value(name)}: {get_error_message(error)}") from None
        loaded = reader.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        if not content.startswith(ZIP_MAGIC) and loaded.width > _MAX_XLS_COLUMNS:  # .xls has no checksum
            raise build_invalid_workbook_error(f"a sheet has {loaded.width:,} columns")
        first_column = next((column.absolute_index for column in loaded.selected_columns), 0)
        return Sheet(reader, is_ods, name, loaded.visible == "visible", loaded.to_polars(), first_column, formulas)

    if requested is not None:
        return load_sheet(_find_sheet_name(names, requested))
    sheets = (sheet for sheet in map(load_sheet, names) if sheet.is_visible and sheet.texts.width)
    match list(islice(sheets, 2)):
        case [sheet]:
            return sheet
        case [first, _]:
            raise build_error(
                t"the workbook has several sheets with values; its sheets are {format_values(names, 20)}, "
                t"so pass one, such as {Argument('sheet', first.name)}."
            )
        case _:
            raise build_error(
                t"every sheet ({format_values(names, 20)}) is empty or hidden; expected a header and rows, "
                t"or the name of a hidden sheet as {Parameter('sheet')}."
            )


def _find_sheet_name(names: Sequence[str], requested: str | int) -> str:
    if isinstance(requested, int):
        matches = [name for index, name in enumerate(names) if index == requested]
    elif requested in names:
        return requested
    else:
        matches = [name for name in names if name.strip().casefold() == requested.strip().casefold()]
    if len(matches) != 1:
        raise build_error(
            t"{Parameter('sheet')} is {format_value(requested)}; expected one of {format_values(names, 20)}."
        )
    return matches[0]


def format_cells(sheet: Sheet, decimal_mark: str | None) -> FormattedSheet:
    """Format numbers exactly and dates as ISO 8601. Only the cells that hold text can imply a decimal mark."""
    if not sheet.texts.width:
        raise FoldmlError("the sheet is empty; expected a header and rows.")
    columns = list(map(_restore_precision, sheet.texts, sheet.load_cells("float"), strict=True))
    if sheet.is_ods:
        columns = list(map(_format_ods_times, columns))
    elif any(column.str.contains(_TIMESTAMP_PATTERN).any() for column in columns):
        serials = sheet.load_cells("duration")
        duration_indices = _find_duration_columns(sheet, serials)
        columns = [
            _format_times(column, serial.dt.total_milliseconds(), index in duration_indices)
            for index, (column, serial) in enumerate(zip(columns, serials, strict=True))
        ]
    if decimal_mark == "," or (decimal_mark is None and any(map(_has_comma_number, columns))):
        return _resolve_decimal_mark(sheet, columns, decimal_mark)
    return FormattedSheet(pl.DataFrame(columns), ".", {})


def _resolve_decimal_mark(sheet: Sheet, columns: list[pl.Series], decimal_mark: str | None) -> FormattedSheet:
    """Detect the decimal mark of the numbers that are stored as text, and format the other numbers with it."""
    # A cell is text if it is unchanged and does not convert to a boolean, as a number does.
    text_masks = [
        flags.is_null() & (column == original).fill_null(False)
        for flags, column, original in zip(sheet.load_cells("boolean"), columns, sheet.texts, strict=True)
    ]
    texts = [
        column.filter(is_text).unique(maintain_order=True).to_list()
        for column, is_text in zip(columns, text_masks, strict=True)
    ]
    decimal_mark = decimal_mark or _numbers.detect_decimal_mark(texts, _NEUTRAL_SEPARATOR)
    ambiguous_cells = {}
    for index, (column, is_text) in enumerate(zip(columns, text_masks, strict=True)):
        if decimal_mark == ",":
            columns[index] = column.zip_with(is_text, column.str.replace(r"^(-?[0-9]+)\.", "$1,"))
        elif decimal_mark is None and (cells := list(filter(_numbers.is_ambiguous_number, texts[index]))):
            row_index = (column.is_in(cells) & is_text).arg_true()[-1]
            ambiguous_cells[index] = (row_index + 1, column[row_index])
    return FormattedSheet(pl.DataFrame(columns), decimal_mark or ".", ambiguous_cells)


def _restore_precision(texts: pl.Series, numbers: pl.Series) -> pl.Series:
    """Replace each rounded number with its shortest exact form. A number stored as text always equals its value."""
    is_rounded = texts.cast(pl.Float64, strict=False) != numbers
    return numbers.cast(pl.String).alias(texts.name).zip_with(is_rounded.fill_null(False), texts)


def _has_comma_number(column: pl.Series) -> bool:
    candidates = column.filter(column.str.contains(r"\d[,，]\d")).unique()
    return any(_numbers.is_number(cell.strip()) for cell in candidates)


def _find_duration_columns(sheet: Sheet, serials: pl.DataFrame) -> set[int]:
    """Return the columns whose first date or time has an elapsed-time format such as `[h]:mm`."""
    indices_by_row: dict[int, list[int]] = {}
    for index, (texts, serial) in enumerate(zip(sheet.texts, serials, strict=True)):
        rows = serial.is_not_null().arg_true()
        if len(rows) and (texts[rows[0]] or "") < _MAX_DURATION_TIMESTAMP:
            indices_by_row.setdefault(rows[0], []).append(index)
    duration_indices = set()
    for row, indices in indices_by_row.items():
        loaded = sheet.reader.load_sheet(sheet.name, header_row=None, skip_rows=row, n_rows=1)
        duration_indices |= {index for index in indices if loaded.selected_columns[index].dtype == "duration"}
    return duration_indices


def _format_ods_times(texts: pl.Series) -> pl.Series:
    """Format the cells of a column alike. Times are durations if one of them is no time of day."""
    if texts.str.contains(r"^[0-9]{4}-[0-9]{2}-[0-9]{2}T").any():
        texts = texts.str.replace(r"^[0-9]{4}-[0-9]{2}-[0-9]{2}$", "${0}T00:00:00")
    if not texts.str.contains(_ODS_DURATION_PATTERN).any():
        return texts
    sign, *groups = texts.str.extract_groups(_ODS_DURATION_PATTERN).struct.unnest()
    days, hours, minutes, seconds = (group.cast(pl.Float64) for group in groups)
    magnitudes = ((((days.fill_null(0) * 24 + hours) * 60 + minutes) * 60 + seconds) * 1_000).round().cast(pl.Int64)
    milliseconds = (-magnitudes).zip_with(sign == "-", magnitudes)
    is_duration = not milliseconds.is_between(0, _DAY_MILLISECONDS, closed="left").all()
    timestamps = milliseconds.cast(pl.Datetime("ms")).dt.to_string("%F %T%.f").alias(texts.name)
    return _format_times(timestamps.zip_with(milliseconds.is_not_null(), texts), milliseconds, is_duration)


def _format_times(texts: pl.Series, milliseconds: pl.Series, is_duration: bool) -> pl.Series:
    """Format the date and time cells of a column alike: as seconds, times of day, dates or timestamps."""
    if not (is_time := milliseconds.is_not_null()).any():
        return texts
    if is_duration:
        formatted = (milliseconds / 1_000).cast(pl.String).str.strip_suffix(".0")
    elif (milliseconds % _DAY_MILLISECONDS == 0).all() and (milliseconds != 0).any():
        formatted = texts.str.strip_suffix(" 00:00:00")
    else:
        formatted = texts.str.replace(" ", "T").str.replace(r"\.[0-9]{3}$", "${0}000")
        if milliseconds.is_between(0, _DAY_MILLISECONDS, closed="left").all():
            formatted = formatted.str.slice(len("1899-12-31T"))
    return formatted.alias(texts.name).zip_with(is_time, texts)
