"""Input that other CSV readers silently misread is read correctly or rejected."""

import csv
import gzip
import io
import os
import re
import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from returns.result import Success

from foldml import expect, files, limits, table
from foldml.files import _source
from tests.files.conftest import force_polars_parser
from tests.support import assert_fails

VALID_CSV = "a,b,c\n1,2.5,x\n2,3.5,y\n3,4.5,x\n4,5.5,y\n5,6.5,x\n6,7.5,y\n"


@pytest.mark.parametrize(
    ("row", "fragments"),
    [
        ("7,8.5", ["2 cells", "3 columns"]),
        ("7,8,5,x", ["4 cells", "quotes"]),
        ("7,8,5,", ["4 cells"]),
        ('7,8.5,"x', ["quote"]),
        ('7,8.5,"x"y', ["quote"]),
        ("7,about 8,x", ["'about 8'", "'b'", "missing=", "text=['b']"]),
        ("7,1_000,x", ["'1_000'"]),
        ('7,"8,5",x', ["'8,5'", "decimal"]),
        ("7,(8),x", ["'(8)'"]),
        ("7,10²,x", ["'10²'"]),
        ("7,inf,x", ["infinite", "missing=['inf']"]),
        ("7,-Infinity,x", ["infinite"]),
        ("7,1e999,x", ["infinite"]),
        ("9007199254740993,8,x", ["exactly", "text=['a']", "numbers=['a']"]),
        ("7,9007199254740993,x", ["exactly"]),
        ("007,8,x", ["leading zero", "text=['a']"]),
        ("7,8%,x", ["different unit"]),
        ("7,8,X", ["'x'", "ignore_case=True"]),
        ("a,b,c", ["numeric column 'a'"]),
    ],
)
@pytest.mark.parametrize(
    "suffix", ["", "\n", "\n" + "8,9.5,y\n" * 50], ids=["no final newline", "last row", "middle row"]
)
def test_invalid_row_is_reported_with_its_line(read_content, row, fragments, suffix):
    assert_fails(read_content(VALID_CSV + row + suffix, header=True), "data.csv", "line 8 ", *fragments)


def test_line_numbers_count_titles_blank_lines_and_quoted_line_breaks(read_content):
    assert_fails(read_content('Title\n\na,b\n1,"x\ny"\n\n2,z\n3,z\nfour,z\n5,z\n'), "line 9 ", "'four'")


def test_ragged_row_is_rejected_when_its_columns_are_not_selected(read_content):
    assert_fails(read_content(VALID_CSV + "7,8,5,x\n" + "8,9,y\n", columns=["a"]), "line 8 ")


