"""The byte-level scan of a large file, compared with regular expressions."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from foldml import expect, files
from foldml.files._parse import _polars, _scan
from foldml.files._text import TextSlice
from tests.support import assert_fails

QUOTED_CELLS = re.compile(r'(?:[^"]|(?<![^,\r\n"])"[^"]*"(?![^,\r\n"]))*')


@given(
    st.lists(st.sampled_from(['"', '","', ',"a",', '""', ",", "\n", "\r\n", "a", "0", "7", " ", ":"])), st.booleans()
)
def test_summary_matches_regular_expressions_for_any_window_size(tokens, has_lone_return):
    text = "".join(tokens) + "\ra" * has_lone_return
    for window_bytes in 1, 3, 8, 13, 1_000:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(_scan, "_WINDOW_BYTES", window_bytes)
            summary = _scan.scan_text(TextSlice.from_str(text), ",", False)
        assert summary.is_well_formed == (not has_lone_return and QUOTED_CELLS.fullmatch(text) is not None)
        assert summary.separator_count == text.count(",")
        assert summary.trailing_space_count == len(re.findall(r" (?=[,\r\n]|\Z)", text))
        assert summary.has_lossy_numbers == bool(re.search(r'(?<![^,\r\n" ])0\d(?!:)', text))


@pytest.mark.parametrize("row_count", [8_190, 8_191, 8_192, 20_000])
def test_leading_zero_is_found_at_any_offset_of_a_window(row_count):
    text = TextSlice.from_str("1,1\n" * row_count + "1,07\n1,1\n")
    assert _scan.find_lossy_fields(text, ",", False, 2) == {1}


def test_counts_do_not_overflow_16_bits():
    assert _scan.scan_text(TextSlice.from_str(", " * 200_000), ",", False)[:2] == (200_000, 200_000)


@pytest.mark.parametrize("padded_row", ["7 ,a,1\n", "7   ,a ,1 \r\n", "7,a,1  \n"])
def test_rare_trailing_space_does_not_cause_a_second_parse(write_file, monkeypatch, padded_row):
    monkeypatch.delattr(_polars, "_cast_numeric_columns")
    rows = "1,b c,2\n" * 4_000
    data = expect(files.read_csv(write_file("x,kind,y\n" + rows + padded_row + rows)))
    assert data.rows()[3_999:4_001] == [{"x": 1, "kind": "b c", "y": 2}, {"x": 7, "kind": "a", "y": 1}]


def test_spaces_inside_quotes_are_kept(read_content):
    assert expect(read_content('x,note\n1 ,"a ,b"\n2,c\n')).to_dict() == {"x": [1, 2], "note": ["a ,b", "c"]}


@pytest.mark.parametrize("separator", ":/")
def test_zero_padded_number_before_a_colon_or_slash_separator_is_not_a_date(read_content, separator):
    content = ("a,b\n" + "11,1\n" * 50 + "02,1\n" + "11,1\n" * 50).replace(",", separator)
    assert_fails(read_content(content, separator=separator), "leading zero")
