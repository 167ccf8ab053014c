"""The type and the values of a column are the same in a small file, a large file and the chunks of a file."""

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from returns.result import Success

from foldml import expect, files, table
from foldml.files import _chunks
from tests.files.conftest import force_polars_parser
from tests.support import assert_fails


def format_columns(*columns, separator=","):
    """Return a file with the columns `a`, `b`, ... and the target `y`."""
    rows = [[*"abc"[: len(columns)], "y"], *([*cells, "1"] for cells in zip(*columns, strict=False))]
    return "".join(separator.join(f'"{cell}"' if separator in cell else cell for cell in row) + "\n" for row in rows)


def read_chunks(path, block_bytes=40, **options):
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(_chunks, "_BLOCK_BYTES", block_bytes)
        monkeypatch.setattr(_chunks, "_HEAD_BYTES", block_bytes)
        return list(files.read_csv_chunks(path, "y", **options))


def concatenate_rows(chunks):
    return [row for chunk in chunks for row in expect(chunk)[0].rows()]


CELL_GROUPS = [
    *(["1", "2"], ["0"], ["1.5", "2.25"], ["1,5", "2,25"], ["1.234"], ["1,234"], ["1,234.5"], ["1.234,5"], ["1e3"]),
    *(["5%"], ["$5"], ["€5"], ["0%"], ["007", "012"], ["100", "200", "300"], ["true", "False"]),
    *([""], ["NA"], ["None"], ["-"], ["?"], ["US", "JP"], ["red", "green", "blue"], ["Red"], ["red"], ["red."]),
    *(["AB 1", "AB 2", "CD 3"], ["1.2.3"]),
]
COLUMNS = st.lists(st.tuples(st.sampled_from(CELL_GROUPS), st.sampled_from([1, 10, 40])), min_size=1, max_size=3).map(
    lambda runs: [cells[index % len(cells)] for cells, length in runs for index in range(length)]
)
OPTIONS = [{}, {}, {}, {"ignore_case": True}, {"kinds": {"a": None}}, {"kinds": {"a": ()}}, {"missing": ["2"]}]


@settings(max_examples=400)
@given(COLUMNS, COLUMNS, st.sampled_from(",;"), st.sampled_from(OPTIONS), st.sampled_from([20, 90]), st.booleans())
@example(["1,5"] * 40 + ["1"] * 40 + ["1.5", "2.500"] * 20, ["1"], ";", {}, 20, False)
def test_chunks_equal_the_whole_read_or_fail(tmp_path_factory, a, b, separator, options, block_bytes, uses_polars):
    path = tmp_path_factory.getbasetemp() / "runs.csv"
    path.write_text(format_columns(a, b + b[-1:] * len(a), separator=separator), encoding="utf-8")
    options = {"header": True, "separator": separator, **options}
    with pytest.MonkeyPatch.context() as monkeypatch:
        if uses_polars:
            force_polars_parser(monkeypatch, in_place=True)
        chunks = read_chunks(path, block_bytes * (1 + uses_polars), **options)
    if isinstance(chunks[-1], Success):
        whole = expect(files.read_csv(path, **options))
        assert concatenate_rows(chunks) == expect(table.select(whole, expect(chunks[0])[0].columns)).rows()
    else:
        assert_fails(chunks[-1], "pass " if "ignore_case" not in options else "; ")


@pytest.mark.parametrize(
    ("first", "later", "expected"),
    [
        (["1,5"], ["2.500"], [1.5, 2500]),
        (["1.5"], ["2,500"], [1.5, 2500]),
        (["1"], ["2,5"], [1, 2.5]),
        (["$1"], ["2"], [1, 2]),
        (["0"], ["5%"], [0, 0.05]),
        ([""], ["true"], [None, 1]),
        (["1"], ["None"], [1, None]),
        (["US"], ["NA"], ["US", "NA"]),
        (["male"], ["NA"], ["male", None]),
        (["AB 1", "AB 2", "AB 3"], ["12"], ["AB 1", "12"]),
    ],
)
def test_later_chunks_use_the_decisions_of_earlier_ones(write_file, first, later, expected):
    path = write_file(format_columns(first * 60 + later * 60, separator=";"))
    rows = concatenate_rows(read_chunks(path, header=True))
    assert rows == expect(files.read_csv(path, header=True, columns=["a"])).rows()
    assert [rows[0]["a"], rows[-1]["a"]] == expected