@pytest.mark.parametrize(
    ("content", "with_point", "with_comma"),
    [
        ('n,k\n5,a\n6,a\n"1,234",b\n', 1234, 1.234),
        ("n;k\n5;a\n6;a\n1,234;b\n", 1234, 1.234),
        ("n;k\n5;a\n6;a\n1.234;b\n", 1.234, 1234),
        ("n\tk\n5\ta\n6\ta\n1.234\tb\n", 1.234, 1234),
    ],
)
def test_ambiguous_decimal_mark_requires_the_option(read_content, content, with_point, with_comma):
    assert_fails(read_content(content), "line 4 ", "decimal=")
    assert expect(read_content(content, decimal="."))["n"] == [5, 6, with_point]
    assert expect(read_content(content, decimal=","))["n"] == [5, 6, with_comma]


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("a,b\n1.234,5\n", {}, [1.234]),
        ("a;b\n1,5;1\n2,5;2\n1.234;3\n", {}, [1.5, 2.5, 1234]),
        ("a,b\n007,1\n012,2\n", {}, ["007", "012"]),
        ("a,b\n1,1\n2,1\n16777217,1\n,1\n3,1\n", {}, [1, 2, 2**24 + 1, None, 3]),
        ("a,b\n1,1\n2,1\n4294967297,1\n0.5,1\n", {}, [1, 2, 2**32 + 1, 0.5]),
        ("a,b\n007,1\n8,2\n9,3\n", {}, ["007", "8", "9"]),
        (
            "a,b\n" + "".join(f"1000{n},1\n" for n in range(9)) + "02134,1\n",
            {},
            [*(f"1000{n}" for n in range(9)), "02134"],
        ),
        ("a,b\n007,1\n012,2\n", {"numbers": ["a"]}, [7, 12]),
        ("a,b\n1,1\n1.0,2\n", {"text": ["a"]}, ["1", "1.0"]),
        ("a,b\n1,1\n2,1\n9007199254740992,1\n1e22,1\n1e-300,1\n", {}, [1, 2, 2**53, 1e22, 1e-300]),
        ("a,b\n9007199254740993,1\n", {"numbers": ["a"]}, [2**53]),
        ("a,b\nNone,1\nSome,2\n-,3\n", {}, ["None", "Some", "-"]),
        ("a,b\nNone,1\nNone,2\n", {}, ["None", "None"]),
        ("a,b\nmale,1\nNA,NA\n?,3\n", {}, ["male", None, None]),
        ("a,b\nNA,1\nEU,NA\n", {"text": ["a"]}, ["NA", "EU"]),
        ("a,b\nNA,x\nEU,NA\n", {"text": ["a"], "missing": {"b": ["NA"]}}, ["NA", "EU"]),
        ("a,b\n1.5,1\n2.5,1\n-200.0,1\n-200,2\n", {"missing": ["-200"]}, [1.5, 2.5, None, None]),
        ("a,b\n0,0\n1,1\n", {"missing": {"b": ["0"]}}, [0, 1]),
        ("a,b\n1,1\n2,2\nNA,NA\n,3\n", {}, [1, 2, None, None]),
        ("a,b\n1,1\n2,2\n,3\n,\n", {"columns": ["a"]}, [1, 2, None]),
        ("a,b\nTRUE,1\nFALSE,2\n", {}, [1, 0]),
        ("a,b\nTRUE,1\nFALSE,2\n", {"text": ["a"]}, ["TRUE", "FALSE"]),
        ("a,b\nred,1\nblue,1\ngreen,1\n7,1\n", {}, ["red", "blue", "green", "7"]),
        ("a,b\n,1\n,2\n", {}, [None, None]),
        ("a,b\n", {}, []),
        ("a\n1\n\n2\n", {}, [1, 2]),
        ("a,2019,2020,2021\nx,1,2,3\n", {}, ["x"]),
        ("x^2,a\nx^3,1\nx^4,2\n", {}, [1, 2]),
        ("a,a,b\n1,2,3\n", {"names": ["z", "a", "b"]}, [2]),
        ("b,b,,a\n1,2,3,4\n", {"columns": ["a"]}, [4]),
        ("a  b\n1  2\n3 4\n", {"separator": " "}, [1, 3]),
        ("a,b\nx,1\nTotal,2\n", {"footer": 0}, ["x", "Total"]),
    ],
)
def test_column_type_and_values_are_inferred(read_content, content, options, expected):
    assert expect(read_content(content, **options))["a"] == expected


