"""The model as a value, and its predictions."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest

from foldml import FoldmlError, expect, linear
from tests.linear.oracle import generate_data
from tests.support import assert_fails

MODEL = linear.LinearModel(1.0, ("a", "b"), (2.0, 0.0))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"intercept": np.nan}, "intercept is nan"),
        ({"columns": ("a",)}, "coefficients has length 2; expected 1"),
        ({"columns": ("a", "a")}, "distinct str names"),
        ({"columns": ("a", 1)}, "distinct str names"),
        ({"columns": "ab"}, "columns is 'ab'"),
        ({"columns": (), "coefficients": ()}, "one or more"),
        ({"coefficients": (1.0, np.inf)}, "expected finite numbers"),
        ({"coefficients": (1.0, None)}, "expected finite numbers"),
        ({"coefficients": ("1", "2")}, "expected finite numbers"),
        ({"rank": 3}, "rank is 3; expected an integer from 0 to 2"),
    ],
    ids=str,
)
def test_invalid_model_cannot_be_built(fields, message):
    assert_fails(linear.model(**{"intercept": 1, "columns": ["a", "b"], "coefficients": [2, 0], **fields}), message)
    with pytest.raises(FoldmlError, match=message):
        replace(MODEL, **fields)


def test_model_is_an_immutable_value():
    coefficients = np.array([2, -0.0])
    model = expect(linear.model(np.int64(1), ["a", "b"], coefficients))
    coefficients[0] = 9
    assert (model, hash(model), repr(model)) == (MODEL, hash(MODEL), repr(MODEL))
    assert model.vector.tolist() == [2, 0]
    assert not pickle.loads(pickle.dumps(model)).vector.flags.writeable
    assert "&lt;b&gt;" in replace(MODEL, columns=("<b>", "c"))._repr_html_()


def test_regressor_and_fitted_model_compare_and_pickle():
    regressor = linear.regressor(linear.Lasso(alpha=2))
    fitted = expect(regressor(*generate_data(9, 2)))
    assert pickle.loads(pickle.dumps((regressor, fitted))) == (regressor, fitted)
    assert regressor.settings == linear.Lasso(alpha=2) != linear.Ridge(alpha=2)


@pytest.mark.parametrize("shape", [(1, 1), (7, 3), (2_500, 11), (70_001, 40)])
def test_predictions_are_bit_identical_across_layouts_and_single_rows(shape):
    x, t = generate_data(*shape)
    model = expect(linear.ridge(x, t, 1))
    predicted = expect(linear.predict(model, x))
    np.testing.assert_allclose(predicted.array, x @ model.vector + model.intercept, atol=1e-12)
    assert predicted == expect(linear.predict(model, np.asfortranarray(x)))
    for row in (x[-1], x[-1].tolist(), dict(zip(model.columns, x[-1].tolist(), strict=True))):
        assert expect(linear.predict_one(model, row)) == predicted[-1]


@pytest.mark.parametrize("table_type", [dict, pd.DataFrame, pl.DataFrame])
def test_columns_are_matched_by_name(table_type):
    assert expect(linear.predict(MODEL, table_type({"note": ["x", "y"], "b": [5, 6], "a": [1, 2]}))) == [3, 5]


def test_settings_union_supports_isinstance():
    assert [isinstance(value, linear.Settings) for value in (linear.Ridge(), MODEL)] == [True, False]


def test_no_rows_give_no_predictions():
    assert expect(linear.predict(MODEL, [])) == []


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ({"a": 1}, ["'b'", "missing"]),
        ({"a": 1, "b": None}, ["'b'", "prepare.impute"]),
        ({"a": 1, "b": np.inf}, ["'b'", "infinite"]),
        ({"a": "one", "b": 1}, ["'a'", "text"]),
        ({"a": 1e308, "b": 1}, ["too large"]),
        ([1, 2, 3], ["3 columns"]),
    ],
)
def test_invalid_row_fails_even_if_the_coefficient_is_zero(row, words):
    assert_fails(linear.predict(MODEL, [row]), *words)
    assert_fails(linear.predict_one(MODEL, row), *words)


def test_model_of_another_type_fails():
    assert_fails(linear.predict_one(None, {"a": 1}), "model is None", "LinearModel")


@pytest.mark.parametrize(
    ("values", "remedy"),
    [(["2024-01-31", "2024-02-29"], "add prepare.dates before"), (["a", "b"], "add prepare.one_hot before")],
)
def test_non_numeric_column_names_the_step_that_converts_it(values, remedy):
    assert_fails(linear.fit({"column": values}, [1, 2]), "x['column']", remedy)
