"""Inspection of a workbook's ZIP archive, for what fastexcel would not report or would not survive."""

import io
import posixpath
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import reduce
from xml.etree import ElementTree

from foldml import limits
from foldml._base.messages import Alternative
from foldml._base.results import FoldmlError
from foldml._base.text import format_value
from foldml.files._errors import build_error

ZIP_MAGIC = b"PK"
_ENCRYPTED_STREAM_NAME = "EncryptedPackage".encode("utf-16-le")
_WORKBOOK_MEMBER = "xl/workbook.xml"
_ODS_MEMBER = "content.xml"
_BYTES_PER_LOADED_CELL = 32
_BLOCK_BYTES = 1 << 20
_BLOCK_OVERLAP_BYTES = 1 << 14
_ODS_REPETITION = re.compile(rb'table:number-(?:rows|columns)-repeated="([0-9]{1,20})"')
_NONEMPTY_CELL = re.compile(rb'r="([A-Z]{1,7})([0-9]{1,10})"[^<>]*+(?<!/)>(?!</)')
_FORMULA_WITHOUT_RESULT = re.compile(
    rb'<c r="([A-Z]{1,7})([0-9]{1,10})"(?![^<>]*t="str")[^<>]*+><f[^<>]*+>(?:[^<]*+</f>)?(?:<v ?/>|<v></v>)?</c>'
)


def build_invalid_workbook_error(detail: object) -> FoldmlError:
    remedy = Alternative("use files.read_csv", "change its extension to .csv")
    return build_error(
        t"it is not a valid .xlsx, .xlsm, .xls or .ods workbook ({format_value(str(detail).partition('\n')[0])}); "
        t"save it again as .xlsx without a password, or {remedy} if it is CSV."
    )


def validate_content_size(byte_count: int) -> None:
    if byte_count > limits.FILE_BYTES:
        raise FoldmlError(
            f"the content exceeds the limit of {limits.FILE_BYTES:,} bytes; save the sheet as CSV or Parquet."
        )


@contextmanager
def _open_archive(content: bytes) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            yield archive
    except FoldmlError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, LookupError, ValueError, SyntaxError) as error:
        raise build_invalid_workbook_error(error) from None


def inspect_archive(content: bytes) -> dict[str, str] | None:
    """Validate the size and the checksums. For .xlsx and .xlsm, return the archive member of each worksheet."""
    if not content.startswith(ZIP_MAGIC):
        if _ENCRYPTED_STREAM_NAME in content:
            raise FoldmlError("the workbook is password-protected; save a copy without the password.")
        return None
    with _open_archive(content) as archive:
        validate_content_size(sum(member.file_size for member in archive.infolist()))
        # fastexcel ignores the declared sizes. A member that is longer than declared fails this check.
        if (corrupt_member := archive.testzip()) is not None:
            raise build_invalid_workbook_error(f"wrong checksum of {corrupt_member}")
        return None if _ODS_MEMBER in archive.namelist() else _find_worksheet_members(archive)


def _find_worksheet_members(archive: zipfile.ZipFile) -> dict[str, str]:
    members = {name.lower().replace("\\", "/"): name for name in archive.namelist()}
    if _WORKBOOK_MEMBER not in members:
        raise build_invalid_workbook_error(f"no {_WORKBOOK_MEMBER}")
    targets = {
        relation.attrib["Id"]: posixpath.normpath(posixpath.join("/xl", relation.attrib["Target"])).lstrip("/").lower()
        for relation in ElementTree.fromstring(archive.read(members["xl/_rels/workbook.xml.rels"]))
        if relation.attrib["Type"].endswith("/worksheet")
    }
    return {
        sheet.attrib["name"]: members[targets[value]]
        for sheet in ElementTree.fromstring(archive.read(members[_WORKBOOK_MEMBER])).iterfind(".//{*}sheet")
        for key, value in sheet.attrib.items()
        if key.endswith("}id") and value in targets
    }


def _count_ods_cells(sheet: bytes) -> int:
    """Return the size of the range from A1 to the last value. One XML element may stand for many rows or cells."""
    row_number = row_count = column_count = 0
    for row in sheet.split(b"<table:table-row")[1:]:
        row_number += _sum_repetitions(row[: row.find(b">")], 1)
        if (last_value := row.rfind(b"office:value-type=")) >= 0:
            cells = row[row.find(b">") : row.find(b">", last_value)]
            element_count = cells.count(b"<table:table-cell") + cells.count(b"<table:covered-table-cell")
            row_count, column_count = row_number, max(column_count, _sum_repetitions(cells, element_count))
    return row_count * column_count


def _sum_repetitions(markup: bytes, element_count: int) -> int:
    return element_count + sum(int(count) - 1 for count in _ODS_REPETITION.findall(markup))


def prepare_ods(content: bytes) -> bytes:
    """Validate the used ranges, and store each time cell as its ISO 8601 text, because fastexcel would drop it."""
    with _open_archive(content) as archive:
        cells = archive.read(_ODS_MEMBER)
        # fastexcel loads every sheet when it opens the workbook.
        _validate_cell_count(sum(map(_count_ods_cells, cells.split(b"</table:table>"))), "of all sheets")
        if b"office:time-value=" not in cells:
            return content
        cells = cells.replace(b'office:value-type="time"', b'office:value-type="string"')
        cells = cells.replace(b"office:time-value=", b"office:string-value=")
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as copy:
            for name in dict.fromkeys(archive.namelist()):
                copy.writestr(name, cells if name == _ODS_MEMBER else archive.read(name))
    return buffer.getvalue()


def scan_worksheet(content: bytes, member: str) -> Mapping[int, tuple[str, set[int]]]:
    """Validate the used range, and return the letters and rows of the formulas without a result, by column index.

    fastexcel allocates the whole range at once, and aborts the process if it cannot.
    """
    column_letters, formula_rows, row_count, block = set[bytes](), defaultdict[bytes, set[int]](set), 0, b""
    with _open_archive(content) as archive, archive.open(member) as stream:
        while new_bytes := stream.read(_BLOCK_BYTES):
            block = block[-_BLOCK_OVERLAP_BYTES:] + new_bytes
            if cells := _NONEMPTY_CELL.findall(block):
                letters, rows = zip(*cells, strict=True)
                column_letters.update(letters)
                row_count = max(row_count, *map(int, set(rows)))
            for column, row in _FORMULA_WITHOUT_RESULT.findall(block) if b"<f" in block else ():
                formula_rows[column].add(int(row))
    last_letters = max(column_letters, key=_parse_column_number, default=b"A")
    _validate_cell_count(row_count * _parse_column_number(last_letters), f"A1:{last_letters.decode()}{row_count}")
    return {_parse_column_number(column) - 1: (column.decode(), rows) for column, rows in formula_rows.items()}


def _validate_cell_count(cell_count: int, range_name: str) -> None:
    if cell_count > (max_cell_count := limits.FILE_BYTES // _BYTES_PER_LOADED_CELL):
        raise FoldmlError(
            f"the used range {range_name} exceeds the limit of {max_cell_count:,} cells; "
            "delete the values outside the table, or save the sheet as CSV."
        )


def _parse_column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, letters, 0)
