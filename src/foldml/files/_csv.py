"""Reading a CSV file in three stages: detect the layout, parse the rows into cells, and convert the columns."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from returns.result import Result

from foldml import _input
from foldml._base.paths import FilePath
from foldml._base.results import catch_resource_errors
from foldml.files._convert import convert_columns
from foldml.files._errors import try_read
from foldml.files._layout import Layout, detect_layout, reject_footer
from foldml.files._options import Options
from foldml.files._parse import parse_grid
from foldml.files._source import load_text
from foldml.files._text import TextSlice
from foldml.table import Table


@catch_resource_errors
def read_csv(
    path: FilePath,
    *,
    encoding: str = "utf-8",
    separator: str | None = None,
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
    """Read a plain or gzipped CSV file. If the file is ambiguous, the failure names the option that resolves it.

    - `separator`, `decimal`, `header`: detected from the file by default.
    - `skip`, `footer`: the number of lines above the header, and below the table.
    - `names`: column names that replace the header's. `columns`: the only columns to read.
    - `kinds`: the only columns to read (together with `columns`), each mapped to the categories that a model learned,
      to `None` for a numeric column, or to `()` for any other text, such as dates.
    - `text`: columns to read as text, without conversion. `numbers`: columns to read as numbers even if they look like
      identifiers.
    - `missing`: additional missing-value markers, for all columns or by column name.
    - `ignore_case`: merge categories such as `male` and `Male`.
    - `empty_rows`: read a line of only separators, or an empty line of a one-column file, as a row of missing values
      instead of skipping it. Such lines after the last value are still skipped.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     _ = (path := Path(directory, "shop.csv")).write_text("Prices\\n\\nitem;price\\n007;1.234,5\\n012;n/a\\n")
    ...     read_csv(path).unwrap().to_dict()
    {'item': ['007', '012'], 'price': [1234.5, None]}
    """

    def read_table(file_path: Path) -> Table:
        options = Options(
            encoding=encoding,
            separator=separator,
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
        content = load_text(file_path, encoding).drop_last_lines(footer or 0)
        layout = detect_layout(content, options)
        return parse_table(extract_body(content, layout, options), layout, options)

    return try_read(path, read_table)


def extract_body(text: TextSlice, layout: Layout, options: Options) -> TextSlice:
    """Return the data rows of `text`."""
    body = text.skip_to_line(layout.first_data_line)
    return body._replace(
        field_count=len(layout.names), keeps_empty_rows=options.empty_rows, literal_fields=layout.literal_fields
    )


def parse_table(body: TextSlice, layout: Layout, options: Options) -> Table:
    if options.footer is None:
        reject_footer(body, layout)
    return convert_columns(parse_grid(body, layout, options), body, layout, options)
