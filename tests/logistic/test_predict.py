"""Prediction, including the rule that a tie goes to the first class."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.special import softmax

from foldml import expect, logistic
from foldml.logistic import LogisticModel
from tests.support import assert_fails

MODEL = LogisticModel(("a", "b"), ("no", "yes"), np.array([[0.0, 0.0], [-10.0, 10.0]]), np.zeros(2))


def build_model(weights, bias):
    return LogisticModel(tuple(f"x{j}" for j in range(len(weights))), tuple(range(len(bias))), weights, bias)


def predict_consistently(model, x):
    """Return the labels, after asserting that single rows and both memory layouts give the same ones."""
    single_row_labels = [expect(logistic.predict_one(model, row)) for row in x]
    assert expect(logistic.predict(model, x)) == single_row_labels
    assert expect(logistic.predict(model, np.asfortranarray(x))) == single_row_labels
    return single_row_labels


def generate_small_integers(*shape):
    return arrays(np.int64, shape, elements=st.integers(-1, 1))


@given(generate_small_integers(20, 5), generate_small_integers(5, 4), generate_small_integers(4))
def test_tie_goes_to_the_first_class(x, weights, bias):
    model = build_model(weights, bias)
    expected = [scores.index(max(scores)) for scores in (x @ weights + bias).tolist()]
    assert predict_consistently(model, x.astype(float)) == expected
    assert expect(logistic.probabilities(model, x)).values.argmax(axis=1).tolist() == expected


@pytest.mark.parametrize("column_count", [3, 21, 127, 128, 333])
def test_rounding_is_independent_of_batch_and_class(column_count):
    random = np.random.default_rng(0)
    weights = random.normal(size=column_count)
    assert (
        predict_consistently(
            build_model(np.tile(weights, (7, 1)).T, np.zeros(7)), random.normal(size=(30, column_count))
        )
        == [0] * 30
    )
    # For a constant row, all permutations of the weights have the same score up to rounding error.
    shuffled = build_model(np.array([random.permutation(weights) for _ in range(7)]).T, np.zeros(7))
    assert len(set(predict_consistently(shuffled, np.tile(random.normal(size=(300, 1)), column_count)))) > 1


@pytest.mark.parametrize("shape", [(0, 2, 2), (700, 9, 1), (700, 9, 5), (40_000, 30, 6), (5_000, 200, 9)])
def test_predictions_match_the_definition(shape):
    row_count, column_count, class_count = shape
    x, weights, bias = map(
        np.random.default_rng(0).standard_normal, [(row_count, column_count), (column_count, class_count), class_count]
    )
    model, scores = build_model(weights, bias), x @ weights + bias
    for layout in (x, np.asfortranarray(x)):
        assert expect(logistic.predict(model, layout)) == scores.argmax(axis=1).tolist()
        np.testing.assert_allclose(expect(logistic.probabilities(model, layout)), softmax(scores, axis=1), rtol=1e-11)


def test_columns_are_matched_by_name():
    record = {"note": "text", "b": 1, "a": -5}
    assert expect(logistic.predict(MODEL, [record])) == [expect(logistic.predict_one(MODEL, record))] == ["yes"]
    assert expect(logistic.probabilities(MODEL, [record]))[0]["yes"] > 0.99


@pytest.mark.parametrize(
    ("row", "fragments"),
    [
        ({"a": None, "b": 1}, ["'a'", "prepare.impute"]),
        ({"a": np.inf, "b": 1}, ["'a'", "infinite"]),
        ({"a": "x", "b": 1}, ["'a'", "text"]),
        ({"a": 1}, ["'b'", "missing"]),
        ({"a": 1, "b": 1e308}, ["row 0", "overflow"]),
        ([1, 2, 3], ["3 columns"]),
    ],
)
def test_invalid_rows_fail(row, fragments):
    for result in (
        logistic.predict_one(MODEL, row),
        logistic.predict(MODEL, [row]),
        logistic.probabilities(MODEL, [row]),
    ):
        assert_fails(result, *fragments)


@pytest.mark.parametrize(
    ("model", "fragment"),
    [
        (None, "model is None"),
        (LogisticModel(["a"], (0, 1), np.zeros((1, 2)), np.zeros(2)), "model.columns is ['a']"),
        (LogisticModel(("a",), (), np.zeros((1, 0)), np.zeros(0)), "model.classes is ()"),
        (
            LogisticModel(("a",), (0, 1), np.zeros((2, 2)), np.zeros(2)),
            "model.weights has shape (2, 2); expected (1, 2)",
        ),
        (LogisticModel(("a",), (0, 1), np.zeros((1, 2)), np.array([0, np.nan])), "model.bias contains nan"),
        (LogisticModel(("a",), (0, 1), [["x", "y"]], np.zeros(2)), "model.weights is [['x', 'y']]"),
    ],
)
def test_malformed_model_fails(model, fragment):
    for result in (logistic.predict_one(model, {"a": 1}), logistic.predict(model, {"a": [1]})):
        assert_fails(result, fragment)


def test_model_copies_its_arrays():
    weights = np.array([[1.0, 2.0]])
    model = build_model(weights, np.zeros(2))
    weights[0, 0] = 9
    assert model.weights.tolist() == [[1.0, 2.0]]
