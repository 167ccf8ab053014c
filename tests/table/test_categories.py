"""One rule matches a value to a model's categories, whatever its source."""

import math

import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foldml import _input, expect, table
from foldml._input import UNSEEN_CATEGORY, CategoryMatcher


@pytest.mark.parametrize(
    ("categories", "value", "expected"),
    [
        (("blue", "red"), " RED\u200b", "red"),
        (("Red ", "blue"), "red", "Red "),
        (("café",), "CAFE\u0301", "café"),
        (("straße",), "STRASSE", "straße"),
        (("Red", "red"), " red", "red"),
        (("Red", "red"), "RED", None),
        ((" a", "a "), "a", None),
        (("1", "2"), "2.0", "2"),
        (("1.0", "2.0"), 2.0, "2.0"),
        (("0", "1"), "-0.0", "0"),
        (("01", "02"), 1.0, "01"),
        (("01", "1"), 1.0, "1"),
        (("01", "1"), "1.0", None),
        (("001", "01"), 1.0, None),
        (("False", "True"), 1.0, "True"),
        (("0", "1"), "TRUE", "1"),
        (("9007199254740992",), "9007199254740993", None),
        (("9007199254740993",), 2.0**53, None),
        (("9007199254740992", "9007199254740993"), "9007199254740993.0", "9007199254740993"),
        (("100000000000000000",), 1e17, "100000000000000000"),
        (("10",), "1_0", None),
        (("inf", "nan"), "infinity", None),
        (("1", "nan"), math.nan, None),
        (("1", "a"), "b", None),
        ((), "a", None),
    ],
)
def test_value_matches_the_unique_candidate(categories, value, expected):
    code = CategoryMatcher(categories).find_code(value)
    assert (None if code is None else categories[code]) == expected


def test_exact_matcher_compares_text_as_written_and_numbers_by_value():
    matcher = CategoryMatcher(("001", "01", "2", "red"), exact=True)
    assert [matcher.find_code(value) for value in ("red", "RED", " red", "2.0", 2.0, 1.0)] == [
        3,
        None,
        None,
        None,
        2,
        1,
    ]


TEXTS = st.text("aAé e\u0301.01", min_size=1, max_size=3)


@given(st.sets(TEXTS, min_size=1), st.lists(TEXTS, min_size=1), st.booleans())
def test_every_source_is_recoded_as_its_single_values_are(known, values, exact):
    categories = tuple(sorted(known))
    matcher = CategoryMatcher(categories, exact)
    assert list(map(matcher.find_code, categories)) == list(range(len(categories)))
    expected = [UNSEEN_CATEGORY if code is None else code for code in map(matcher.find_code, values)]
    columns = {"a": values}
    for x in (
        columns,
        [{"a": value} for value in values],
        pd.DataFrame(columns, dtype="category"),
        pl.DataFrame(columns),
    ):
        assert expect(_input.encode_features(x, ("a",), (categories,), exact))[:, 0].tolist() == expected


@pytest.mark.parametrize("value", ["late", 7.0, True])
def test_column_without_training_values_accepts_any_type(value):
    present, missing = expect(_input.recode_column(expect(table.of({"a": [value, None]})), 0, ()))
    assert present == UNSEEN_CATEGORY and math.isnan(missing)
