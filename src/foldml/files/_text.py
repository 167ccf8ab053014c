"""A slice of a CSV file's bytes, and its records as the `csv` module parses them."""

import codecs
import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from mmap import mmap
from pathlib import Path
from typing import NamedTuple

import numpy as np

from foldml import limits
from foldml._base.messages import Argument, build_message
from foldml._base.results import FoldmlError
from foldml._base.text import format_value
from foldml.files._errors import build_error
from foldml.files._formula_guard import remove_formula_guard

type Record = tuple[int, list[str]]
"""The number of the line on which a row starts, and the row's cells."""

MAX_FOOTER_LINES = 20
_LINE_END = re.compile(rb"\r\n?|\n")
_BLOCK_BYTES = 1 << 14

is_marked_empty_row = re.compile(r'""[^"\w]*').fullmatch
"""Matches a line such as `"",,`, which is how `write_csv` writes a row of missing values."""


def decode_bytes(data: bytes, encoding: str, get_first_line: Callable[[], int]) -> str:
    """Decode `data`. `get_first_line` counts lines, so it is called only for an error message."""
    try:
        return data.decode(encoding)
    except UnicodeError as error:
        raise build_decode_error(error, encoding, get_first_line()) from None


def build_decode_error(error: UnicodeError, encoding: str, first_line: int) -> FoldmlError:
    valid_prefix = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
    return build_error(
        t"line {first_line + len(_LINE_END.findall(valid_prefix)):,} is not valid {encoding}; if this is a CSV file, "
        t"pass its encoding, such as {Argument('encoding', 'cp932')} (Japanese Excel), 'cp1252' or 'latin-1' "
        t"(Western) or 'utf-16'."
    )


def build_line_length_error(line: int) -> FoldmlError:
    return FoldmlError(f"line {line:,} exceeds the limit of {limits.LINE_BYTES:,} bytes; expected a CSV file.")


def normalize_cells(cells: Sequence[str]) -> list[str]:
    """Strip whitespace and zero-width characters from each cell, and normalize it to NFC."""
    if (joined := "".join(cells)).isascii() and "\0" not in joined:
        return list(map(str.strip, cells))
    return [unicodedata.normalize("NFC", cell.strip().strip("\0\ufeff\u200b").strip()) for cell in cells]


def remove_formula_guards(cells: list[str]) -> list[str]:
    return list(map(remove_formula_guard, cells)) if "'" in "".join(cells) else cells


def count_line_breaks(cells: Sequence[str]) -> int:
    joined = " ".join(cells)
    return joined.count("\n") + joined.count("\r") - joined.count("\r\n")


