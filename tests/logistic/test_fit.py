"""Weights, settings, failures and progress."""

import pickle
from dataclasses import replace
from enum import Enum

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foldml import expect, limits, logistic, table
from foldml.logistic import GradientDescent, Settings
from tests.logistic.oracle import compute_kkt_violation, compute_probabilities, generate_data
from tests.support import assert_fails

parametrize_solvers = pytest.mark.parametrize(
    "settings", [Settings(), Settings(l1=0.5), GradientDescent(learning_rate=0.1, epochs=30)], ids=str
)
X = np.random.default_rng(0).normal(size=(12, 2))
T = np.arange(12) % 3


class Size(Enum):
    SMALL = 1
    LARGE = 2


def assert_models_close(model, expected):
    assert model.classes == expected.classes
    np.testing.assert_allclose(model.weights, expected.weights, atol=1e-8)
    np.testing.assert_allclose(model.bias, expected.bias, atol=1e-8)


@parametrize_solvers
@given(counts=st.lists(st.integers(0, 3), min_size=12, max_size=12).filter(any), balanced=st.booleans())
def test_integer_weight_equals_repeating_the_row(settings, counts, balanced):
    settings = replace(settings, balanced=balanced)
    repeated = expect(logistic.fit(X.repeat(counts, axis=0), T.repeat(counts), settings))
    weighted = expect(logistic.fit(X, T, settings, weights=counts))
    assert_models_close(weighted, repeated)
    assert expect(logistic.classifier(settings)(X, expect(table.weighted(T, counts)))).model == weighted


@parametrize_solvers
def test_balanced_equalizes_the_class_weights(settings):
    t = [0] * 9 + [1] * 3
    expected = expect(logistic.fit(X, t, settings, weights=[6 / 9] * 9 + [6 / 3] * 3))
    assert_models_close(expect(logistic.fit(X, t, replace(settings, balanced=True))), expected)


@pytest.mark.parametrize("settings", [Settings(), Settings(l2=0), Settings(l1=1), GradientDescent(epochs=50)], ids=str)
@pytest.mark.parametrize("counts", [(7, 1), (3, 11), (1, 49), (5, 13, 7), (700, 1_001)])
def test_balanced_classes_of_a_constant_column_tie(settings, counts):
    t = np.repeat(range(len(counts)), counts)
    model = expect(logistic.fit(np.full((len(t), 1), 0.1), t, replace(settings, balanced=True)))
    assert expect(logistic.predict_one(model, [0.1])) == 0


def test_classes_are_sorted_or_in_order_of_first_occurrence():
    assert expect(logistic.fit([[1], [2]], ["b", "a"])).classes == ("a", "b")
    model = expect(logistic.fit([[2], [1]], [Size.LARGE, Size.SMALL]))
    assert model.classes == (Size.LARGE, Size.SMALL)
    assert expect(logistic.predict_one(model, [0])) is Size.SMALL


@parametrize_solvers
def test_fit_ignores_memory_layout_and_preserves_its_input(settings):
    x = np.asfortranarray(X)
    assert expect(logistic.fit(x, T, settings)) == expect(logistic.fit(X, T, settings))
    assert (x == X).all()


@parametrize_solvers
def test_progress_increases_to_its_total(settings):
    calls = []
    expect(logistic.fit(X, T, settings, progress=lambda done, total: calls.append((done, total))))
    assert calls == sorted(calls)
    assert len(calls) > 2
    assert calls[-1][0] == calls[-1][1] == calls[0][1]


def test_classifiers_and_models_pickle_and_hash():
    fitted = expect(logistic.classifier()(X, T))
    for value in (logistic.classifier(GradientDescent()), fitted, fitted.model):
        copy = pickle.loads(pickle.dumps(value))
        assert (copy, hash(copy)) == (value, hash(value))
    assert fitted.probabilities(X) == logistic.probabilities(fitted.model, X)


@pytest.mark.parametrize(
    ("settings", "fragment"),
    [
        (Settings(l2=-1), "l2 is -1"),
        (Settings(l1=float("nan")), "l1 is nan"),
        (Settings(balanced="yes"), "balanced is 'yes'"),
        (GradientDescent(learning_rate=0), "learning_rate is 0"),
        (GradientDescent(epochs=limits.EPOCHS + 1), "epochs is 10000001"),
        ("lbfgs", "logistic.Settings or logistic.GradientDescent"),
    ],
)
def test_invalid_settings_fail(settings, fragment):
    assert_fails(logistic.fit(X, T, settings), fragment)