@pytest.mark.parametrize(
    ("first", "later", "options", "fragments"),
    [
        (["1,5"], ["1.5"], {}, ["line 62 ", "decimal mark ','"]),
        (["5%"], ["5"], {}, ["line 62 ", "different unit from '5%'"]),
        (["5"], ["5%"], {}, ["line 62 ", "different unit from '5'"]),
        (["$5"], ["€5"], {}, ["line 62 ", "different unit from '$5'"]),
        (["None"], ["5"], {}, ["read as text", "numbers=['a']"]),
        ([""], ["None"], {}, ["read as missing values", "text=['a']"]),
        (["true"], ["5"], {"kinds": {"a": None}}, ["line 62 ", "only true and false"]),
        (["US", "NA"], ["US"] * 20 + ["red"], {}, ["a row above line", "missing=['NA']"]),
        (["Red"], ["red", "red"], {"ignore_case": True}, ["more frequent than 'Red'", "kinds="]),
    ],
)
def test_chunk_that_contradicts_an_earlier_one_fails(write_file, first, later, options, fragments):
    path = write_file(format_columns(first * 60 + later * 60, separator=";"))
    assert_fails(read_chunks(path, header=True, **options)[-1], *fragments)


def test_blocks_of_distinct_words_count_toward_the_text_majority(write_file):
    words = [f"word {chr(0x4E00 + index)}" for index in range(1_500)]
    path = write_file(format_columns(words + ["1"] * 1_400))
    assert [row["a"] for row in concatenate_rows(read_chunks(path, 6_000))] == words + ["1"] * 1_400
    assert_fails(read_chunks(write_file(format_columns(words + ["1"] * 1_600)), 6_000)[-1], "read as text")


def test_mean_row_is_checked_against_the_first_chunk(write_file):
    path = write_file("a,y\n" + "x,100\n" * 60 + "x,1\n" * 60 + "mean,50.5\n")
    assert_fails(files.read_csv(path), "footer=1")
    assert_fails(read_chunks(path)[-1], "footer=1")


@pytest.mark.parametrize(
    ("cells", "expected_na"),
    [
        (["male", "female"], None),
        (["MALE", "FEMALE"], None),
        (["YES", "NO"], None),
        (["M", "F"], None),
        (["Gd", "TA", "Ex"], None),
        (["US", "JP"], "NA"),
        (["EU", "APAC", "LATAM"], "NA"),
    ],
)
def test_na_is_missing_unless_the_column_has_region_codes(read_content, write_file, cells, expected_na):
    content, expected = format_columns([*cells, "NA"] * 20), [*cells, expected_na] * 20
    for options in ({}, {"kinds": {"a": tuple(sorted(cells))}}, {"kinds": {"a": ()}}):
        assert expect(read_content(content, **options))["a"] == expected
        assert [row["a"] for row in concatenate_rows(read_chunks(write_file(content), **options))] == expected


def mix_with_numbers(templates, period):
    return [
        templates[index // period % len(templates)].format(100 + index) if index % period == 1 else str(113_700 + index)
        for index in range(200)
    ]


@pytest.mark.parametrize(
    "templates", [["AB {}"], ["A/5 {}", "STON/O2. {}"], ["C{}"], ["id_{}"], ["{}-AB"], ["{}A", "{}B", "{}C", "{}D"]]
)
@pytest.mark.parametrize("period", [2, 10])
def test_column_with_varied_codes_is_text(read_content, write_file, templates, period):
    content = format_columns(cells := mix_with_numbers(templates, period))
    assert expect(read_content(content))["a"] == cells
    assert [row["a"] for row in concatenate_rows(read_chunks(write_file(content), 500))] == cells


@pytest.mark.parametrize(
    ("templates", "period"),
    [
        (["AB {}"], 40),
        (["AB 1"], 4),
        (["{}O5"], 4),
        (["<{}"], 4),
        (["{} kg"], 4),
        (["{}K", "{}M"], 4),
        (["about {}"], 4),
        (["USD {}"], 4),
    ],
)
def test_typos_and_quantities_among_numbers_fail(read_content, templates, period):
    assert_fails(read_content(format_columns(mix_with_numbers(templates, period))), "line 3 ", "numeric column 'a'")


@pytest.mark.parametrize(
    ("categories", "cells", "expected"),
    [
        (("1", "2"), ["2.0", "1", "3.0"], ["2", "1", "3.0"]),
        (("Red", "blue", "red"), ["BLUE", "RED", "Red"], ["blue", "RED", "Red"]),
        (("false", "true"), ["TRUE", "0"], ["true", "false"]),
        ((" a", "N/A", "na"), ["a", "N/A", "NA", "?"], [" a", "N/A", None, None]),
        ((), ["7", "late", "Late", "", "true"], ["7", "late", "Late", None, "true"]),
        ((), ["20240105", "2024.10", "05.01.2024", "2024-01-05 10:00"], None),
    ],
)
def test_kinds_matches_categories_like_every_other_source(read_content, categories, cells, expected):
    assert expect(read_content(format_columns(cells), kinds={"a": categories}))["a"] == (expected or cells)


def test_ignore_case_merges_the_same_variants_with_kinds(read_content):
    content, kinds = format_columns(["Male.", "ｍａｌｅ"]), {"a": ("female", "male")}
    assert expect(read_content(content, kinds=kinds, ignore_case=True))["a"] == ["male", "male"]
    assert expect(read_content(content, kinds=kinds))["a"] == ["Male.", "ｍａｌｅ"]