@pytest.mark.parametrize(
    ("content", "fragments"),
    [
        ("", ["empty"]),
        ("\n \n,,\n", ["empty"]),
        ("1,2\n3,4\n", ["line 1 ", "header=False"]),
        ("e,x\np,y\ne,y\n", ["line 1 ", "header=False"]),
        ("2024-01-05,ok\n2024-01-06,no\n", ["header=False"]),
        ("lost,2,3\n4,5,6\n7,8,9\n", ["header=False"]),
        ("a,a\n1,2\n", ["duplicate", "'a'", "names="]),
        ("a,,c\n1,2,3\n", ["column 2", "names="]),
        ("a,b,\n1,2,\n3,4,\n5,6,7\n", ["line 4 ", "column 3"]),
        ("a,b\n1,2,3\n4,5,6\n", ["line 1 ", "name every column"]),
        ("name\nSmith, J\nDoe, A\n", ["line 1 ", "correct separator"]),
        ("price\n1,5\n2,5\n", ["line 1 ", "separator", "2 columns"]),
        ("a b\n1 2\n3 4\n", ["separator=' '"]),
        ("a,b;c\nd,e;f\n", ["separator="]),
        ("a,b\nUS,NA\nNA,1\nJP,2\n", ["line 3 ", "text=['a']"]),
        ("a,b\n$1,1\n€2,1\n", ["line 3 ", "different unit"]),
        ("a,b\n" + "unknown,1\n" * 9 + "1,1\n2,1\n3,1\n", ["missing=['unknown']"]),
        ("a,b\n1,2\n".encode("utf-16-le"), ["encoding="]),
        (gzip.compress(VALID_CSV.encode())[:-9], ["gzip", "truncated"]),
        (b"PK\x03\x04\xff\xfe", ["if this is a CSV file"]),
    ],
)
def test_ambiguous_or_malformed_file_is_rejected(read_content, content, fragments):
    assert_fails(read_content(content), *fragments)


def test_unnamed_first_text_column_is_kept(read_content):
    assert expect(read_content(",a\nMazda,1\nFiat,2\n")).to_dict() == {"x0": ["Mazda", "Fiat"], "a": [1, 2]}


@pytest.mark.parametrize("labels", [["0", "1", "0"], ["1.50", "2.0", "1.50"], ["5%", "10%", "5%"], ["01", "02", "01"]])
@pytest.mark.parametrize("repeat_count", [1, 5_000])
def test_class_labels_keep_their_source_text(write_file, labels, repeat_count):
    path = write_file("x,y\n" + "".join(f"1.5,{label}\n" for label in labels) * repeat_count)
    assert expect(table.labels(expect(files.read_csv(path)), "y"))[1] == labels * repeat_count


@pytest.mark.parametrize("repeat_count", [1, 10_000])
def test_two_texts_of_one_number_are_not_merged_into_one_class(write_file, repeat_count):
    data = expect(files.read_csv(write_file("x,y\n" + "1,1.1\n" * repeat_count + "2,1.10\n")))
    assert_fails(table.labels(data, "y"), "'1.1'", "'1.10'", "text=['y']")


def test_kinds_reads_columns_with_the_training_types(read_content):
    kinds = {"code": ("12", "14a"), "sex": ("female", "male"), "flag": None, "land": ("JP", "US")}
    content = "unused,SEX,code,flag,land\n1,NA,12,True,NA\ninf,Male,13,false,US\nx,other,12,NA,?\n"
    assert expect(read_content(content, kinds=kinds)).to_dict() == {
        "code": ["12", "13", "12"],
        "sex": [None, "male", "other"],
        "flag": [1, 0, None],
        "land": ["NA", "US", None],
    }
    assert expect(read_content("a,b\n007,x\n", kinds={"a": None}))["a"] == [7]
    assert_fails(read_content(content, kinds={"SEX": None}), "line 3 ", "'Male'")
    assert_fails(read_content(content, kinds={"cod": None}), "'cod' is missing", "rename 'code' to 'cod'")
    assert_fails(read_content(content, kinds={"flag": None}, columns=["cod"]), "did you mean 'code'")


@pytest.mark.parametrize(
    "option",
    [
        *({"encoding": value} for value in ("klingon", "hex", None, "a\0")),
        *({"separator": value} for value in ("", ";;", '"', "、", 1)),
        *({name: "a"} for name in ("decimal", "skip", "header", "text", "numbers", "missing", "kinds", "columns")),
        {"footer": -1},
        {"missing": [-200]},
        {"missing": {"a": "NA"}},
        {"kinds": {"a": str}},
        {"names": ["a", "b"]},
        {"text": ["a"], "numbers": ["a"]},
    ],
    ids=str,
)
def test_invalid_option_is_named(write_file, option):
    message = files.read_csv(write_file(VALID_CSV), **option).failure()
    assert re.search(rf"data.csv': (the column 'a' is in both )?{next(iter(option))} (is|has|and) ", message), message


