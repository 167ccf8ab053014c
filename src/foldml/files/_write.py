"""Writing tables to files. No function writes its format under the extension of another."""

import gzip
from collections.abc import Callable
from pathlib import Path

from returns.result import Failure, Result

from foldml import _input
from foldml._base import atomic, checks
from foldml._base.paths import FilePath
from foldml._base.results import FoldmlError, catch_resource_errors, get_error_message
from foldml._base.text import format_value
from foldml.files._csv_text import encode_text, format_csv
from foldml.files._formats import FileFormat, has_gzip_extension, has_tab_extension, parse_output_path
from foldml.table import Features, Table
lazy from foldml.files._excel._encode import encode_workbook
lazy from foldml.files._parquet._encode import encode_parquet

_SEPARATORS = (",", ";", "\t", "|")
_GZIP_LEVEL = 6


@catch_resource_errors
def write_csv(
    x: Features, path: FilePath, *, encoding: str = "utf-8", separator: str | None = None
) -> Result[Path, str]:
    """Write `csv_text(x)` to `path` atomically. Excel needs `encoding="utf-8-sig"` to display non-ASCII text.

    A name that ends in `.gz` is compressed. `separator` defaults to a tab for `.tsv`, and otherwise to a comma.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     write_csv({"size": [1, 2]}, Path(directory, "sizes.csv")).unwrap().read_text()
    'size\\n1\\n2\\n'
    """
    if separator is not None and not (isinstance(separator, str) and separator in _SEPARATORS):
        return checks.report_invalid_value("separator", separator, "',', ';', '\\t' or '|'")
    return parse_output_path(path, FileFormat.CSV).bind(
        lambda output_path: write_csv_file(x, output_path, encoding, separator, mark_text=True)
    )


def write_csv_file(
    x: Features, path: Path, encoding: str, separator: str | None, *, mark_text: bool
) -> Result[Path, str]:
    """Like `write_csv`, for validated arguments. `mark_text` is that of `format_csv`."""
    return (
        format_csv(x, separator or ("\t" if has_tab_extension(path) else ","), mark_text=mark_text)
        .bind(lambda text: encode_text(text, encoding))
        .map(lambda data: gzip.compress(data, _GZIP_LEVEL, mtime=0) if has_gzip_extension(path) else data)
        .bind(lambda data: atomic.write_file(path, data))
    )


@catch_resource_errors
def write_parquet(x: Features, path: FilePath) -> Result[Path, str]:
    """Write `x` to `path` atomically as Parquet, from which `read_parquet` returns an equal table.

    >>> import tempfile
    >>> from foldml import files
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     path = write_parquet({"zip": ["007", None], "size": [1.5, 2]}, Path(directory, "a.parquet")).unwrap()
    ...     files.read_parquet(path).unwrap().to_dict()
    {'zip': ['007', None], 'size': [1.5, 2.0]}
    """
    return _write_binary(x, path, FileFormat.PARQUET, encode_parquet)


@catch_resource_errors
def write_excel(x: Features, path: FilePath, *, sheet: str = "Sheet1") -> Result[Path, str]:
    """Write `x` to `path` atomically as an .xlsx workbook with one sheet. Text never becomes a formula or a number.

    >>> import tempfile
    >>> from foldml import files
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     path = write_excel({"note": ["=1+1"], "size": [0.1 + 0.2]}, Path(directory, "a.xlsx")).unwrap()
    ...     files.read_excel(path).unwrap().to_dict()
    {'note': ['=1+1'], 'size': [0.30000000000000004]}
    """
    return _write_binary(x, path, FileFormat.EXCEL, lambda data: encode_workbook(data, sheet))


def _write_binary(
    x: Features, path: FilePath, file_format: FileFormat, encode: Callable[[Table], bytes]
) -> Result[Path, str]:
    """Write the result of `encode`, which raises `FoldmlError` for a table that the format cannot hold."""

    def write_table(data: Table, output_path: Path) -> Result[Path, str]:
        if not data.columns:
            return Failure("x has no columns; expected at least one column to write.")
        try:
            return atomic.write_file(output_path, encode(data))
        except FoldmlError as error:
            return Failure(get_error_message(error))
        except UnicodeEncodeError as error:
            characters = format_value(error.object[error.start : error.end])
            return Failure(f"The table contains {characters}, which is not valid Unicode; replace that text.")

    return parse_output_path(path, file_format).bind(
        lambda output_path: _input.borrow_table_with_spellings(x).bind(lambda data: write_table(data, output_path))
    )
