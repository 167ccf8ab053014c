"""A cell has the same value in a small file, a large one, a chunk and a frame."""

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from foldml import expect, files, linear, logistic, metrics, prepare, table, tree
from foldml.files import _chunks
from tests.support import assert_fails


def extract_labels(data, name="y"):
    return expect(table.labels(expect(data), name))[1]


@pytest.mark.parametrize("row_count", [300, 9_000])
@pytest.mark.parametrize("class_count", [2, 90, 100])
def test_class_labels_are_independent_of_file_size(write_file, row_count, class_count):
    path = write_file("y,a\n" + "".join(f"{i % class_count}.0,{i}\n" for i in range(row_count)))
    assert extract_labels(files.read_csv(path)) == [f"{i % class_count}.0" for i in range(row_count)]


@pytest.mark.parametrize("column_index", range(9))
def test_class_labels_are_independent_of_column_index(write_file, column_index):
    path = write_file(",".join("abcdefghi") + "\n" + (",".join(["1.50"] * 9) + "\n") * 2_000)
    assert set(extract_labels(files.read_csv(path), "abcdefghi"[column_index])) == {"1.50"}


@pytest.mark.parametrize("repeat_count", [1, 9_000])
@pytest.mark.parametrize("suffix", ["1.5,3\n1.50,4\n", "1.5,3\n1.50,NA\n", "1.0,3\n"])
def test_late_second_text_of_a_number_is_rejected_as_a_label(write_file, repeat_count, suffix):
    data = expect(files.read_csv(write_file("y,a\n" + "1,1\n2,2\n" * repeat_count + suffix)))
    assert_fails(table.labels(data, "y"), "writes one number as both")


def test_plus_sign_is_removed_from_class_labels(read_content):
    assert extract_labels(read_content("y,a\n+1,1\n-1,2\n+1,3\n")) == ["1", "-1", "1"]


@pytest.mark.parametrize("predicted", [["0.0", "1.0"], ["false", "true"], ["0", "1.0"]])
def test_differently_formatted_class_fails_instead_of_scoring_as_wrong(predicted):
    assert_fails(metrics.accuracy(["0", "1"], predicted), "use the same format for this class")
    assert expect(metrics.accuracy(["1.1", "1.10"], ["1.1", "1.1"])) == 0.5


@pytest.mark.parametrize("rows", ["1,0\n2,1\n3,0\n4,1\n", "11,0\n12,1\n13,0\n14,1\n"])
def test_one_zero_padded_cell_does_not_make_a_column_categorical(read_content, rows):
    assert_fails(read_content("rooms,y\n" + rows * 500 + "02,1\n"), "line 2,002", "leading zero")


def test_zero_padded_decimals_are_numbers(read_content):
    assert expect(read_content("t,y\n05.3,a\n12.1,b\n09.8,a\n"))["t"] == [5.3, 12.1, 9.8]


def test_conflicting_decimal_marks_are_rejected_despite_a_majority(read_content):
    commas = "rate,pair\n" + '1.125,"1,2"\n2.375,"2,3"\n2.375,"1,3"\n' * 100
    assert_fails(read_content(commas), "text=['pair']")
    assert expect(read_content(commas, text=["pair"]))["rate"][:2] == [1.125, 2.375]
    assert_fails(read_content("rate;pair;note\n1.125;1,2;x\n2.375;2,3;y\n2.375;1,3;z\n1.125;1,4;2.5\n"), "decimal=")


def test_dollar_sign_implies_a_decimal_point(read_content):
    assert expect(read_content('price,k\n"$2,345",a\n$12,b\n'))["price"] == [2345, 12]
    assert_fails(read_content('price,k\n"€2,345",a\n€12,b\n'), "decimal=")


@pytest.mark.parametrize(
    ("first_column", "is_kept"), [("2019 2020 2021", True), ("7 3 5", True), ("0 1 2", False), ("1 2 3", False)]
)
def test_unnamed_first_column_is_dropped_only_if_it_has_row_numbers(read_content, first_column, is_kept):
    data = expect(read_content(",sales\n" + "".join(f"{cell},5\n" for cell in first_column.split())))
    assert data.to_dict() == ({"x0": list(map(int, first_column.split()))} if is_kept else {}) | {"sales": [5, 5, 5]}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Survey 2024\nname,city\nbob,Rome\nann,Oslo\n", {"name": ["bob", "ann"], "city": ["Rome", "Oslo"]}),
        ("a\tb\n1\t5\tx\n2\t7\ty\n3\t6\tx\n", {"a": [5, 7, 6], "b": ["x", "y", "x"]}),
        ('"a" "b"\n"1" 5 "x"\n"2" 7 "y"\n', {"a": [5, 7], "b": ["x", "y"]}),
        ('"a","b"\n"Fiat",5,1\n"Mazda",7,2\n', {"x0": ["Fiat", "Mazda"], "a": [5, 7], "b": [1, 2]}),
        ("grade,n\ngood,1\nbad,2\naverage,3\n", {"grade": ["good", "bad", "average"], "n": [1, 2, 3]}),
    ],
)
def test_common_layouts_are_detected(read_content, content, expected):
    assert expect(read_content(content)).to_dict() == expected


