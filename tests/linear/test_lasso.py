"""The lasso's optimality conditions, exact zeros and tie-breaking."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Lasso

from foldml import expect, linear
from tests.linear.oracle import (
    TRANSFORMS,
    compute_kkt_violation,
    generate_data,
    generate_problems,
    generate_transformed_data,
    get_parameters,
)
from tests.support import assert_fails


def test_soft_threshold_shrinks_toward_zero():
    assert [linear.soft_threshold(value, 1.0) for value in (3, -3, 0.5, 1, -1)] == [2, -2, 0, 0, 0]


def test_large_alpha_gives_exact_zeros():
    model = expect(linear.lasso(*generate_data(10, 2), 1000))
    assert repr(model.coefficients) == "(0.0, 0.0)"
    assert linear.zero_coefficients(model) == ("x0", "x1")


def test_small_alpha_approaches_least_squares():
    x, t = generate_data(10, 2)
    assert get_parameters(expect(linear.lasso(x, t, 1e-8))) == pytest.approx(get_parameters(expect(linear.fit(x, t))))


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_converges_on_nearly_collinear_columns(order):
    columns = {"a": np.array([1, 2, 3, 4]), "b": np.array([1.01, 1.99, 2.99, 4.01])}
    model = expect(linear.lasso({name: columns[name] for name in order}, columns["a"] + columns["b"], 0.004))
    assert model.by_column == pytest.approx({"a": 0.9992, "b": 1.0}, abs=1e-9)


@settings(max_examples=400)
@given(generate_problems(), st.floats(-6, 2))
def test_solution_satisfies_the_kkt_conditions(problem, exponent):
    x, t = problem
    w = expect(linear.lasso(x, t, 10**exponent)).vector
    assert compute_kkt_violation(x, t, 10**exponent, w) < 1e-10


@pytest.mark.parametrize("transform", TRANSFORMS)
@pytest.mark.parametrize("shape", [(60, 700), (400, 180), (150, 1_100)])
def test_large_problems_satisfy_the_kkt_conditions(transform, shape):
    x, t = generate_transformed_data(transform, *shape)
    assert compute_kkt_violation(x, t, 0.05, expect(linear.lasso(x, t, 0.05)).vector) < 1e-10


@pytest.mark.parametrize("alpha", [0.5, 100])
def test_tall_table_with_many_columns_satisfies_the_kkt_conditions(alpha):
    x, t = generate_data(400, 300)
    assert compute_kkt_violation(x, t, alpha, expect(linear.lasso(x, t, alpha)).vector) < 1e-10


def test_screening_on_a_wide_path_omits_no_active_column():
    x, t = generate_transformed_data("mixed units", 40, 2_000)
    path = expect(linear.lasso_path(x, t))
    assert (
        max(compute_kkt_violation(x, t, alpha, w) for alpha, w in zip(path.alphas, path.coefficients, strict=True))
        < 1e-10
    )


@given(generate_problems())
def test_every_alpha_of_a_path_satisfies_the_kkt_conditions(problem):
    x, t = problem
    path = expect(linear.lasso_path(x, t))
    assert not path.coefficients[0].any()
    assert (
        max(compute_kkt_violation(x, t, alpha, w) for alpha, w in zip(path.alphas, path.coefficients, strict=True))
        < 1e-10
    )


@pytest.mark.parametrize("shape", [(200, 8), (30, 80)])
def test_matches_scikit_learn_at_alpha_divided_by_the_row_count(shape):
    x, t = generate_data(*shape)
    reference = Lasso(4 / len(t), tol=1e-14, max_iter=100_000).fit(x, t)
    model = expect(linear.lasso(x, t, 4))
    assert get_parameters(model) == pytest.approx([reference.intercept_, *reference.coef_], abs=1e-9)
    assert ((model.vector == 0) == (reference.coef_ == 0)).all()


@given(st.integers(2, 60), st.integers(1, 30), st.floats(-3, 1))
def test_first_of_duplicate_columns_takes_the_coefficient(row_count, column_count, exponent):
    x, t = generate_data(row_count, column_count)
    expected = expect(linear.lasso(x, t, 10**exponent)).vector
    doubled = expect(linear.lasso(np.hstack([x, x]), t, 10**exponent)).vector
    assert doubled[:column_count] == pytest.approx(expected, abs=1e-8)
    assert not doubled[column_count:].any()


def test_nonconvergence_fails(monkeypatch):
    monkeypatch.setattr("foldml.linear._lasso.solve_lasso.__defaults__", (1,))
    assert_fails(linear.lasso(*generate_data(50, 40), 0.01), "did not converge", "0.01", "increase alpha")
