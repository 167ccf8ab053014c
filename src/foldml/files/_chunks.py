"""Streaming a CSV file of any size in blocks of complete rows."""

import codecs
import csv
import gzip
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Unpack

import numpy as np
from returns.result import Result

from foldml import limits, table
from foldml._base import checks
from foldml._base.arrays import Bools
from foldml._base.paths import FilePath
from foldml._base.results import FoldmlError, expect
from foldml._base.text import format_value
from foldml._input import replace_table
from foldml.files._convert import History, build_parse_hints, convert_block
from foldml.files._csv import extract_body
from foldml.files._errors import try_read_items
from foldml.files._layout import Layout, detect_layout, reject_footer
from foldml.files._options import CsvOptions, Options
from foldml.files._parse import parse_grid
from foldml.files._source import is_gzip, is_utf8
from foldml.files._text import MAX_FOOTER_LINES, TextSlice, build_decode_error, build_line_length_error
from foldml.table import Column, Table
lazy from foldml.files._parse._scan import scan_text  # imports numba, which a small file does not need

type Chunk = tuple[Table, Column[float]]
type _Utf8Reader = Callable[[int, TextSlice], bytes]
"""Reads about that many more bytes as UTF-8, or none at the end of the file. The slice is the text that they follow."""

_BLOCK_BYTES = 1 << 23
_HEAD_BYTES = 1 << 20


def read_csv_chunks(
    path: FilePath, target: str, *, rows: int = 100_000, **options: Unpack[CsvOptions]
) -> Iterator[Result[Chunk, str]]:
    """Yield the features and the numeric `target` in chunks of at most `rows` rows. A failure is the last item.

    Memory use is independent of the file size. `options` are those of `read_csv`. Either the chunks together equal the
    result of `read_csv`, or the last item is a failure.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     _ = (path := Path(directory, "homes.csv")).write_text("size,price\\n1,10\\n2,20\\n3,30\\n")
    ...     [chunk.unwrap()[1] for chunk in read_csv_chunks(path, "price", rows=2)]
    [Column([10.0, 20.0]), Column([30.0])]
    """

    def read_chunks(file_path: Path) -> Iterator[Chunk]:
        validate_chunk_arguments(target, rows)
        for data, body, layout in _read_block_tables(file_path, _add_target(Options(**options), target)):
            _reject_missing_target(np.isnan(data.values[:, data.positions[target]]), target, body, layout)
            yield from split_into_chunks(data, target, rows)

    return try_read_items(path, read_chunks)


def validate_chunk_arguments(target: str, max_rows: int) -> None:
    expect(checks.validate_integer("rows", max_rows, 1, limits.ROWS))
    if not isinstance(target, str):
        raise FoldmlError(checks.report_invalid_value("target", target, "the name of a numeric column").failure())


def split_into_chunks(data: Table, target: str, max_rows: int) -> Iterator[Chunk]:
    x, t = expect(table.targets(data, target))
    for start in range(0, len(x), max_rows):
        rows = slice(start, start + max_rows)
        yield (x, t) if len(x) <= max_rows else (replace_table(x, values=x.values[rows].copy("K")), t[rows])


def _add_target(options: Options, target: str) -> Options:
    columns = None if options.selected_columns is None else tuple(dict.fromkeys([*(options.columns or ()), target]))
    return replace(options, columns=columns, target=target)


def _reject_missing_target(is_missing: Bools, target: str, body: TextSlice, layout: Layout) -> None:
    if is_missing.any():
        line = body.find_row_line(int(is_missing.argmax()), layout.separator)
        raise FoldmlError(
            f"line {line:,} has a missing value in the target column {format_value(target)}; "
            "remove that row or fill in the value."
        )


def _read_block_tables(path: Path, options: Options) -> Iterator[tuple[Table, TextSlice, Layout]]:
    """Yield the table of each block, with the text and layout that an error message needs."""
    footer = options.footer or 0
    with path.open("rb") as file, gzip.GzipFile(fileobj=file) if is_gzip(file) else file as stream:
        read_utf8 = _create_utf8_reader(stream.read, options.encoding)
        buffer = _read_head(read_utf8, options.skip or 0, footer)
        layout = detect_layout(_get_parsable_lines(buffer, footer), options)
        history, first_block = History(), None
        for body in _read_blocks(extract_body(buffer, layout, options), read_utf8, layout.separator, footer):
            if options.footer is None:
                reject_footer(body, layout, first_block)
            grid = parse_grid(body, layout, options, build_parse_hints(layout, history))
            data, history = convert_block(grid, body, layout, options, history)
            yield data, body, layout
            first_block = first_block or body


