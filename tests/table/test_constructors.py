"""The constructors of `Table` and `Column` copy their arguments and reject what a kernel could not read safely."""

import re
from dataclasses import replace

import numpy as np
import pytest

from foldml import Column, Distribution, FoldmlError, Table, expect, table
from foldml._input import GroupKeys, Spellings, TimeKeys

COLUMN = expect(table.weighted(["a", "b"], [1, 2]))
TABLE = expect(table.of({"size": [1.0, None], "kind": ["a", "b"]}))


@pytest.mark.parametrize(
    ("value", "field_name", "invalid_value", "expected"),
    [
        (
            COLUMN,
            "array",
            np.int32([0, -1]),
            "Column.array has -1 in row 1; expected integer indices into its 2 levels",
        ),
        (COLUMN, "array", np.int64([0, 2**32]), "has 4294967296 in row 1"),
        (COLUMN, "array", np.array([0, 0.5]), "dtype float64"),
        (COLUMN, "array", np.zeros((2, 1), np.int32), "shape (2, 1)"),
        (COLUMN, "array", np.ma.array([0, 9], mask=[0, 1]), "without a mask"),
        (COLUMN, "array", [0, 1], "as a NumPy array"),
        (COLUMN, "levels", ("a",), "has 1 in row 1"),
        (COLUMN, "levels", ("a", "a"), "distinct, hashable"),
        (COLUMN, "levels", ([], []), "distinct, hashable"),
        (COLUMN, "weights", np.ones(1), "Column.weights has shape (1,)"),
        (COLUMN, "weights", np.array([1, -1]), "has -1 in row 1"),
        (COLUMN, "weights", np.array([np.nan, 1]), "has nan in row 0"),
        (COLUMN, "weights", np.array([np.inf, 1]), "has inf in row 0"),
        (TABLE, "columns", ("a", "a"), "distinct str"),
        (TABLE, "columns", ("a", 1), "distinct str"),
        (TABLE, "columns", ("a",), "one entry for each of 1 column"),
        (TABLE, "values", np.zeros((2, 1)), "expected a numeric matrix of 2 columns"),
        (TABLE, "values", np.zeros(2), "shape (2,)"),
        (TABLE, "values", np.zeros((2, 2), complex), "dtype complex128"),
        (TABLE, "values", np.array([[np.inf, 0]]), "column 'size', has inf in row 0"),
        (TABLE, "values", np.array([[0, 0], [0, -1]]), "column 'kind', has -1 in row 1"),
        (TABLE, "values", np.array([[0, 2]]), "into its 2 categories"),
        (TABLE, "values", np.array([[0, 0.5]]), "has 0.5 in row 0"),
        (TABLE, "categories", (None, ("b", "a")), "Table.categories[1] is ('b', 'a'); expected None, or a sorted"),
        (TABLE, "categories", (None, ("a", "a")), "distinct str"),
        (TABLE, "categories", (None, (1, 2)), "distinct str"),
        (TABLE, "categories", (None, ()), "into its 0 categories"),
        (TABLE, "spellings", (("size", Spellings((1.0,), ())),), "Table.spellings"),
        (TABLE, "time_zones", ("UTC",), "Table.time_zones"),
        (TABLE, "group_columns", ("absent",), "names from Table.columns"),
        (TABLE, "row_keys", np.arange(2), "Table.row_keys is"),
        (TABLE, "row_keys", GroupKeys(np.arange(3)), "for each of 2 rows"),
        (TABLE, "row_keys", GroupKeys(np.array([0, -1])), "has -1 in row 1"),
        (TABLE, "row_keys", TimeKeys(np.array([0, np.nan])), "has nan in row 1"),
        (TABLE, "row_keys", TimeKeys(np.arange(2), -1), "gap is -1"),
    ],
)
def test_invalid_field_raises(value, field_name, invalid_value, expected):
    with pytest.raises(FoldmlError, match=re.escape(expected)):
        replace(value, **{field_name: invalid_value})


def test_arguments_are_copied():
    codes, levels, weights, values = np.int32([0, 1]), ["a", "b"], np.array([1.0, 2.0]), TABLE.values.copy()
    column, x = Column(codes, levels, weights), Table(["size", "kind"], values, [None, levels])
    distribution = Distribution(levels, weights)
    codes[:], weights[:], values[:] = -1, -1, -1
    levels.clear()
    assert column == COLUMN and x == TABLE and distribution == {"a": 1, "b": 2}


@pytest.mark.parametrize("rows", [0, [[0], [1]], np.ones((2, 2), bool), [True], [2]])
def test_take_rejects_invalid_rows(rows):
    for value in (COLUMN, TABLE):
        with pytest.raises(IndexError):
            value.take(rows)


def test_pick_returns_a_valid_table():
    assert TABLE.pick([True, False]) == TABLE.pick([1, 0])
    with pytest.raises(FoldmlError, match="more than once"):
        TABLE.pick([0, -2])


def test_repr_uses_the_singular():
    assert repr(TABLE.take([0]).pick([0])).startswith("Table of 1 row and 1 column\n")
