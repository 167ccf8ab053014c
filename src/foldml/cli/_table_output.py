"""Writing a table to standard output, or to a file in the format of its extension."""

import json
from collections.abc import Callable
from pathlib import Path

import typer

from foldml import FoldmlError, Table, _input, expect
from foldml._base import atomic
from foldml._base.text import format_value
from foldml.cli._output import write_stdout
lazy from foldml import files
lazy from foldml.files import _csv_text, _formats, _write


def select_table_writer(path: Path | None, encoding: str, as_json: bool) -> Callable[[Table], object]:
    """Validate the output options before any work, and return the function that writes the table."""
    is_json = as_json or (path is not None and path.suffix.lower() == ".json")
    if path is None:
        _require_default_encoding(encoding)
        return lambda data: write_stdout(_format_json_rows(data) if is_json else _format_csv(data))
    if is_json:
        _require_default_encoding(encoding)
        if path.suffix.lower() not in (".json", ".txt") and _formats.get_declared_format(path) is not None:
            raise typer.BadParameter(f"--json conflicts with the extension of {format_value(str(path))}; use .json.")
        return lambda data: expect(atomic.write_file(path, _format_json_rows(data).encode()))
    file_format = expect(_formats.resolve_output_format(path, _formats.FileFormat.CSV))
    if file_format is _formats.FileFormat.CSV:
        expect(_csv_text.encode_text("", encoding))
        return lambda data: expect(_write.write_csv_file(data, path, encoding, None, mark_text=False))
    _require_default_encoding(encoding)
    write_file = files.write_excel if file_format is _formats.FileFormat.EXCEL else files.write_parquet
    return lambda data: expect(write_file(data, path))


def reject_table_extension(model_path: Path) -> None:
    if _formats.get_declared_format(model_path) not in (None, _formats.FileFormat.UNSUPPORTED):
        raise FoldmlError(
            f"Cannot write {format_value(str(model_path))}: the output is a model, not a table; "
            "use an extension such as .foldml, and foldml predict for predictions."
        )


def _require_default_encoding(encoding: str) -> None:
    if encoding != "utf-8":
        raise typer.BadParameter("--output-encoding applies only to a CSV file; pass -o FILE.csv, without --json.")


def _format_csv(data: Table) -> str:
    """A class or a copied cell such as `0` is not quoted as text, so it is written as in the input file."""
    return expect(_csv_text.format_csv(data, ",", mark_text=False))


def _format_json_rows(data: Table) -> str:
    boolean_columns = _input.get_boolean_columns(data)
    rows = (row | {name: bool(row[name]) for name in boolean_columns if row[name] is not None} for row in data.rows())
    return "[\n" + ",\n".join(map(json.dumps, rows)) + "\n]\n"