def _create_utf8_reader(read_bytes: Callable[[int], bytes], encoding: str) -> _Utf8Reader:
    if is_utf8(encoding):
        return lambda size, _: read_bytes(size)
    decoder = codecs.getincrementaldecoder(encoding)()

    def read_transcoded(size: int, previous: TextSlice) -> bytes:
        try:
            return decoder.decode(block := read_bytes(size), final=len(block) < size).encode(errors="surrogatepass")
        except UnicodeError as error:
            # A CRLF that straddles the two reads would be counted as two line ends.
            is_crlf_split = previous.data[previous.end - 1 : previous.end] + block[:1] == b"\r\n"
            raise build_decode_error(error, encoding, previous.find_line_number(previous.end) - is_crlf_split) from None

    return read_transcoded


def _get_parsable_lines(buffer: TextSlice, footer: int) -> TextSlice:
    """Return the lines that are certainly complete and above the footer.

    Until the end of the file, enough lines are withheld for footer detection to work on the last block.
    """
    return buffer.drop_last_lines(footer + (MAX_FOOTER_LINES + 2 if buffer.remaining_line_count is None else 0))


def _fill_buffer(buffer: TextSlice, read_utf8: _Utf8Reader, min_size: int, footer: int) -> TextSlice:
    """Read until the buffer has `min_size` bytes of parsable lines, or to the end of the file."""
    while buffer.remaining_line_count is None and _get_parsable_lines(buffer, footer).size < min_size:
        read_size = min_size + min_size // 8 - buffer.size if buffer.size < min_size else buffer.size
        if not (block := read_utf8(read_size, buffer)):
            return buffer._replace(remaining_line_count=0)
        data = buffer.data[buffer.start : buffer.end] + block
        buffer = buffer._replace(data=data, start=0, end=len(data))
        if len(data) - 1 - max(data.rfind(b"\n"), data.rfind(b"\r", -limits.LINE_BYTES)) >= limits.LINE_BYTES:
            raise build_line_length_error(buffer.find_line_number(buffer.end))
    return buffer


def _remove_prefix(buffer: TextSlice, prefix: TextSlice) -> TextSlice:
    return buffer._replace(start=prefix.end, first_line=prefix.find_line_number(prefix.end))


def _read_head(read_utf8: _Utf8Reader, skip: int, footer: int) -> TextSlice:
    """Return a buffer that starts after the first `skip` lines of the file."""
    buffer = _fill_buffer(TextSlice(b"", 0, 0, remaining_line_count=None), read_utf8, _HEAD_BYTES, footer).strip_bom()
    while skip and buffer.remaining_line_count is None:
        if (remainder := _remove_prefix(buffer, _get_parsable_lines(buffer, footer))).first_line > skip:
            break
        buffer = _fill_buffer(remainder, read_utf8, _HEAD_BYTES, footer)
    return _fill_buffer(buffer.skip_to_line(1 + skip), read_utf8, _HEAD_BYTES, footer)


def _read_blocks(buffer: TextSlice, read_utf8: _Utf8Reader, separator: str, footer: int) -> Iterator[TextSlice]:
    """Yield the rest of the file in blocks of complete rows."""
    min_size = _BLOCK_BYTES
    while (buffer := _fill_buffer(buffer, read_utf8, min_size, footer)).remaining_line_count is None:
        block = _drop_incomplete_row(_get_parsable_lines(buffer, footer), separator)
        if block.keeps_empty_rows:  # trailing blank rows count only if a later block has a value
            block = block.drop_trailing_blank_rows(separator)
        if block.size:
            yield block
        buffer, min_size = _remove_prefix(buffer, block), _BLOCK_BYTES if block.size else 2 * min_size
    yield _get_parsable_lines(buffer, footer)


def _drop_incomplete_row(block: TextSlice, separator: str) -> TextSlice:
    """Remove the last row if `block` ends inside one of its quoted cells."""
    if not block.has_quotes() or scan_text(block, separator, decimal_comma=False).is_well_formed:
        return block
    line_count = block.find_line_number(block.end) - block.first_line
    # An unclosed cell consumes the appended line, so its row ends after line `line_count`.
    reader = csv.reader(chain(block.iter_lines(), ["\n"]), delimiter=separator, skipinitialspace=True)
    try:
        complete_line_count = max((reader.line_num for _ in reader if reader.line_num <= line_count), default=0)
    except csv.Error:  # parsing the block reports this error with its line number
        return block
    return block.drop_last_lines(line_count - complete_line_count)
