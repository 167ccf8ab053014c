"""Each CSV dialect of one table reads as the same table."""

import csv
import gzip
import io

import pandas as pd
import pytest

from foldml import datasets, expect, files, table
from tests.support import ROOT, assert_fails

ROWS = [
    ["name", "size", "count", "kind"],
    ["Åsa", "1.5", "1200", "a"],
    ["Smith, J", "-0.25", "", "b"],
    ['5" nail', "", "34", ""],
    ["two\nlines", "1234.125", "7", "a"],
]
EXPECTED_COLUMNS = {
    "name": ["Åsa", "Smith, J", '5" nail', "two\nlines"],
    "size": [1.5, -0.25, None, 1234.125],
    "count": [1200, None, 34, 7],
    "kind": ["a", "b", None, "a"],
}


def format_csv(rows=ROWS, line_end="\n", **dialect):
    csv.writer(buffer := io.StringIO(), lineterminator="\r\n", **dialect).writerows(rows)
    return buffer.getvalue().replace("\r\n", line_end)


def replace_cells(replacements):
    return [[replacements.get(cell, cell) for cell in row] for row in ROWS]


def mark_missing_values(marker):
    return [[cell or (marker if index < 3 else "") for index, cell in enumerate(row)] for row in ROWS]


DIALECTS = {
    "clean": format_csv(),
    "byte order mark": "\ufeff" + format_csv(quoting=csv.QUOTE_ALL),
    "crlf": format_csv(line_end="\r\n"),
    "cr": format_csv(line_end="\r"),
    "mixed line ends": format_csv().replace(",a\n", ",a\r\n", 1).replace(",b\n", ",b\r"),
    "no final newline": format_csv().rstrip(),
    "gzip": gzip.compress(format_csv().encode()),
    "gzip in two members": gzip.compress(format_csv(ROWS[:2]).encode()) + gzip.compress(format_csv(ROWS[2:]).encode()),
    **{f"separator {separator!r}": format_csv(delimiter=separator) for separator in ";\t|"},
    "sep line": "sep=;\n" + format_csv(delimiter=";"),
    "title": "Sizes in 2024\n" + format_csv(),
    "title with a comma": "Sizes, 2024\n\n" + format_csv(delimiter=";"),
    "title padded by a spreadsheet": "Sizes,,,\n,,,\n" + format_csv(),
    "export details": "Exported,2024-01-05\nBy,me\n\n" + format_csv(),
    "blank rows": "\n"
    + format_csv([*ROWS[:2], [], ["  "], ["", "", "", ""], [" ", "", " ", ""], *ROWS[2:], [], [""] * 4]),
    "trailing separators": format_csv([[*row, ""] for row in ROWS]),
    "trailing separator on the header": format_csv([[*ROWS[0], ""], *ROWS[1:]]),
    "trailing separators on the rows": format_csv([ROWS[0], *([*row, "", ""] for row in ROWS[1:])]),
    "padded cells": format_csv([[f" {cell}\u3000" for cell in row] for row in ROWS]),
    "space before quotes": format_csv(quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "bare quote": format_csv().replace('"5"" nail"', '5" nail'),
    "decomposed accent": format_csv().replace("Å", "A\u030a"),
    "row numbers of pandas": format_csv([[str(n - 1) if n else "", *row] for n, row in enumerate(ROWS)]),
    "decimal commas": format_csv(
        replace_cells({"1.5": "1,5", "-0.25": "-0,25", "1234.125": "1.234,125"}), delimiter=";"
    ),
    "quoted decimal commas": format_csv(replace_cells({"1.5": "1,5", "-0.25": "-0,25", "1234.125": "1234,125"})),
    "thousands commas": format_csv(replace_cells({"1200": "1,200", "1234.125": "1,234.125"})),
    "thousands points": format_csv(
        replace_cells({"1.5": "1,5", "-0.25": "-,25", "1234.125": "1234,125", "1200": "1.200"}), delimiter="\t"
    ),
    "thousands spaces": format_csv(replace_cells({"1200": "1\u202f200", "1234.125": "1'234.125"})),
    "currency": format_csv(
        replace_cells({"1.5": "$1.50", "-0.25": "($0.25)", "1234.125": "$ 1,234.125", "1200": "1200円"})
    ),
    "percent": format_csv(replace_cells({"1.5": "150%", "-0.25": "-25 %", "1234.125": "123412.5%"})),
    "full-width digits": format_csv(replace_cells({"1.5": "１．５", "-0.25": "−0.25"})),
    "exponents and signs": format_csv(replace_cells({"1200": "1.2E+03", "34": "+34", "-0.25": "-.25", "7": "7."})),
    **{
        f"missing {marker}": format_csv(mark_missing_values(marker))
        for marker in ["NA", "n/a", "NaN", "NULL", "None", "-", "?", "***", "#DIV/0!"]
    },
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_dialect_reads_as_the_standard_file(read_content, dialect):
    assert expect(read_content(DIALECTS[dialect])).to_dict() == EXPECTED_COLUMNS


AMBIGUOUS_DIALECTS = {
    "encoding": (format_csv().encode("cp1252"), 2, "encoding=", {"encoding": "cp1252"}),
    "utf-16": (format_csv(delimiter="\t").encode("utf-16"), 1, "utf-16", {"encoding": "utf-16"}),
    "no header": (format_csv(ROWS[1:]), 1, "header=False", {"header": False, "names": ROWS[0]}),
    "details right above": ("Exported,today\n" + format_csv(), 1, "skip=1", {"skip": 1}),
    "group names": (",Measures,,Other\n" + format_csv(), 2, "skip=...", {"skip": 1}),
    "credit": (format_csv() + "\nMeasured by us\nin 2024\n", 8, "footer=2", {"footer": 2}),
    "padded credit": (format_csv() + "Source: us,,,\n\n", 7, "footer=2", {"footer": 2}),
    "total": (format_csv() + "Total,1235.375,1241,\n", 7, "footer=1", {"footer": 1}),
    "units": (
        format_csv([ROWS[0], ["", "cm", "pieces", ""], *ROWS[1:]]),
        2,
        "skip=2, header=False and names=",
        {"skip": 2, "header": False, "names": ROWS[0]},
    ),
    "dashes for units": (
        format_csv([ROWS[0], ["", "-", "-", "--"], *ROWS[1:]]),
        2,
        "skip=2, header=False and names=",
        {"skip": 2, "header": False, "names": ROWS[0]},
    ),
    "custom missing marker": (format_csv(mark_missing_values("lost")), 4, "missing=['lost']", {"missing": ["lost"]}),
    "letter case": (format_csv([*ROWS[:4], [*ROWS[4][:3], "A"]]), 5, "ignore_case=True", {"ignore_case": True}),
}


@pytest.mark.parametrize("dialect", AMBIGUOUS_DIALECTS)
def test_ambiguous_dialect_fails_with_its_line_and_the_resolving_option(read_content, dialect):
    content, line, remedy, options = AMBIGUOUS_DIALECTS[dialect]
    assert_fails(read_content(content), f"line {line} ", remedy)
    assert expect(read_content(content, **options)).to_dict() == EXPECTED_COLUMNS


def test_requested_names_match_case_insensitively(read_content):
    assert expect(read_content("ID,Body Mass,X\n1,2,3\n", columns=["body_mass", "id"])).to_dict() == {
        "body_mass": [2],
        "id": [1],
    }
    assert expect(read_content("x,X\n1,2\n", columns=["X"])).to_dict() == {"X": [2]}


@pytest.mark.parametrize(("name", "target"), [("iris", "species"), ("wine", "cultivar"), ("penguins", "species")])
def test_datasets_match_pandas(name, target):
    frame = pd.read_csv(ROOT / "data" / f"{name}.csv", dtype={target: str})
    x, t = getattr(datasets, name)()
    assert x == expect(table.of(frame.drop(columns=target)))
    assert t == frame[target].tolist()


def test_glob_characters_in_a_file_name_are_literal(write_file):
    rows = "a,b\n" + "1,2\n" * 300_000
    write_file(rows.replace("1", "3"), "data1.csv")
    assert set(expect(files.read_csv(write_file(rows, "data[1].csv")))["a"]) == {1}
