"""`read_csv` returns the table that `write_csv` wrote, and the quotes of other programs do not change a result."""

import csv
import io

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foldml import expect, files, table
from foldml.files._csv_text import format_csv
from foldml.files._formula_guard import add_formula_guard, remove_formula_guard
from tests.files.conftest import force_polars_parser
from tests.support import assert_fails

SPECIAL_TEXTS = [
    *("1", "007", "-5", "1.50", "1e3", "5%", "$5", "inf", "１２", "1 234", "9007199254740993", "true", "FALSE"),
    *("NA", "N/A", "NaN", "?", "-", "None", ".", "US", "male", "Male", "Total", "mean", "# note", "Source", "sep="),
    *("=1+1", "'=1", "''@x", "'tis", "'", "'-5", "-x", " =1", "\tx", " a", "a ", "A\u030a", "\ufeffa", "a", "b"),
    *("a,b", "a;b", "a|b", "a\tb", 'a"b', '"', "a\nb", "a\r\nb", "a\rb", "a\n\n", "1 2", "2024-01-05", "花"),
]
TEXTS = st.sampled_from(SPECIAL_TEXTS) | st.text(st.characters(codec="utf-8"), min_size=1, max_size=4)
NUMBERS = st.integers(-3, 3) | st.floats(allow_nan=False, allow_infinity=False)
WORD_NAMES = ["a", "b", "male", "Total", "x_1"]
OTHER_NAMES = ["0", "1", "2019", "1.5", "-1", "=a", "'=a", "'b", "@c", "2024-01-05"]


@st.composite
def generate_columns(draw):
    """Generate a table that has none of the exceptions that the manual lists."""
    names = draw(st.lists(st.sampled_from(WORD_NAMES + OTHER_NAMES), max_size=3, unique=True))
    names.insert(draw(st.integers(0, len(names))), "id")
    row_count = draw(st.integers(1, 6))
    columns = {}
    for name in names:
        values = draw(st.sampled_from([TEXTS, TEXTS, NUMBERS, st.booleans()]))
        columns[name] = draw(st.lists(st.none() | values, min_size=row_count, max_size=row_count))
        # Optional quotes are recognizable only around a cell that does not require them.
        anchor = draw(st.sampled_from(["1", "NA", "a", "true"]) if values is TEXTS else values)
        columns[name].insert(draw(st.integers(0, row_count)), anchor)
    return columns


@settings(max_examples=300)
@given(generate_columns(), st.sampled_from(["csv module", "csv module", "polars"]))
def test_written_table_is_read_back(tmp_path_factory, columns, parser):
    path = expect(files.write_csv(columns, tmp_path_factory.getbasetemp() / "round_trip.csv"))
    with pytest.MonkeyPatch.context() as monkeypatch:
        if parser == "polars":
            force_polars_parser(monkeypatch, in_place=True)
        assert expect(files.read_csv(path)).to_dict() == columns


@pytest.mark.parametrize("text", SPECIAL_TEXTS)
def test_special_text_is_read_back_in_each_position(read_content, text):
    for columns in ({"id": [text, text], "n": [1, 2]}, {"n": [1, None], "id": ["x", text]}, {"id": [text, "x"]}):
        assert expect(read_content(expect(files.csv_text(columns)))).to_dict() == columns


@pytest.mark.parametrize(
    "columns",
    [
        {"a": [None, 1, None, None, 2, None]},
        {"a": [None, None]},
        {"a": [None, "x", None], "b": [None, 1.5, None], "c": [None, True, None]},
        {"a": ["x", None, "y"], "b": [1, None, None]},
        {"a": [None] * 50 + ["1"], "b": [*range(51)]},
        {"a": [" ", "x"]},
        {"a": [" ", "x"], "b": [None, 1]},
        {"zip": ["10001", "10002"], "id": ["1", "2"]},
        {"0": [1.5, 2], "1": [3, 4]},
        {"2024": [1, 2]},
        {"a": ["a", "b"], "b": ["b", "c"]},
        {" a": [1], "b ": ["x"], "c": [2]},
        {" a ": [1, 2]},
        {"a\nb": [1], "c,d": ["x"], "e;f": ["y;z"]},
        {"first name": ["007", "12"], "名前": ["NA", "田中"], "n": [1, 2]},
        {"size class": ["1 2", "3 4"]},
        {"a": [], "b": []},
    ],
    ids=str,
)
def test_edge_case_is_read_back(read_content, columns):
    assert expect(read_content(expect(files.csv_text(columns)))).to_dict() == columns


