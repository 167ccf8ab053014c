"""Selection of columns by name and of rows by index or mask."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from foldml import expect, prepare, table
from tests.support import assert_fails

DATA = {"size": [1.5, 2.0], "Kind": ["a", None], "sold": [0, 1]}


def test_columns_are_selected_in_the_requested_order():
    assert expect(table.select(DATA, ["sold", "size"])).columns == ("sold", "size")
    assert expect(table.select(DATA, [])).shape == expect(table.drop(DATA, list(DATA))).shape == (2, 0)


def test_numeric_class_column_becomes_text():
    features, labels = expect(table.labels(DATA, "size"))
    assert (features.columns, labels) == (("Kind", "sold"), ["1.5", "2"])


def test_invalid_names_fail():
    assert_fails(table.select(DATA, "size"), "Invalid column names 'size'; expected a list of str")
    assert_fails(table.select(DATA, ["size", "size"]), "duplicate: 'size'")
    assert_fails(table.labels(DATA, ["size"]), "Column ['size'] is missing")
    assert_fails(table.drop(DATA, ["p", "q"]), "Columns 'p', 'q' are missing; correct the name")


@pytest.mark.parametrize("convert", [dict, pd.DataFrame, lambda columns: expect(table.of(columns))])
def test_near_match_corrects_a_typed_name(convert):
    x = convert(DATA)
    assert_fails(table.select(x, ["sise"]), "Column 'sise' is missing; did you mean 'size'?")
    assert_fails(table.drop(x, ["sise"]), "Column 'sise' is missing; did you mean 'size'?")
    assert_fails(table.labels(x, "KIND"), "Column 'KIND' is missing; did you mean 'Kind'?")


def test_invalid_target_column_fails():
    assert_fails(table.labels(DATA, "Kind"), "data['Kind'], row 1: missing value")
    assert_fails(table.targets({"t": ["a"]}, "t"), "data['t'] contains text, such as 'a'; expected numbers")
    assert_fails(table.targets({"t": [1, None]}, "t"), "data['t'], row 1: missing value")


@pytest.mark.parametrize("convert", [pd.Index, np.array, pl.Series, lambda names: dict.fromkeys(names).keys()])
def test_column_names_may_be_an_index_or_an_array(convert):
    x, names = {"a": [1, 2], "b": [3, 5], "c": [0, 1]}, convert(["a", "b"])
    assert (expect(table.select(x, names)).columns, expect(table.drop(x, names)).columns) == (("a", "b"), ("c",))
    assert prepare.standardize(names) == prepare.standardize(["a", "b"])
    assert expect(prepare.fit([prepare.keep(names)], x)).outputs == ("a", "b")


def test_take_accepts_a_mask_or_indices():
    x, t = expect(table.of({"a": [5, 6, 7]})), expect(table.weighted(list("pqr"), [1, 2, 3]))
    for rows in np.array([True, False, True]), [True, False, True], [0, 2], (0, 2):
        assert (x.take(rows)["a"], t.take(rows)) == ([5, 7], expect(table.weighted(list("pr"), [1, 3])))
    assert len(x.take([])) == len(t.take([])) == 0
    with pytest.raises(IndexError):
        x.take(np.array([True, False]))
