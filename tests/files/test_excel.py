"""Workbooks are written and inspected with openpyxl. Those in `workbooks/` were saved by LibreOffice."""

import csv
import struct
import zipfile
from datetime import date, datetime, time, timedelta
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.chart import BarChart
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from foldml import datasets, expect, files, limits, table
from tests.support import assert_fails

WORKBOOKS = Path(__file__).with_name("workbooks")


@pytest.fixture
def write_rows(tmp_path):
    def write_workbook(rows, edit=lambda sheet: None):
        workbook = openpyxl.Workbook()
        for row in rows:
            workbook.active.append(row)
        edit(workbook.active)
        workbook.save(path := tmp_path / "data.xlsx")
        return path

    return write_workbook


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([1e-12, 1 / 3, 1e300, -123456.789, 2**53], None),
        ([True, None, False], [1, None, 0]),
        ([1, "#N/A", "#DIV/0!", "n/a", "-"], [1, None, None, None, None]),
        (["x", "#N/A", "None"], ["x", None, "None"]),
        ([1, "2.5", " 3 ", "$4"], [1, 2.5, 3, 4]),
        (["007", "012", 345], ["007", "012", "345"]),
        (["a", "b", "c", 1e-12, True], ["a", "b", "c", "1e-12", "true"]),
        (["1,5", 1.234, "2.000,25", 1e-12], [1.5, 1.234, 2000.25, 1e-12]),
        (["1,234.5", 1.234, "2,000"], [1234.5, 1.234, 2000]),
        (["two\nlines", "two lines", 'a,"b"', "two\tlines", "'=1+1"], None),
        ([date(2024, 1, 5), None, date(1900, 1, 1)], ["2024-01-05", None, "1900-01-01"]),
        (
            [datetime(2024, 1, 5), datetime(2024, 1, 5, 10, 30, 1, 500_000)],
            ["2024-01-05T00:00:00", "2024-01-05T10:30:01.500000"],
        ),
        ([time(0), time(10, 30)], ["00:00:00", "10:30:00"]),
        ([timedelta(hours=30), timedelta(seconds=1.5)], [108_000, 1.5]),
        (["2024-01-05 00:00:00"], None),
    ],
    ids=lambda value: str(value)[:25],
)
def test_cells_are_converted(write_rows, cells, expected):
    path = write_rows([["row", "cell"], *enumerate(cells)])
    assert list(expect(files.read_excel(path))["cell"]) == (expected or cells)


def test_1904_date_system(write_rows):
    rows = [["day", "at"], [date(2024, 1, 5), time(10, 30)]]
    path = write_rows(rows, lambda sheet: setattr(sheet.parent, "epoch", CALENDAR_MAC_1904))
    assert expect(files.read_excel(path)).to_dict() == {"day": ["2024-01-05"], "at": ["10:30:00"]}


@pytest.mark.parametrize("extension", ["xlsx", "xlsm", "xls", "ods"])
def test_workbook_of_another_program(extension):
    path = WORKBOOKS / f"sales.{extension}"
    assert_fails(files.read_excel(path), "sheet 'Sales'", "line 7 ('Total')", "footer=1")
    assert expect(files.read_excel(path, footer=1)).to_dict() == {
        "shop": ["007", "012", "花"],
        "amount": [1.234567890123, None, 1e-12],
        "double": [2.469135780246, None, 2e-12],
        "open": [1, 0, 1],
        "day": ["2024-01-05", "2024-02-29", None],
        "at": ["2024-01-05T00:00:00", "2024-01-05T10:30:00", None],
        "time": ["10:30:00", "00:00:01", None],
        "elapsed": [108_000, 90, None],
    }


DATA_ROWS = [[1.5, "a"], [2, "b"], [3, "a"]]