def parse_rows_leniently(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    """Yield rows for detection and sampling, and stop at a syntax error. `TextSlice.iter_records` is strict."""
    try:
        yield from csv.reader(lines, delimiter=separator, skipinitialspace=True)
    except csv.Error:
        return


class TextSlice(NamedTuple):
    """The UTF-8 bytes `data[start:end]`, where `start` is the start of line number `first_line`."""

    data: bytes | mmap
    start: int
    end: int
    first_line: int = 1
    path: Path | None = None
    """The file that `data` maps, which Polars can read without a copy."""
    remaining_line_count: int | None = 0
    """The number of lines in the file after `end`, or `None` if the end of the file has not been read yet."""
    field_count: int = 0
    """The number of cells in a data row, or 0 before the layout is known."""
    keeps_empty_rows: bool = False
    """Whether a line of only separators is a row of missing values."""
    literal_fields: frozenset[int] = frozenset()
    """The fields in which whitespace is a value."""

    @staticmethod
    def from_str(text: str) -> TextSlice:
        data = text.encode(errors="surrogatepass")  # `iter_lines` rejects a lone surrogate, and reports its line
        return TextSlice(data, 0, len(data)).strip_bom()

    @property
    def size(self) -> int:
        return self.end - self.start

    def contains(self, text: bytes) -> bool:
        return self.data.find(text, self.start, self.end) >= 0

    def has_quotes(self) -> bool:
        return self.contains(b'"')

    def strip_bom(self) -> TextSlice:
        return self._replace(start=3) if self.data[:3] == codecs.BOM_UTF8 else self

    def skip_to_line(self, line: int) -> TextSlice:
        if line <= self.first_line:
            return self
        line_ends = _LINE_END.finditer(self.data, self.start, self.end)
        previous_end = next(islice(line_ends, line - self.first_line - 1, None), None)
        return self._replace(start=previous_end.end() if previous_end else self.end, first_line=line)

    def get_line(self, line: int) -> str:
        return self.skip_to_line(line).get_lines(1)

    def get_lines(self, count: int) -> str:
        """Return the first `count` lines."""
        return self.data[self.start : self.skip_to_line(self.first_line + count).start].decode(errors="replace")

    def get_last_lines(self, count: int) -> list[bytes]:
        tail_size = 256
        while True:
            tail_start = max(self.start, self.end - tail_size)
            lines = self.data[tail_start : self.end].splitlines(keepends=True)
            if tail_start == self.start or len(lines) > count:
                return lines[max(0, len(lines) - count) :]
            tail_size *= 8

    def sample_lines(self, max_count: int) -> list[str]:
        """Return at most `max_count` lines from evenly spaced offsets."""
        data, step, lines = self.data, self.size // max_count + 1, []
        for offset in range(self.start, self.end, step):
            stop = min(self.end, offset + step)
            if 0 < (start := data.find(b"\n", offset, stop) + 1) < (end := data.find(b"\n", start, stop)):
                lines.append(data[start:end].decode(errors="replace"))
        return lines

    def drop_last_lines(self, count: int) -> TextSlice:
        if count == 0:
            return self
        remaining = None if self.remaining_line_count is None else self.remaining_line_count + count
        return self._replace(end=self.end - sum(map(len, self.get_last_lines(count))), remaining_line_count=remaining)

    def drop_trailing_blank_rows(self, separator: str) -> TextSlice:
        blank_bytes, end = b" \t\r\n" + separator.encode(), self.end
        while end > self.start:
            block_start = max(self.start, end - _BLOCK_BYTES)
            if stripped_size := len(self.data[block_start:end].rstrip(blank_bytes)):
                line_end = _LINE_END.search(self.data, block_start + stripped_size, self.end)
                return self._replace(end=line_end.end()) if line_end else self
            end = block_start
        return self._replace(end=self.start)

    def find_line_number(self, offset: int) -> int:
        prefix = np.frombuffer(self.data, np.uint8, offset - self.start, self.start)
        is_line_end = prefix == ord("\n")
        if self.data.find(b"\r", self.start, offset) >= 0:
            is_carriage_return = prefix == ord("\r")
            is_line_end[1:] &= ~is_carriage_return[:-1]
            is_line_end |= is_carriage_return
        return self.first_line + int(np.count_nonzero(is_line_end))

    def find_row_line(self, row_index: int, separator: str) -> int:
        """Return the number of the line on which a row starts."""
        line, _ = next(islice(self.iter_records(separator), row_index, None))
        return line

    def iter_lines(self) -> Iterator[str]:
        return chain.from_iterable(io.StringIO(block, newline="") for block in self._decode_blocks())

    def _decode_blocks(self) -> Iterator[str]:
        start = self.start
        while start < self.end:
            line_end = _LINE_END.search(self.data, start + _BLOCK_BYTES, min(self.end, start + limits.LINE_BYTES))
            stop = line_end.end() if line_end else self.end
            if stop - start > limits.LINE_BYTES:
                raise build_line_length_error(self.find_line_number(min(start + _BLOCK_BYTES, self.end)))
            yield decode_bytes(self.data[start:stop], "utf-8", partial(self.find_line_number, start))
            start = stop

    def iter_records(self, separator: str) -> Iterator[Record]:
        """Yield the rows that are not blank, and the blank rows that are data.

        A blank row is data if it is marked like `"",,` or, with `keeps_empty_rows`, if another row follows it.
        """
        reader = csv.reader(self.iter_lines(), delimiter=separator, skipinitialspace=True, strict=True)
        line = first_line = self.first_line
        pending_empty_rows: list[Record] = []
        remainder = self

        def is_marked_row(line: int, cells: list[str]) -> bool:
            nonlocal remainder
            if len(cells) != self.field_count:
                return False
            remainder = remainder.skip_to_line(line)
            is_marked = is_marked_empty_row(remainder.get_lines(1)) is not None
            return is_marked or any(cells[field] for field in self.literal_fields)

        try:
            for cells in reader:
                if cells and (cells[0].strip() or any(map(str.strip, cells)) or is_marked_row(line, cells)):
                    if pending_empty_rows:
                        yield from pending_empty_rows
                        pending_empty_rows = []
                    yield line, cells
                elif self.keeps_empty_rows and (len(cells) > 1 or self.field_count == 1):
                    pending_empty_rows.append((line, [""] * self.field_count))
                line = first_line + reader.line_num
            if self.remaining_line_count is None:  # a later block may have another row
                yield from pending_empty_rows
        except csv.Error as error:
            raise FoldmlError(
                f"line {line:,} has a quote that is not closed at the end of its cell, or a cell that is too long "
                f'({format_value(str(error))}); close the quote, and escape each quote inside the cell as "".'
            ) from None

    def compute_footer_size(self, line: int) -> int | None:
        """Return the value of `footer` that drops `line` and the lines after it, if `line` is near the end."""
        if self.remaining_line_count is None:
            return None
        last_line = self.find_line_number(self.end - len(self.get_last_lines(1)[0]))
        return last_line - line + 1 + self.remaining_line_count if last_line - line < MAX_FOOTER_LINES else None

    def format_footer_hint(self, line: int) -> str:
        if (footer := self.compute_footer_size(line)) is None:
            return ""
        return build_message(t" If the table ends above that line, pass {Argument('footer', footer)}.")
