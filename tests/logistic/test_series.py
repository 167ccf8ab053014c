"""The examples of the series' chapter 10, and the Haskell edition's recorded outputs."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_wine

from foldml import Probabilities, expect, logistic
from foldml.logistic import GradientDescent, Settings
from tests.support import assert_fails, golden_split

parametrize_solvers = pytest.mark.parametrize("settings", [GradientDescent(), Settings(l2=0.1)])


def build_petal_rows(*widths):
    return [{"花弁幅": width} for width in widths]


def test_softmax_of_known_scores():
    assert expect(logistic.softmax([0.0] * 4)) == [0.25] * 4
    assert list(expect(logistic.softmax([0.0, math.log(2)]))) == pytest.approx([1 / 3, 2 / 3], abs=1e-15)
    assert expect(logistic.softmax([1000.0, 1000.0])) == [0.5, 0.5]
    assert expect(logistic.softmax([-1e100, 1e100])) == [0.0, 1.0]


@given(st.lists(st.floats(-350, 350), min_size=1, max_size=40))
def test_softmax_equals_its_definition(scores):
    exponentials = [math.exp(score - max(scores)) for score in scores]
    expected = [exponential / sum(exponentials) for exponential in exponentials]
    np.testing.assert_allclose(expect(logistic.softmax(scores)), expected, rtol=2e-15)


@pytest.mark.parametrize("scores", [[], [math.nan], [math.inf], ["a"], None, [[1.0, 2.0]]])
def test_softmax_rejects_invalid_scores(scores):
    assert_fails(logistic.softmax(scores), "scores")


def test_cross_entropy_matches_its_definition():
    rows = [[0.25, 0.75], [1.0, 0.0]]
    expected = pytest.approx(-(math.log(0.75 + 1e-12) + math.log(1e-12)) / 2, rel=1e-14)
    assert expect(logistic.cross_entropy([1, 1], rows)) == expected
    assert expect(logistic.cross_entropy(["b", "b"], Probabilities(("a", "b"), np.array(rows)))) == expected


def test_cross_entropy_rejects_invalid_arguments():
    rows = [[0.25, 0.75], [1.0, 0.0]]
    assert_fails(logistic.cross_entropy([2, 1], rows), "label 2")
    assert_fails(logistic.cross_entropy([1], rows), "2 rows")
    assert_fails(logistic.cross_entropy([0], [[1.5, -0.5]]), "probabilities[0][0] is 1.5", "0 to 1")
    assert_fails(logistic.cross_entropy([0], [["a", "b"]]), "contains text")
    assert_fails(logistic.cross_entropy([], []), "empty")


@parametrize_solvers
def test_single_class_is_always_predicted(settings):
    model = expect(logistic.fit(build_petal_rows(0.1, 0.2), ["setosa"] * 2, settings))
    assert expect(logistic.predict(model, build_petal_rows(0.15, 0.9))) == ["setosa"] * 2


@parametrize_solvers
def test_two_classes_are_separated(settings):
    model = expect(logistic.fit(build_petal_rows(0.1, 0.2, 0.8, 0.9), ["setosa"] * 2 + ["virginica"] * 2, settings))
    assert expect(logistic.predict(model, build_petal_rows(0.15, 0.85))) == ["setosa", "virginica"]


@parametrize_solvers
def test_three_classes_are_separated_by_two_columns(settings):
    x = {"花弁長さ": [0.1, 0.2, 0.5, 0.6, 0.5, 0.6], "花弁幅": [0.1, 0.2, 0.1, 0.2, 0.8, 0.9]}
    t = ["setosa", "setosa", "versicolor", "versicolor", "virginica", "virginica"]
    assert expect(logistic.predict(expect(logistic.fit(x, t, settings)), x)) == t


def test_gradient_descent_records_one_loss_per_epoch():
    losses = expect(
        logistic.fit(build_petal_rows(0.1, 0.2, 0.8, 0.9), [0, 0, 1, 1], GradientDescent(epochs=100))
    ).losses
    assert len(losses) == 100
    assert losses[-1] < losses[0]


def test_gradient_descent_matches_the_haskell_edition():
    recorded, (x, t, x_test, t_test) = golden_split("iris_ja_gaps")
    expected, model = recorded["logistic"], expect(logistic.fit(x, t, GradientDescent()))
    assert list(model.classes) == expected["classes"]
    np.testing.assert_allclose(model.weights, expected["weights"], atol=1e-11, rtol=0)
    np.testing.assert_allclose(model.bias, expected["bias"], atol=1e-11, rtol=0)
    assert {n: model.losses[int(n) - 1] for n in expected["losses"]} == pytest.approx(expected["losses"], abs=1e-13)
    for rows, labels, score in ((x, t, "train_accuracy"), (x_test, t_test, "test_accuracy")):
        assert np.mean(np.equal(list(expect(logistic.predict(model, rows))), labels)) == expected[score]


def test_gradient_descent_on_unscaled_iris_matches_in_the_first_epochs():
    recorded, (x, t, _, _) = golden_split("iris")
    losses = expect(logistic.fit(x, t, GradientDescent())).losses
    assert [losses[0], losses[9]] == pytest.approx([recorded["logistic"]["losses"][n] for n in ("1", "10")], rel=1e-9)


def test_divergence_fails_with_a_remedy():
    assert_fails(logistic.fit(*load_wine(return_X_y=True), GradientDescent()), "standardize", "default")
    assert_fails(logistic.fit([[1e300], [-1e299]], [0, 1], GradientDescent(epochs=3)), "overflowed")