@pytest.mark.parametrize(
    ("rows", "options", "is_readable"),
    [
        ([["Sales in May", None], [None, None], ["x", "k"], *DATA_ROWS], {}, True),
        ([["x", "k"], [1, "a"], [None, None], [2, "b"]], {}, True),
        ([["x", "k"], [1, "a"], [None, None], [2, "b"]], {"empty_rows": True}, True),
        ([["x", None, "k"], [1, None, "a"]], {}, True),
        ([[None, "x"], [0, 5], [1, 6]], {}, True),
        (DATA_ROWS, {}, False),
        (DATA_ROWS, {"header": False, "names": ["x", "k"]}, True),
        ([["x", "k"], ["cm", "unit"], *DATA_ROWS], {}, False),
        ([["x", "k"], *DATA_ROWS, ["Source: us", None]], {}, False),
        ([["x", "k"], *DATA_ROWS, ["Source: us", None]], {"footer": 1}, True),
        ([["x", "x"], *DATA_ROWS], {}, False),
        ([["x", "k"], *DATA_ROWS, ["oops", "a"]], {}, False),
        ([["x", "k"], *DATA_ROWS, ["oops", "a"]], {"columns": ["K"]}, True),
        ([["x", "k"], *DATA_ROWS, [-999, "A"]], {"missing": ["-999"], "ignore_case": True}, True),
        ([["x", "k"], *DATA_ROWS], {"kinds": {"x": ("1.5", "2b")}}, True),
        ([["x", "k"], *DATA_ROWS], {"text": ["x"]}, True),
        ([["x", "k"], *DATA_ROWS, ["007", "a"]], {"numbers": ["x"]}, True),
        ([["x", "k"]], {}, True),
    ],
)
def test_sheet_gives_the_same_table_or_message_as_csv(write_rows, tmp_path, rows, options, is_readable):
    with (csv_path := tmp_path / "data.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    actual, expected = files.read_excel(write_rows(rows), **options), files.read_csv(csv_path, **options)
    if is_readable:
        assert expect(actual) == expect(expected)
    else:
        assert actual.failure().partition("'Sheet': ")[2] == expected.failure().split(": ", 1)[1]


def test_rows_are_numbered_as_in_the_sheet_despite_margins_and_line_breaks(write_rows):
    rows = [[], [None, "Sales\nin\nMay"], [None, "price\n(USD)", "k"], *([None, *row] for row in DATA_ROWS)]
    path = write_rows([*rows, [None, "see\nbelow", "a"]], lambda sheet: sheet.merge_cells("B2:C2"))
    assert_fails(files.read_excel(path), "line 7 has", "footer=1")
    for options in ({}, {"skip": 2}, {"columns": ["price\n(USD)", "k"]}):
        data = expect(files.read_excel(path, footer=1, **options))
        assert data.to_dict() == {"price\n(USD)": [1.5, 2, 3], "k": ["a", "b", "a"]}


def test_numeric_cells_do_not_imply_the_decimal_mark_of_text(write_rows):
    path = write_rows([["x", "amount"], [1.5, "1,234"]])
    assert_fails(files.read_excel(path), "line 2", "'1,234'", "decimal=','")
    assert expect(files.read_excel(path, decimal=",")).to_dict() == {"x": [1.5], "amount": [1.234]}
    assert expect(files.read_excel(path, decimal=".")).to_dict() == {"x": [1.5], "amount": [1234]}
    assert expect(files.read_excel(path, text=["amount"])).to_dict() == {"x": [1.5], "amount": ["1,234"]}


def test_formula_without_a_result_fails_if_it_is_read(write_rows):
    path = write_rows([["x", "double"], [1, "=A2*2"], [2, "=A3*2"]])
    assert_fails(files.read_excel(path), "cell B2", "formula without a stored result")
    assert expect(files.read_excel(path, columns=["x"])).to_dict() == {"x": [1, 2]}
    path = write_rows([["x"], [1], [2], ["=SUM(A2:A3)"]])
    assert_fails(files.read_excel(path), "cell A4")


def test_sheet_selection(tmp_path):
    workbook, path = openpyxl.Workbook(), tmp_path / "a.xlsx"
    workbook.create_chartsheet("Chart").add_chart(BarChart())
    (hidden := workbook.create_sheet("Lists")).append(["hidden"])
    hidden.sheet_state = "hidden"
    workbook.save(path)
    assert_fails(files.read_excel(path), "empty or hidden", "'Lists'")
    assert_fails(files.read_excel(path, sheet=0), "sheet 'Sheet'", "is empty")
    workbook.create_sheet("R&D").append(["first"])
    workbook.save(path)
    assert expect(files.read_excel(path)).columns == ("first",)
    workbook.create_sheet("2024").append(["second"])
    workbook.save(path)
    assert_fails(files.read_excel(path), "'R&D', '2024'", "sheet='R&D'")
    for sheet, name in [("r&d", "first"), ("2024", "second"), (3, "second"), ("Lists", "hidden")]:
        assert expect(files.read_excel(path, sheet=sheet)).columns == (name,)
    for sheet in ("absent", 4, -1):
        assert_fails(files.read_excel(path, sheet=sheet), f"sheet is {sheet!r}", "'R&D'")
    assert_fails(files.read_excel(path, sheet=True), "a name, or an index")


def test_invalid_workbook_fails(write_rows, write_file, tmp_path):
    content = write_rows([["x"], *([n] for n in range(500))]).read_bytes()
    middle = len(content) // 2
    with zipfile.ZipFile(tmp_path / "other.zip", "w") as archive:
        archive.writestr("a.csv", "x\n1\n")
    truncated_xls = (WORKBOOKS / "sales.xls").read_bytes()[:2_000]
    corrupt = content[:middle] + bytes(50) + content[middle + 50 :]
    for invalid in (
        b"",
        b"x,y\n1,2\n",
        content[:middle],
        corrupt,
        truncated_xls,
        (tmp_path / "other.zip").read_bytes(),
    ):
        assert_fails(files.read_excel(write_file(invalid, "a.xlsx")), "not a valid .xlsx")
    xls = bytearray((WORKBOOKS / "sales.xls").read_bytes())
    xls[xls.index(struct.pack("<d", 1.234567890123)) - 3] = 2  # the high byte of that cell's column index
    assert_fails(files.read_excel(write_file(xls, "a.xls")), "not a valid .xlsx", "514 columns")
    assert_fails(files.read_excel(WORKBOOKS / "encrypted.xlsx"), "password-protected")
    assert_fails(files.read_excel(tmp_path / "absent.xlsx"), "readable file")


def test_size_limit_applies_after_decompression(write_rows, monkeypatch):
    path = write_rows([["x"], *[[1]] * 5_000])
    monkeypatch.setattr(limits, "FILE_BYTES", 2 * path.stat().st_size)
    assert_fails(files.read_excel(path), "content exceeds the limit")


def test_distant_cell_fails_unless_it_is_only_formatted(write_rows):
    path = write_rows([["x"], [1]], lambda sheet: sheet.cell(1_048_576, 16_384, 1))
    assert_fails(files.read_excel(path), "A1:XFD1048576")
    path = write_rows([["x"], [1]], lambda sheet: setattr(sheet["XFD1048576"], "number_format", "0.0"))
    assert expect(files.read_excel(path)).to_dict() == {"x": [1]}


def test_repeated_ods_cells_count_toward_the_range_limit(tmp_path):
    row = b'<table:table-row table:number-rows-repeated="1000000"><table:table-cell office:value-type="float" '
    row += b'office:value="1" table:number-columns-repeated="80"/></table:table-row></table:table>'
    with zipfile.ZipFile(WORKBOOKS / "sales.ods") as source, zipfile.ZipFile(tmp_path / "a.ods", "w") as copy:
        for name in source.namelist():
            copy.writestr(name, source.read(name).replace(b"</table:table>", row, 1))
    assert_fails(files.read_excel(tmp_path / "a.ods"), "used range", "exceeds the limit")


def test_written_text_stays_text(tmp_path):
    texts = ["=1+1", "{=A1}", "+1", "@x", "https://example.com", "007", "1e5", "TRUE", "#N/A", "<r>&</r>", " a\n"]
    path = expect(files.write_excel({"=A1": texts, "=a1": texts}, tmp_path / "a.xlsx", sheet="予測"))
    cells = [(cell.value, cell.data_type, cell.hyperlink) for cell in openpyxl.load_workbook(path)["予測"]["B"]]
    assert cells == [(text, "s", None) for text in ["=a1", *texts]]


def test_written_cells_have_their_types(tmp_path):
    path = expect(files.write_excel({"n": [1, None], "flag": [None, False]}, tmp_path / "a.xlsx"))
    cells = [cell for row in openpyxl.load_workbook(path).active.values for cell in row]
    assert list(map(repr, cells)) == ["'n'", "'flag'", "1", "None", "None", "False"]


@settings(max_examples=25)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1))
def test_floats_round_trip(tmp_path_factory, values):
    path = expect(files.write_excel({"x": values}, tmp_path_factory.getbasetemp() / "floats.xlsx"))
    assert list(expect(files.read_excel(path))["x"]) == values


def test_written_table_round_trips(tmp_path):
    for x in (datasets.penguins()[0], {"text": ["a\x01b", "_x0041_", "a\r\nb", "=1", "😀"], "flag": [True] * 5}):
        assert files.write_excel(x, tmp_path / "a.xlsx").bind(files.read_excel) == table.of(x)


def test_excel_limits_fail_instead_of_truncating(tmp_path):
    path = tmp_path / "a.xlsx"
    assert_fails(files.write_excel(np.zeros((1_048_576, 1)), path), "1,048,575 rows")
    assert_fails(files.write_excel(np.zeros((1, 16_385)), path), "16,384 columns")
    assert_fails(files.write_excel({"a": ["x", "😀" * 16_384]}, path), "x['a'], row 1", "32,768 characters")
    assert_fails(files.write_excel({"x" * 32_768: [1]}, path), "column name", "32,767")
    for sheet in ("", "a/b", "'a", "x" * 32, None):
        assert_fails(files.write_excel({"a": [1]}, path, sheet=sheet), "sheet is")
    assert not path.exists()
    assert expect(files.write_excel({"a": ["x" * 32_767]}, path).bind(files.read_excel))["a"][0] == "x" * 32_767
