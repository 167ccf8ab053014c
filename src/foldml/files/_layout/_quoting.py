"""Interpretation of the optional quotes with which `write_csv` marks text columns and column names.

Other programs quote every field, every text field or only the fields that require it, and their quotes carry no
meaning here. They apply one policy to the whole header, so `write_csv` quotes only some of the names.
"""

import re
from typing import NamedTuple

from foldml.files._numbers import is_boolean, is_missing_marker, is_number
from foldml.files._text import Record, TextSlice, count_line_breaks

is_plain_token = re.compile(r"'*[!#-&(-+\--:<-{}~]+").fullmatch
"""Matches printable ASCII without spaces, quotes or separators (after any formula guard), which never needs quotes."""


class _Field(NamedTuple):
    text: str
    is_quoted: bool


class Quoting(NamedTuple):
    literal_fields: frozenset[int] = frozenset()
    """The fields whose cells are text, exactly as written."""
    literal_names: frozenset[int] = frozenset()
    """The fields whose name keeps its surrounding whitespace."""


def is_word(name: str) -> bool:
    """Return whether a program that quotes every text field would quote `name`."""
    return name.lstrip("_")[:1].isalpha() and not is_missing_marker(name) and not is_boolean(name)


def detect_quoting(text: TextSlice, header: Record, records: list[Record], separator: str) -> Quoting:
    """Find the columns that have a quoted name and only quoted cells, in a header that also has an unquoted name."""
    if len(header[1]) > 1 and '"' not in text.get_line(header[0]):
        return Quoting()
    (names,) = _read_fields(text, [header])
    bare_fields = {field for field, name in enumerate(names) if not name.is_quoted and is_word(name.text)}
    if not bare_fields and len(names) > 1:
        return Quoting()
    columns = _read_columns(text, records, len(names))
    optional_fields = {
        field for field, name in enumerate(names) if name.is_quoted and not _requires_quotes(name.text, separator)
    }
    if not bare_fields:
        has_bare_cells = not all(cell.is_quoted for cell in columns[0])
        return Quoting(literal_names=frozenset(optional_fields if has_bare_cells else ()))
    quoted_fields = {field for field, cells in enumerate(columns) if all(cell.is_quoted for cell in cells)}
    literal_fields = {
        field
        for field in optional_fields & quoted_fields
        if is_plain_token(names[field].text) or any(is_plain_token(cell.text.strip()) for cell in columns[field])
    }
    # One name is always left unquoted, even if its column is marked.
    is_mixed = len(names) == 1 or literal_fields or any(is_plain_token(names[field].text) for field in optional_fields)
    if is_mixed and len(bare_fields) == 1 and bare_fields <= quoted_fields:
        literal_fields.update(
            field for field in bare_fields for cell in columns[field] if not _requires_quotes(cell.text, separator)
        )
    return Quoting(frozenset(literal_fields), frozenset(optional_fields))


def is_header_quoted_differently(text: TextSlice, header: Record, records: list[Record]) -> bool:
    """Return whether the quotes distinguish `header` from the rows below it."""
    (names,) = _read_fields(text, [header])
    has_marked_name = any(name.is_quoted and is_plain_token(name.text) for name in names)

    def differs_from_cells(name: _Field, cells: list[_Field]) -> bool:
        if name.is_quoted:
            is_optional = is_plain_token(name.text) and not is_missing_marker(name.text)
            return bool(is_optional) and any(not cell.is_quoted and not is_missing_marker(cell.text) for cell in cells)
        if not cells or not is_word(name.text):
            return False
        if all(cell.is_quoted for cell in cells):
            return any(is_plain_token(cell.text) for cell in cells)
        return has_marked_name and all(is_number(cell.text) or is_boolean(cell.text) for cell in cells)

    return any(map(differs_from_cells, names, _read_columns(text, records, len(names)), strict=True))


def _requires_quotes(text: str, separator: str) -> bool:
    return any(character in text for character in (separator, '"', "\r", "\n"))


def _read_columns(text: TextSlice, records: list[Record], field_count: int) -> list[list[_Field]]:
    """Return the non-empty cells of each of the first `field_count` fields."""
    rows = _read_fields(text, records)
    return [[row[field] for row in rows if field < len(row) and row[field].text] for field in range(field_count)]


def _read_fields(text: TextSlice, records: list[Record]) -> list[list[_Field]]:
    """Recover from `text` which cells of `records` are quoted, which the `csv` module does not report."""
    rows = []
    for line, cells in records:
        text, offset, fields = text.skip_to_line(line), 0, []
        source = text.get_lines(1 + count_line_breaks(cells))
        for cell in cells:
            while source.startswith(" ", offset):
                offset += 1
            fields.append(_Field(cell, is_quoted := source.startswith('"', offset)))
            offset += len(cell) + (cell.count('"') + 2 if is_quoted else 0) + 1
        rows.append(fields)
    return rows