@parametrize_solvers
def test_invalid_data_fails(settings):
    assert_fails(logistic.fit({"a": [1, None]}, [0, 1], settings), "'a'", "prepare.impute")
    assert_fails(logistic.fit({"a": ["x", "y"]}, [0, 1], settings), "'a'", "prepare.one_hot")
    assert_fails(logistic.fit({"a": [1, np.inf]}, [0, 1], settings), "'a'", "infinite")
    assert_fails(logistic.fit([], [], settings), "empty")
    assert_fails(logistic.fit(X, T, settings, progress=1), "progress")


def test_size_above_the_limit_fails():
    assert_fails(
        logistic.fit(np.zeros((60_000, 1)), np.arange(60_000) % 10_000), "10,000 classes times 60,000 rows", "limit"
    )


@pytest.mark.parametrize("scale", [1e-300, 1e300, 7e307])
def test_extreme_column_scale_preserves_the_probabilities(scale):
    expected = compute_probabilities(expect(logistic.fit(X, T)), X)
    np.testing.assert_allclose(
        compute_probabilities(expect(logistic.fit(X * scale, T)), X * scale), expected, atol=1e-12
    )


@pytest.mark.parametrize("scale", [5e-324, 1e-310])
def test_subnormal_column_fails_with_weight_overflow(scale):
    assert_fails(logistic.fit(X * [1, scale], T), "column 'x1' overflows float64")


@pytest.mark.parametrize("penalty", [{"l2": 1e-300}, {"l2": 1e-12}, {"l1": 1e-300}, {"l1": 1e-12}], ids=str)
def test_negligible_penalty_equals_maximum_likelihood(penalty):
    expected = compute_probabilities(expect(logistic.fit(X, T, Settings(l2=0))), X)
    model = expect(logistic.fit(X, T, replace(Settings(l2=0), **penalty)))
    np.testing.assert_allclose(compute_probabilities(model, X), expected, atol=1e-10)


@pytest.mark.parametrize("penalty", [{"l2": 1e12}, {"l2": 1e100}, {"l2": 1e308}, {"l1": 1e12}, {"l1": 1e100}], ids=str)
@pytest.mark.parametrize(("balanced", "expected"), [(False, [0.75, 0.25]), (True, [0.5, 0.5])])
def test_dominant_penalty_predicts_the_class_frequencies(penalty, balanced, expected):
    model = expect(logistic.fit(X, [0] * 9 + [1] * 3, replace(Settings(l2=0, balanced=balanced), **penalty)))
    np.testing.assert_allclose(compute_probabilities(model, X), [expected] * len(X), atol=1e-10)


@pytest.mark.parametrize("weight", [1e-300, 1e-12])
def test_negligible_row_weight_equals_removing_the_row(weight):
    assert_models_close(expect(logistic.fit(X, T, weights=[weight] + [1] * 11)), expect(logistic.fit(X[1:], T[1:])))


def test_row_weight_of_1e12_converges():
    weights = np.append(1e12, np.ones(11))
    model = expect(logistic.fit(X, T, weights=weights))
    assert compute_kkt_violation(model, X, T, Settings(), weights) < 1e-4


def test_row_weights_too_far_apart_for_float64_fail_to_converge():
    assert_fails(logistic.fit(X, T, weights=[1e100] + [1] * 11), "did not converge", "range of the row weights")


def test_zero_weights_fail():
    assert_fails(logistic.fit(X, T, weights=[0] * 12), "Every weight is zero")


@given(
    values=st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=6, max_size=6),
    weights=st.lists(st.sampled_from([1e-12, 1.0, 1e12]), min_size=6, max_size=6),
)
def test_dominant_l1_predicts_the_weighted_frequencies_for_any_finite_column(values, weights):
    model = expect(logistic.fit({"a": values}, T[:6], Settings(l1=1e100), weights=weights))
    assert not model.weights.any()
    np.testing.assert_allclose(
        expect(logistic.softmax(model.bias)), np.bincount(T[:6], weights) / sum(weights), atol=1e-9
    )


def test_only_the_ratio_of_weights_to_penalty_matters():
    x, t = generate_data(50, 2, 3)
    scaled = expect(logistic.fit(x, t, Settings(l2=1e90), weights=[1e90] * 50))
    np.testing.assert_allclose(scaled.weights, expect(logistic.fit(x, t)).weights, rtol=1e-9)