def test_listed_exceptions_are_as_documented(read_content):
    def read_back(columns):
        return read_content(expect(files.csv_text(columns)))

    assert expect(read_back({"a": ["", "x"]}))["a"] == [None, "x"]
    assert expect(read_back({"1": ["2", "3"], "2": [4, 5]}))["1"] == [2, 3]
    assert expect(read_back({"a, b": ["2", "3"], "c": [4, 5]}))["a, b"] == [2, 3]
    assert_fails(read_back({"1": ["2", "3"]}), "header=True")


def test_only_ambiguous_columns_are_quoted():
    x = {"zip": ["10001", None, None], "city": ["Rome", "Oslo", None], "n": [1, 2, None]}
    assert expect(files.csv_text(x)) == '"zip",city,n\n"10001",Rome,1\n,Oslo,2\n"",,\n'
    assert expect(format_csv(x, ",", mark_text=False)) == 'zip,city,n\n10001,Rome,1\n,Oslo,2\n"",,\n'
    assert pd.read_csv(io.StringIO(expect(files.csv_text(x)))).isna().sum().tolist() == [2, 1, 1]


def test_options_override_the_quotes(read_content):
    content = expect(files.csv_text({"a": ["1", "NA"], "b": [1, 2]}))
    assert expect(read_content(content, numbers=["a"]))["a"] == [1, None]
    assert expect(read_content(content, kinds={"a": None}))["a"] == [1, None]
    assert expect(read_content(content, missing=["NA"]))["a"] == ["1", None]
    assert expect(read_content(content, kinds={"a": ("1.0", "x")}))["a"] == ["1.0", "NA"]


@given(TEXTS | st.text("'=-+@ \t1.e", max_size=5))
def test_formula_guard_is_reversible(text):
    assert remove_formula_guard(guarded := add_formula_guard(text)) == text
    assert not guarded.lstrip().startswith(("=", "@"))


def test_guard_is_removed_from_text_columns_unless_a_category_has_it(read_content):
    assert expect(read_content("'=a,b\n'@x,1\n", text=["=a"]))["=a"] == ["@x"]
    assert expect(read_content("a,b\n'@x,1\n'@y,2\n", kinds={"a": ("'@x", "@y")}))["a"] == ["'@x", "@y"]


ROWS = [["id", "net amount", "kind, main"], [1, 1.5, " a "], ["", "", ""], [2, "N/A", "N/A"], [3, 2.5, "b"], [""] * 3]


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC])
@pytest.mark.parametrize("header", [None, 'id,net amount,"kind, main"\n', 'id,"net amount","kind, main"\n'])
def test_quotes_of_other_programs_do_not_change_the_table(read_content, quoting, header):
    if quoting == csv.QUOTE_ALL and header and '"net' in header:
        header = header.replace("id", '"id"')
    csv.writer(buffer := io.StringIO(), quoting=quoting).writerows(ROWS[1:] if header else ROWS)
    expected = {"id": [1, 2, 3], "net amount": [1.5, None, 2.5], "kind, main": ["a", None, "b"]}
    assert read_content((header or "") + buffer.getvalue()) == table.of(expected)


@pytest.mark.parametrize("content", ['"a",1\n"b",2\n', '"1","2"\n"3","4"\n', '"1,5",2\n3,4\n', '"a",NA,1\nNA,2,3\n'])
def test_quoted_first_row_of_data_is_not_a_header(read_content, content):
    assert_fails(read_content(content), "header=False")