def test_similar_ambiguous_layouts_are_rejected(read_content):
    assert_fails(read_content("grade,n\ngood,1\nbad,3\naverage,2\n"), "footer=1")
    assert_fails(read_content("Address line 1\nMain St, Rome\nHigh St, Oslo\n"), "correct separator")
    short_header = "a,b\nFiat,5,1\nMazda,7,2\n"
    assert_fails(read_content(short_header), "skip=1, header=False and names=")
    assert expect(read_content(short_header, skip=1, header=False, names=["car", "a", "b"]))["a"] == [5, 7]


@pytest.mark.parametrize(
    ("valid_row", "invalid_row"),
    [("1,2", "2,true"), ("1,2", "true,2"), ("true,2", "5,2"), ("1,2", "007,2"), ("1,2", "1,007"), ("male,2", "Male,2")],
)
@pytest.mark.parametrize(("rows_before", "rows_after"), [(3, 3), (300, 0), (300, 300)])
def test_chunks_reject_the_same_cells_as_read_csv(
    write_file, monkeypatch, valid_row, invalid_row, rows_before, rows_after
):
    monkeypatch.setattr(_chunks, "_BLOCK_BYTES", 64)
    monkeypatch.setattr(_chunks, "_HEAD_BYTES", 64)
    path = write_file(
        "a,y\n" + f"{valid_row}\n" * max(rows_before, 30) + f"{invalid_row}\n" + f"{valid_row}\n" * rows_after
    )
    if valid_row.startswith("true"):  # read_csv infers text from a row that the first chunks do not contain
        assert_fails(table.targets(expect(files.read_csv(path)), "a"), "text")
    else:
        assert_fails(files.read_csv(path), f"line {max(rows_before, 30) + 2} ")
    assert_fails(list(files.read_csv_chunks(path, "y"))[-1], f"line {max(rows_before, 30) + 2} ")


BOOLEAN_COLUMNS = {"flag": [True, False, True, False], "y": [True, False, True, False]}


def test_boolean_labels_are_equal_from_every_source(read_content, tmp_path):
    frame = pd.DataFrame(BOOLEAN_COLUMNS)
    frame.to_parquet(path := tmp_path / "flags.parquet")
    sources = [
        BOOLEAN_COLUMNS,
        frame,
        frame.astype(object),
        frame.astype("boolean"),
        frame.astype("category"),
        pa.table(BOOLEAN_COLUMNS),
    ]
    sources += [
        pl.DataFrame(BOOLEAN_COLUMNS),
        frame.to_dict("records"),
        frame.to_records(index=False),
        list(frame.itertuples()),
    ]
    texts = [frame.to_csv(), pl.DataFrame(BOOLEAN_COLUMNS).write_csv(), expect(files.csv_text(frame))]
    for data in [
        *map(table.of, sources),
        files.read_parquet(path),
        *map(read_content, texts),
        table.select(frame, ["y"]),
    ]:
        assert extract_labels(data) == ["true", "false"] * 2
    assert expect(table.labels(frame, "y"))[1] == ["true", "false"] * 2


@pytest.mark.parametrize(
    "model", [tree.classifier(), logistic.classifier(), prepare.pipeline([prepare.standardize()], linear.regressor())]
)
def test_model_fitted_on_a_frame_predicts_the_same_from_its_csv(read_content, model):
    frame = pd.DataFrame(BOOLEAN_COLUMNS)
    fitted = expect(model(frame[["flag"]], [1, 0, 1, 0]))
    assert expect(fitted(expect(read_content(frame.to_csv())))) == expect(fitted(frame))
    assert expect(fitted(expect(read_content(frame[:1].to_csv())))) == expect(fitted(frame[:1]))


@pytest.mark.parametrize("marker", ["-", "NA"])
def test_text_column_with_numeric_first_rows_keeps_its_categories(write_file, marker):
    words = [f"w{number}" for number in range(9)] * 2_000
    cells = ["1", marker] * 200 + words
    path = write_file("a,b\n" + "".join(f'{cell},"5"\n' for cell in cells))
    assert expect(files.read_csv(path))["a"] == [None if cell == "NA" else cell for cell in cells]


def test_lines_inside_a_quoted_cell_are_not_rows(write_file):
    note = '"' + "x,1,NA\nx,NA,a\n" * 4_000 + '"'
    path = write_file(f"a,b,c\nfirst,1,US\n{note},2,JP\nlast,3,NA\n")
    assert expect(files.read_csv(path))["c"] == ["US", "JP", "NA"]


def test_late_number_in_a_boolean_column_is_rejected_in_a_large_chunk(write_file, monkeypatch):
    monkeypatch.setattr(_chunks, "_BLOCK_BYTES", 70_000)
    monkeypatch.setattr(_chunks, "_HEAD_BYTES", 70_000)
    missing_rows = ",2\n" * 60_000
    path = write_file("a,y\n" + "true,2\n" * 100 + missing_rows + "5,2\n" * 40_000)
    assert_fails(list(files.read_csv_chunks(path, "y"))[-1], "line 60,102 ", "only true and false")
