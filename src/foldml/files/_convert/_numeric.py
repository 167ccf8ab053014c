"""Conversion of a column to numbers or booleans."""

import math
from collections.abc import Collection, Mapping, Sequence

from foldml import _input
from foldml._base.arrays import AnyArray, Floats
from foldml._base.messages import Argument, Parameter, build_message
from foldml._base.results import FoldmlError
from foldml._base.text import format_value
from foldml.files import _numbers
from foldml.files._convert._column import ConvertedColumn, TextColumn
from foldml.files._convert._history import ColumnType
from foldml.files._convert._profile import build_profile, parse_cells
from foldml.files._errors import build_error
from foldml.files._layout import format_manual_header_arguments
from foldml.files._numbers import ParsedNumber
from foldml.files._options import Options

_BOOLEAN_VALUES = frozendict(zip(_input.BOOLEAN_SPELLINGS.texts, _input.BOOLEAN_SPELLINGS.numbers, strict=True))
_MAX_STORED_TEXTS = 1_000


def convert_to_numbers(column: TextColumn, decimal_mark: str | None, options: Options) -> ConvertedColumn | None:
    """Return the converted column, or `None` if it is a text column."""
    # Most numeric columns need no normalization, so the raw texts are tried first.
    can_use_raw = not column.missing_markers and column.history.column_type is not ColumnType.BOOLEAN
    raw = column.raw
    if decimal_mark and can_use_raw and (values := _numbers.parse_plain_column(raw.texts, decimal_mark)) is not None:
        return _build_numeric_column(values, raw.texts, raw.codes)
    if (booleans := _convert_to_booleans(column)) is not None:
        return booleans
    if decimal_mark and (values := _numbers.parse_plain_column(column.cells, decimal_mark)) is not None:
        return _build_numeric_column(values, column.cells, column.codes)
    return _convert_formatted_numbers(column, decimal_mark, options)


def _convert_formatted_numbers(
    column: TextColumn, decimal_mark: str | None, options: Options
) -> ConvertedColumn | None:
    must_be_numeric = options.is_declared_numeric(column.name) or column.history.column_type is not None
    if not must_be_numeric and _is_text_only(column.cells):
        return None
    parsed = parse_cells(column.cells, mark := decimal_mark or ".")
    numbers = {cell: number for cell, number in parsed.items() if number is not None}
    unparsed_cells = parsed.keys() - numbers
    padded_cells = {cell for cell, number in numbers.items() if number.is_zero_padded}
    may_be_text = not must_be_numeric and (unparsed_cells or padded_cells or not numbers)
    if may_be_text and build_profile(column.row_counts, parsed).is_text:
        return None
    if unparsed_cells:
        raise _build_non_numeric_error(column, unparsed_cells, mark)
    is_forced = column.name in options.numbers
    if padded_cells and not is_forced and column.name not in (options.kinds or ()):
        raise column.build_cell_error(
            padded_cells,
            t"whose leading zero would be lost as a number; pass {column.text_argument} if the column contains "
            t"identifiers, or {Argument('numbers', [column.name])}.",
        )
    _validate_values(column, numbers, decimal_mark, allow_rounding=is_forced)
    unit_examples = dict(column.history.unit_examples)
    for cell, number in numbers.items():
        if number.value:
            unit_examples.setdefault(number.unit, cell)
    if conflict := find_unit_conflict(unit_examples):
        first_unit, second_unit = conflict
        raise column.build_cell_error(
            {cell for cell, number in numbers.items() if number.unit == second_unit and number.value},
            t"with a different unit from {format_value(unit_examples[first_unit])}; use one unit, "
            t"or pass {column.text_argument}.",
        )
    values = [numbers[cell].value if cell in numbers else math.nan for cell in column.cells]
    return _build_numeric_column(values, column.cells, column.codes)._replace(unit_examples=unit_examples)


def _build_numeric_column(values: Sequence[float], texts: Sequence[str], codes: AnyArray) -> ConvertedColumn:
    """Keep the source text of each number for use as a class label, unless there are far too many distinct texts."""
    if len(texts) <= _MAX_STORED_TEXTS:
        return ConvertedColumn(values, codes, spellings=_input.Spellings(values, texts))
    if len(values_by_text := dict(zip(texts, values, strict=True))) > _MAX_STORED_TEXTS:
        return ConvertedColumn(values, codes)
    spellings = _input.Spellings(list(values_by_text.values()), list(values_by_text))
    return ConvertedColumn(values, codes, spellings=spellings)