def test_unreadable_path_fails(tmp_path):
    assert_fails(files.read_csv(tmp_path / "absent.csv"), "absent.csv", "readable file")
    assert_fails(files.read_csv(tmp_path), "readable file")
    for path in (None, 0, "", "a\0b"):
        assert_fails(files.read_csv(path), f"path is {path!r}")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_gzip_data_is_read_from_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[gzip.compress(VALID_CSV.encode())], daemon=True).start()
    assert expect(files.read_csv(pipe)).shape == (6, 3)


def test_size_limit_applies_to_plain_and_decompressed_content(write_file, monkeypatch):
    monkeypatch.setattr(_source, "_DECOMPRESSED_BLOCK_BYTES", 8)
    monkeypatch.setattr(_source, "_MAX_SINGLE_PASS_BLOCKS", 1)
    content = b"a,b\n" + b"1,2\n" * 249
    for path in write_file(content), write_file(gzip.compress(content), "compressed.gz"):
        monkeypatch.setattr(limits, "FILE_BYTES", 1_000)
        assert len(expect(files.read_csv(path))) == 249
        monkeypatch.setattr(limits, "FILE_BYTES", 999)
        assert_fails(files.read_csv(path), "limit of 999 bytes", "read_csv_chunks")


def test_line_length_limit_is_enforced(write_file, monkeypatch):
    monkeypatch.setattr(limits, "LINE_BYTES", 20_000)
    path = write_file("a,b\n1,2\n" + "3," * 20_000)
    assert_fails(files.read_csv(path), "line 3 ", "limit of 20,000")
    assert_fails(list(files.read_csv_chunks(path, "b"))[-1], "line 3 ", "limit of 20,000")


COMMON_CELLS = [
    "1",
    "2",
    "30",
    "2.5",
    "-0.5",
    "1e3",
    "",
    " ",
    "NA",
    "nan",
    "x",
    "007",
    " 4",
    "4 ",
    "1.234",
    "inf",
    '"5"',
    '""',
]
UNUSUAL_CELLS = [
    '"a,b"',
    '"a\nb"',
    '"1,5"',
    '"1,234"',
    'a"b',
    '"',
    ' "q"',
    "\r",
    "\n",
    ",",
    "1,2",
    "9007199254740993",
    "0x1",
    "\t1",
]


@settings(max_examples=250)
@given(
    st.lists(st.lists(st.sampled_from(COMMON_CELLS * 3 + UNUSUAL_CELLS), min_size=2, max_size=2), max_size=3),
    st.sampled_from(["1,2\n3,4\n", "1.5,x\n2.5,y\n", "x,1\nNA,NA\n"]),
    st.sampled_from([",", ";"]),
    st.sampled_from(["", "\n"]),
    st.booleans(),
)
def test_polars_and_csv_module_give_the_same_result(tmp_path_factory, rows, first_rows, separator, line_end, in_place):
    content = "a,b\n" + first_rows + "\n".join(map(",".join, rows)) + line_end
    if separator == ";":
        content = content.translate(str.maketrans(",.", ";,"))
    (path := tmp_path_factory.getbasetemp() / "generated.csv").write_bytes(content.encode())
    csv_result = files.read_csv(path)
    with pytest.MonkeyPatch.context() as monkeypatch:
        force_polars_parser(monkeypatch, in_place)
        polars_result = files.read_csv(path)
    if isinstance(csv_result, Success):
        assert polars_result == csv_result
    else:  # the two parsers may find different errors first
        assert_fails(polars_result, "line ")


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=8), st.sampled_from([1, 6_000]))
@settings(max_examples=25)
def test_floats_round_trip_exactly(tmp_path_factory, numbers, repeat_count):
    csv.writer(buffer := io.StringIO()).writerows([["a", "b"], *[[number, 0.5] for number in numbers] * repeat_count])
    (path := tmp_path_factory.getbasetemp() / "floats.csv").write_text(buffer.getvalue())
    assert expect(files.read_csv(path))["a"] == numbers * repeat_count
