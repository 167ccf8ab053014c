"""`==` and `!=` on a column are elementwise, and their truth value compares the whole column."""

import operator
import pickle
from dataclasses import dataclass
from enum import Enum

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from returns.result import Success

from foldml import Column, FoldmlError, expect, table

Color = Enum("Color", "RED BLUE")


def build_column(items):
    return expect(table.of({"a": items}))["a"] if None in items else expect(table.column(items))


CONTAINERS = [
    list,
    tuple,
    build_column,
    np.array,
    lambda items: np.array(items, object),
    pd.Series,
    pd.Index,
    pd.array,
    pd.Categorical,
    lambda items: pd.Series(items, dtype=object),
    lambda items: pd.Series(items, dtype="category"),
    lambda items: pd.Series(pd.array(items)),
]
ITEM_SETS = [["a", "b"], [0, 1, 7], [0.5, 1.0], [True, False], ["a", "b", None], [1.0, 2.5, None]]
PAIRS = st.sampled_from(ITEM_SETS).flatmap(
    lambda items: st.lists(st.tuples(st.sampled_from(items), st.sampled_from(items)), min_size=1, max_size=5)
)


def assert_masks(first, second, expected):
    assert (first == second).tolist() == expected and bool(first == second) == all(expected)
    assert (first != second).tolist() == [not item for item in expected] and bool(first != second) != all(expected)


@pytest.mark.parametrize("container", CONTAINERS)
@given(PAIRS)
def test_comparison_equals_that_of_the_items_from_either_side(container, pairs):
    first, second = map(list, zip(*pairs, strict=True))
    expected = [left == right for left, right in pairs]
    assert_masks(build_column(first), container(second), expected)
    assert_masks(container(second), build_column(first), expected)


@given(PAIRS)
def test_comparison_with_polars_arrow_and_scalars(pairs):
    first, second = map(list, zip(*pairs, strict=True))
    for container in (pl.Series, pa.array):
        assert_masks(build_column(first), container(second), [left == right for left, right in pairs])
    assert_masks(build_column(first), second[0], [item == second[0] for item in first])
    assert_masks(second[0], build_column(first), [item == second[0] for item in first])


@pytest.mark.parametrize(
    ("items", "other", "expected"),
    [
        ([Color.RED, Color.BLUE], Color.RED, [True, False]),
        ([frozenset("a"), frozenset("b")], frozenset("b"), [False, True]),
        ([1, 2], np.float64(2), [False, True]),
        (np.array([1, 2]), np.array(2), [False, True]),
        (["a", "b"], np.str_("a"), [True, False]),
        (np.array([1, 2]), "1", [False, False]),
        (["1", "2"], np.array([1, 2]), [False, False]),
        ([2**70, 1], [2**70 + 1, 1.0], [False, True]),
        (["ab", "a"], "ab", [True, False]),
    ],
)
def test_comparison_of_other_types(items, other, expected):
    assert_masks(expect(table.column(items)), other, expected)
    assert_masks(other, expect(table.column(items)), expected)


def test_missing_values_are_equal():
    column = build_column([1.0, None])
    for missing in (None, np.nan, pd.NA):
        assert_masks(column, missing, [False, True])
        assert_masks(column, [1, missing], [True, True])
    assert_masks(column, np.ma.array([1, 2], mask=[False, True]), [True, True])


def test_mask_selects_and_counts_rows():
    predicted, actual = build_column([1, 0, 1, 1]), build_column([1, 0, 0, 1])
    is_correct, rows = predicted == actual, np.arange(4)
    assert np.mean(is_correct) == is_correct.mean() == 0.75 and type(is_correct.sum()) is np.int64
    assert sum(is_correct) == 3 and np.where(~is_correct)[0].tolist() == rows[~is_correct].tolist() == [2]
    assert expect(table.of({"x": rows})).take(predicted != actual).to_dict() == {"x": [2]}
    assert actual.take(is_correct & (actual == 1)) == [1, 1] and actual.take(~is_correct | (actual == 0)) == [0, 0]
    assert pd.DataFrame({"x": rows})[is_correct]["x"].tolist() == [0, 1, 3]
    assert pl.DataFrame({"x": rows}).filter(is_correct)["x"].to_list() == [0, 1, 3]
    assert pickle.loads(pickle.dumps(is_correct)).tolist() == [True, True, False, True]


def test_combined_mask_is_a_plain_array():
    column = build_column([1, 2])
    original = combined = column == [1, 2]
    combined &= column == 1
    assert type(combined) is np.ndarray and combined.tolist() == [True, False] and original.tolist() == [True, True]
    with pytest.raises(ValueError, match="ambiguous"):
        bool((column == 1) | (column == 2))
    assert not ~original and ~(column == 1)


@pytest.mark.parametrize("other", [[1], [1, 1, 1], np.ones((2, 1)), pd.Series([1]), build_column([1])])
def test_operand_of_another_shape_is_unequal_and_has_no_mask(other):
    column = build_column([1, 1])
    assert not (column == other) and not (other == column) and column != other and other != column  # noqa: SIM201
    for use_mask in (np.mean, sum, column.take, np.arange(2).__getitem__, lambda mask: ~mask & np.ones(2, bool)):
        with pytest.raises(FoldmlError, match=r"length 2 was compared with values of shape"):
            use_mask(column == other)


def test_weights_affect_only_the_truth_value_between_columns():
    weighted, plain = expect(table.weighted([1, 2], [1, 3])), build_column([1, 2])
    assert weighted == [1, 2] and weighted != plain and (weighted == plain).tolist() == [True, True]


def test_containers_compare_columns_by_value():
    @dataclass(frozen=True)
    class Record:
        column: Column

    first, equal, different, shorter = map(build_column, (["a", "b"], ["a", "b"], ["a", "a"], ["a"]))
    for wrap in (Success, Record, lambda column: [column], lambda column: {column: 1}):
        assert wrap(first) == wrap(equal) and wrap(first) != wrap(different) and wrap(first) != wrap(shorter)
    assert build_column([0.1 + 0.2]) == pytest.approx([0.3]) and build_column([0.3]) == [pytest.approx(0.3)]


@pytest.mark.parametrize("container", [np.array, pd.Series])
@pytest.mark.parametrize("operation", [operator.sub, operator.isub, operator.mul, operator.lt])
def test_other_operators_treat_a_column_as_an_array(container, operation):
    result = operation(container([1.0, 5.0]), build_column([2.0, 3.0]))
    assert type(result) is type(container([1.0]))
    assert result.tolist() == [operation(1.0, 2.0), operation(5.0, 3.0)]


def test_numpy_functions_accept_a_column():
    column = build_column([1.0, 4.0])
    assert np.sqrt(column).tolist() == [1, 2] and np.sum(column) == 5 and np.max(column) == 4
    assert np.add.reduce(column, where=build_column([False, True])) == 4
