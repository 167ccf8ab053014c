"""Formatting tables as CSV text that is safe to open in a spreadsheet."""

import re

from returns.result import Failure, Result, Success
lazy import polars as pl

from foldml import _input
from foldml._base.messages import Alternative, build_message
from foldml._base.results import catch_resource_errors
from foldml._base.text import format_value
from foldml.files import _fork_safety
from foldml.files._csv_marks import QuoteMarks, choose_quote_marks
from foldml.files._export import build_typed_frame
from foldml.files._formula_guard import add_formula_guard
from foldml.files._options import EXPECTED_ENCODING, is_text_encoding
from foldml.table import Features, Table

_NEEDS_QUOTES = re.compile(r'[",;|\t\r\n]|^\s|\s$|^$')
# On the command line, --encoding is the encoding of the input file.
_ENCODING_PARAMETER = Alternative("encoding", "--output-encoding")


@catch_resource_errors
def csv_text(x: Features) -> Result[str, str]:
    """Format `x` as CSV. Text that a spreadsheet would evaluate gets the prefix `'`, and a missing value is empty.

    A text column that would otherwise be read back differently, such as one of postal codes, is quoted.

    >>> print(csv_text({"label": ["=1+1", "a, b"], "score": [-0.5, None]}).unwrap())
    label,score
    '=1+1,-0.5
    "a, b",
    """
    return format_csv(x, ",")


def format_csv(x: Features, separator: str, *, mark_text: bool = True) -> Result[str, str]:
    """Like `csv_text`, with one of `,`, `;`, `|` and tab as `separator`.

    Without `mark_text`, text such as `0` or `true` is not quoted, which suits cells that were copied from a CSV file.
    """
    return _input.borrow_table_with_spellings(x).bind(lambda table: _format_table(table, separator, mark_text))


def encode_text(text: str, encoding: str) -> Result[bytes, str]:
    if not is_text_encoding(encoding):
        return Failure(
            build_message(t"{_ENCODING_PARAMETER} is {format_value(encoding)}; expected {EXPECTED_ENCODING}.")
        )
    try:
        return Success(text.encode(encoding))
    except UnicodeError as error:
        return _report_encode_error(error, encoding)


def _report_encode_error(error: UnicodeError, encoding: str) -> Failure[str]:
    characters = error.object[error.start : error.end] if isinstance(error, UnicodeEncodeError) else str(error)
    return Failure(
        build_message(
            t"The table contains {format_value(characters)}, which {encoding} cannot encode; "
            t"replace that text, or pass another {_ENCODING_PARAMETER}."
        )
    )


def _escape_cell(text: str, is_marked: bool) -> str:
    text = add_formula_guard(text)
    return '"' + text.replace('"', '""') + '"' if is_marked or _NEEDS_QUOTES.search(text) else text


def _format_table(x: Table, separator: str, mark_text: bool) -> Result[str, str]:
    if _fork_safety.POLARS_UNUSABLE.is_set():
        return Failure(_fork_safety.POLARS_UNUSABLE_MESSAGE)
    if not x.columns:
        return Failure("x has no columns; expected at least one column to write.")
    try:
        marks = choose_quote_marks(x) if mark_text else QuoteMarks()
        names = (_escape_cell(name, index in marks.names) for index, name in enumerate(x.columns))
        header = separator.join(names).encode()
        # Empty text is written as a missing value, which is how it is read.
        escaped_categories = [
            categories and [_escape_cell(text, index in marks.cells) if text else None for text in categories]
            for index, categories in enumerate(x.categories)
        ]
        frame = build_typed_frame(x, escaped_categories)
    except UnicodeError as error:
        return _report_encode_error(error, "utf-8")
    rows = _mark_empty_rows(frame).write_csv(include_header=False, separator=separator, quote_style="never")
    return Success(f"{header.decode()}\n{rows}")


def _mark_empty_rows(frame: pl.DataFrame) -> pl.DataFrame:
    """Write `""` in the first cell of each row of missing values, because `read_csv` skips a row of only separators."""
    if not all(series.has_nulls() for series in frame):
        return frame
    is_empty = frame.select(pl.all_horizontal(pl.all().is_null())).to_series()
    if not is_empty.any():
        return frame
    return frame.with_columns(pl.when(is_empty).then(pl.lit('""')).otherwise(pl.nth(0).cast(pl.String)).alias("0"))