def _convert_to_booleans(column: TextColumn) -> ConvertedColumn | None:
    """Convert a column of only `true`, `false` and missing values to 1 and 0. An earlier chunk's type has priority."""
    if column.history.column_type is ColumnType.NUMBER:
        return None
    other_cells = (
        cell for cell in column.cells if cell.lower() not in _BOOLEAN_VALUES and not _numbers.is_missing_marker(cell)
    )
    if (first_other := next(other_cells, None)) is not None:
        if column.history.column_type is ColumnType.BOOLEAN:
            raise column.build_cell_error(
                {first_other, *other_cells},
                t"which has only true and false in earlier chunks; pass {column.text_argument}.",
            )
        return None
    values = [_BOOLEAN_VALUES.get(cell.lower(), math.nan) for cell in column.cells]
    if all(map(math.isnan, values)):
        return None
    return ConvertedColumn(values, column.codes, spellings=_input.BOOLEAN_SPELLINGS)


def _is_text_only(cells: list[str]) -> bool:
    """Return whether no cell is a number, and at least one cell is not a common missing marker."""
    return not _numbers.may_contain_numbers(cells) and not _numbers.COMMON_MISSING_MARKERS.issuperset(cells)


def _build_non_numeric_error(column: TextColumn, invalid_cells: Collection[str], decimal_mark: str) -> FoldmlError:
    line, cell = column.find_first(invalid_cells)
    if _numbers.is_number(cell):
        remedy = t"the decimal mark is {decimal_mark!r}, so use it in this cell, correct {Parameter('decimal')}"
    else:
        remedy = t"correct the cell, pass {Argument('missing', [cell])} if it marks a missing value"
    if line == column.layout.first_data_line:
        hint: str = build_message(
            t" If that line contains names or units, pass {format_manual_header_arguments(line)}."
        )
    else:
        hint = column.body.format_footer_hint(line)
    return build_error(
        t"line {line:,} has {format_value(cell)} in the numeric column {format_value(column.name)}; "
        t"{build_message(remedy)}, or pass {column.text_argument} if the column is categorical.{hint}"
    )


def _validate_values(
    column: TextColumn, numbers: dict[str, ParsedNumber], decimal_mark: str | None, allow_rounding: bool
) -> None:
    """Reject numbers that are infinite, depend on an unknown decimal mark, or would be rounded."""
    if infinite_cells := {cell for cell, number in numbers.items() if math.isinf(number.value)}:
        raise column.build_cell_error(
            infinite_cells,
            t"which is infinite; correct the cell, or pass {Argument('missing', sorted(infinite_cells))} "
            t"to read it as a missing value.",
        )
    if decimal_mark is None and (ambiguous_cells := set(filter(_numbers.is_ambiguous_number, numbers))):
        raise column.build_cell_error(
            ambiguous_cells,
            t"which may contain a decimal mark or a thousands separator; "
            t"pass {Argument('decimal', '.')} or {Argument('decimal', ',')}.",
        )
    if not allow_rounding and (inexact_cells := {cell for cell, number in numbers.items() if not number.is_exact}):
        raise column.build_cell_error(
            inexact_cells,
            t"an integer that float64 cannot represent exactly; pass {column.text_argument} if it is an identifier, "
            t"or {Argument('numbers', [column.name])} to round it.",
        )


def find_unit_conflict(unit_examples: Mapping[str, str]) -> tuple[str, str] | None:
    """Return the first two units that cannot be in one column."""
    # A bare 5 beside $6 is in dollars, but beside 6% it may be 5% or 500%.
    units = [unit for unit in unit_examples if unit or "%" in unit_examples]
    return (units[0], units[1]) if len(units) > 1 else None


def reject_mixed_decimal_marks(columns: Collection[TextColumn], decimal_mark: str, separator: str) -> None:
    if decimal_mark == "." and _numbers.is_point_default(separator):
        return
    for column in columns:
        if (cell := _numbers.find_conflicting_cell(column.cells, decimal_mark, separator)) is not None:
            raise column.build_cell_error(
                {cell},
                t"but other cells have the decimal mark {decimal_mark!r}; use one mark in the whole file, or pass "
                t"{Argument('decimal')} and, for a column that is not numeric, {Argument('text', [...])}.",
            )


def replace_numeric_markers(values: Floats, missing_markers: Sequence[str], decimal_mark: str | None) -> None:
    """Set `values` to NaN in place where they equal a marker numerically, so that `-200` also matches `-200.0`."""
    for marker in missing_markers:
        number = _numbers.parse_number(marker, decimal_mark or ".") or _numbers.parse_number(marker, ".")
        if number is not None:
            values[values == number.value] = math.nan
