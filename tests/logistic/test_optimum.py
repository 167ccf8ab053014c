"""The default solver reaches the optimum with every method that the shape of the data selects."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from foldml import expect, logistic
from foldml._optimize import newton
from foldml.logistic import Settings
from tests.logistic.oracle import (
    compute_kkt_violation,
    compute_probabilities,
    compute_spreads,
    generate_data,
    is_separable,
)
from tests.support import assert_fails

SHAPES = {
    "tiny": (40, 3, 3),
    "tall": (9_000, 6, 3),
    "many classes": (1_500, 12, 40),
    "wide": (30, 400, 4),
    "square": (300, 250, 2),
}
PENALTIES = [Settings(), Settings(l2=1e-4), Settings(l2=1e6), Settings(l2=0, l1=1), Settings(l2=0.5, l1=0.3)]


@pytest.mark.parametrize("l2", [1.0, 0.01])
@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer, load_digits])
def test_l2_matches_scikit_learn_on_standardized_columns(load, l2):
    x, t = load(return_X_y=True)
    model, scaler, is_binary = expect(logistic.fit(x, t, Settings(l2=l2))), StandardScaler().fit(x), max(t) == 1
    scaler.scale_ = np.where(scaler.var_ > 0, compute_spreads(x), 1.0)
    reference = LogisticRegression(alpha=l2 / (2 if is_binary else 1), solver="newton-cholesky", tol=1e-13).fit(
        scaler.transform(x), t
    )
    standardized_weights = model.weights * scaler.scale_[:, None]
    np.testing.assert_allclose(
        np.diff(standardized_weights) if is_binary else standardized_weights, reference.coef_.T, atol=1e-6, rtol=0
    )
    np.testing.assert_allclose(
        compute_probabilities(model, x), reference.predict_proba(scaler.transform(x)), atol=1e-6, rtol=0
    )
    assert model.bias.sum() == pytest.approx(0, abs=1e-10)


def test_l1_matches_scikit_learn_with_exact_zeros():
    x, t = load_wine(return_X_y=True)
    standardized = StandardScaler().fit_transform(x)
    reference = LogisticRegression(alpha=4, l1_ratio=0.75, solver="saga", tol=1e-11, max_iter=10**5, random_state=0)
    weights = expect(logistic.fit(standardized, t, Settings(l2=1, l1=3))).weights
    np.testing.assert_allclose(weights, reference.fit(standardized, t).coef_.T, atol=1e-6, rtol=0)
    assert ((weights == 0) == (reference.coef_.T == 0)).all()
    assert (weights == 0).any()


@pytest.mark.parametrize("settings", PENALTIES, ids=str)
@pytest.mark.parametrize("shape", SHAPES)
def test_fit_satisfies_the_kkt_conditions(shape, settings):
    x, t = generate_data(*SHAPES[shape])
    x = np.column_stack([x, 3 * x[:, 0] + 1, np.full(len(x), 0.1)])
    weights = np.random.default_rng(0).uniform(0.1, 3, len(t))
    model = expect(logistic.fit(x, t, settings, weights=weights))
    assert compute_kkt_violation(model, x, t, settings, weights) < 1e-7
    assert not model.weights[-1].any()
    assert (np.diff(model.losses) <= 1e-12).all()


@pytest.mark.parametrize("shape", [(200, 3, 3), (6_000, 10, 5), (1_200, 100, 2)])
def test_no_penalty_gives_dependent_columns_minimum_norm_weights(shape):
    x, t = generate_data(*shape, signal=0.5)
    x = np.column_stack([x, 2 * x[:, 0]])
    model = expect(logistic.fit(x, t, Settings(l2=0)))
    assert compute_kkt_violation(model, x, t, Settings(l2=0)) < 1e-9
    np.testing.assert_allclose(model.weights[0], 2 * model.weights[-1], rtol=1e-7)


def test_small_l1_converges_on_nearly_collinear_columns():
    random = np.random.default_rng(0)
    x, t = random.normal(size=(100, 1)) + 0.01 * random.normal(size=(100, 20)), random.integers(3, size=100)
    settings = Settings(l2=0, l1=1e-5)
    assert compute_kkt_violation(expect(logistic.fit(x, t, settings)), x, t, settings) < 1e-8


def test_pure_l1_gives_two_classes_opposite_weights():
    weights = expect(logistic.fit(*generate_data(200, 8, 2), Settings(l2=0, l1=2))).weights
    np.testing.assert_allclose(weights[:, 0], -weights[:, 1], rtol=1e-12)
    assert weights.any()


def test_losses_hold_the_mean_objective():
    x, t = load_iris(return_X_y=True)
    model = expect(logistic.fit(x, t, Settings(l2=2, l1=0.5)))
    standardized_weights = model.weights * x.std(axis=0)[:, None]
    objective = (
        -np.log(compute_probabilities(model, x)[range(150), t]).sum()
        + (standardized_weights**2).sum()
        + np.abs(standardized_weights).sum() / 2
    )
    assert (model.losses[0], model.losses[-1]) == pytest.approx((np.log(3), objective / 150), rel=1e-12)


@pytest.mark.parametrize("settings", [Settings(), Settings(l2=0), Settings(l2=0, l1=1)], ids=str)
@given(scales=st.lists(st.sampled_from([1e-290, 1e-9, -1.0, 3.7, 1e12, 1e290]), min_size=3, max_size=3))
def test_probabilities_are_invariant_to_column_scale(settings, scales):
    x, t = generate_data(80, 3, 3)
    before, after = (
        compute_probabilities(expect(logistic.fit(features, t, settings)), features) for features in (x, x * scales)
    )
    np.testing.assert_allclose(after, before, atol=1e-9)


def test_no_penalty_converges_on_a_column_with_a_large_offset():
    model = expect(logistic.fit([[2020]] * 4 + [[2021]] * 4, [0, 0, 0, 1, 0, 1, 1, 1], Settings(l2=0)))
    assert compute_probabilities(model, [[2020], [2021]])[:, 1] == pytest.approx([1 / 4, 3 / 4], abs=1e-11)


@given(st.lists(st.tuples(st.integers(-2, 2), st.integers(0, 1), st.integers(0, 2)), min_size=2, max_size=30))
def test_no_penalty_fails_exactly_when_the_classes_are_separable(rows):
    x, t = np.array(rows, float)[:, :2], np.unique([row[2] for row in rows], return_inverse=True)[1]
    result = logistic.fit(x, t, Settings(l2=0))
    if is_separable(x, t):
        assert_fails(result, "separable", "l2")
    elif max(t) > 0:
        assert compute_kkt_violation(expect(result), x, t, Settings(l2=0)) < 1e-9
    else:
        assert expect(result).weights.tolist() == [[0.0], [0.0]]


def test_complete_partial_and_single_row_separation_are_detected():
    assert_fails(logistic.fit([[-2], [-1], [1], [2]], [0, 0, 1, 1], Settings(l2=0)), "separable")
    assert_fails(logistic.fit(*load_iris(return_X_y=True), Settings(l2=0)), "separable")
    assert_fails(logistic.fit(*generate_data(20, 50, 3), Settings(l2=0)), "separable")
    x, t = generate_data(20_000, 10, 3)
    assert_fails(logistic.fit(np.column_stack([x, np.arange(len(x)) == 7]), t, Settings(l2=0)), "separable")


def test_outlier_is_not_reported_as_separation():
    x, t = [[0]] * 4 + [[1]] * 4 + [[1e6]], [0, 0, 0, 1, 0, 1, 1, 1, 1]
    model = expect(logistic.fit(x, t, Settings(l2=0)))
    assert compute_probabilities(model, [[0], [1]])[:, 1] == pytest.approx([1 / 4, 3 / 4], abs=1e-6)


def test_reaching_the_step_limit_fails(monkeypatch):
    monkeypatch.setattr(newton, "_MAX_STEPS", 2)
    assert_fails(logistic.fit(*load_iris(return_X_y=True)), "did not converge in 2 Newton steps", "increase l2")


@pytest.mark.parametrize("l1", [1e-3, 1.0, 300.0])
@pytest.mark.parametrize("signal", [1.0, 100.0])
def test_l1_with_row_sampling_is_optimal_for_rare_columns(l1, signal):
    x, t = generate_data(20_000, 4, 3, signal=signal)
    x = np.column_stack([x, np.eye(5)[np.minimum(np.arange(len(x)) // 3, 4)]])
    settings = Settings(l2=0, l1=l1)
    assert compute_kkt_violation(expect(logistic.fit(x, t, settings)), x, t, settings) < 1e-7


def test_results_are_independent_of_the_cpu_count(monkeypatch):
    x, t = generate_data(9_001, 40, 60)

    def fit_with_cpu_count(cpu_count):
        monkeypatch.setattr("foldml._runtime.cpu.get_cpu_count", lambda: cpu_count)
        model = expect(logistic.fit(x, t))
        return model, expect(logistic.probabilities(model, x))

    single_threaded = fit_with_cpu_count(1)
    assert single_threaded == fit_with_cpu_count(3)
    assert compute_kkt_violation(single_threaded[0], x, t, Settings()) < 1e-7


def test_outlier_of_negligible_weight_causes_no_loss_of_precision():
    x, t = generate_data(60, 2, 2)
    x_with_outlier, labels, weights = np.vstack([[1e13, 0], x]), np.append(0, t), np.append(1e-60, np.ones(60))
    model = expect(logistic.fit(x_with_outlier, labels, weights=weights))
    np.testing.assert_allclose(model.weights, expect(logistic.fit(x, t)).weights, rtol=1e-7)


@pytest.mark.parametrize("settings", [Settings(), Settings(l2=0.5, l1=0.5)])
@pytest.mark.parametrize(("low", "high"), [(0, 1), (1, 0), (-3e6, 5e6), (2020, 2021)])
def test_two_valued_column_is_penalized_on_its_range(settings, low, high):
    x, t = generate_data(300, 3, 3)
    is_rare = (np.arange(300) % 20 == 1) & (t == 0)
    x = np.column_stack([x, np.where(is_rare, high, low)])
    weights = 1 + np.arange(300) % 3
    model = expect(logistic.fit(x, t, settings, weights=weights))
    assert compute_kkt_violation(model, x, t, settings, weights) < 1e-7
    assert model.weights[-1].any()


def test_category_of_one_row_is_not_memorized():
    x, t = {"is_rare": [1] + [0] * 999}, ["yes"] + ["no", "no", "no", "yes"] * 249 + ["no"] * 3
    assert compute_probabilities(expect(logistic.fit(x, t)), {"is_rare": [1]})[0, 1] < 0.6
