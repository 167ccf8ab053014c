"""Newton's method on least squares and Poisson regression."""

import numpy as np
import pytest
from sklearn.linear_model import ElasticNet, PoissonRegressor

from foldml._optimize import newton
from foldml._optimize.newton import Status
from tests.optimize.losses import PoissonLoss, SquaredLoss, build_objective, generate_features


def run_newton(objective, progress=lambda done, total: None):
    design = objective.loss.design
    with np.errstate(all="ignore"):
        return newton.minimize(objective, np.zeros((design.output_count, len(design.matrix))), progress)


def find_minimum(objective):
    result = run_newton(objective)
    assert result.status is Status.CONVERGED
    assert (np.diff(result.values) <= 1e-12 * result.values[0]).all()
    return result.parameters


def generate_counts(row_count, column_count):
    random, x = generate_features(row_count, column_count)
    return x, random.poisson(np.exp(1 + x @ random.normal(size=column_count) / column_count**0.5))


@pytest.mark.parametrize("l2", [0.0, 3.0])
@pytest.mark.parametrize("shape", [(30, 3, 1), (9_000, 20, 1), (600, 40, 30), (500, 400, 6)], ids=str)
def test_ridge_matches_the_normal_equations(shape, l2):
    row_count, column_count, output_count = shape
    random, x = generate_features(row_count, column_count)
    targets = x @ random.normal(size=(column_count, output_count)) + random.normal(size=(row_count, output_count))
    weights = random.uniform(0.5, 1.5, row_count)
    objective = build_objective(SquaredLoss, x, targets, l2=l2, weights=weights)
    matrix = objective.loss.design.matrix
    gram = (matrix * weights) @ matrix.T + np.diag(l2 * objective.penalty.mask)
    np.testing.assert_allclose(find_minimum(objective).T, np.linalg.solve(gram, matrix * weights @ targets), atol=1e-6)


def test_lasso_on_an_orthogonal_design_is_soft_thresholding():
    targets = np.array([3.0, -2.0, 0.5, -1.0, 0.0])
    (coefficients,) = find_minimum(build_objective(SquaredLoss, np.eye(5), targets, l1=1.25, intercept=False))
    assert coefficients[:2] == pytest.approx([1.75, -0.75], abs=1e-10)
    assert coefficients[2:].tolist() == [0.0, 0.0, 0.0]


@pytest.mark.parametrize("shape", [(100, 60), (20_000, 8)], ids=str)
def test_elastic_net_matches_scikit_learn(shape):
    random, x = generate_features(*shape)
    targets = 5 + x[:, :3] @ [2.0, -1.0, 0.5] + random.normal(size=len(x))
    reference = ElasticNet(alpha=0.1, l1_ratio=0.8, tol=1e-13, max_iter=10**5).fit(x, targets)
    (parameters,) = find_minimum(build_objective(SquaredLoss, x, targets, l2=0.02 * len(x), l1=0.08 * len(x)))
    np.testing.assert_allclose(parameters, [reference.intercept_, *reference.coef_], atol=1e-7)
    assert np.array_equal(parameters[1:] == 0, reference.coef_ == 0)
    assert 0 < np.count_nonzero(parameters[1:]) < shape[1]


@pytest.mark.parametrize("l2", [0.0, 5.0])
@pytest.mark.parametrize("shape", [(50, 2), (8_000, 30)], ids=str)
def test_poisson_regression_matches_scikit_learn(shape, l2):
    x, counts = generate_counts(*shape)
    reference = PoissonRegressor(alpha=l2 / len(x), solver="newton-cholesky", tol=1e-12).fit(x, counts)
    (parameters,) = find_minimum(build_objective(PoissonLoss, x, counts, l2=l2))
    np.testing.assert_allclose(parameters, [reference.intercept_, *reference.coef_], atol=1e-7)


def test_poisson_rates_of_two_groups_are_their_means():
    x, counts = np.array([[0.0], [0.0], [1.0], [1.0]]), np.array([1, 3, 4_000, 6_000])
    ((intercept, slope),) = find_minimum(build_objective(PoissonLoss, x, counts))
    assert np.exp([intercept, intercept + slope]) == pytest.approx([2, 5_000], rel=1e-8)


def test_poisson_group_of_zero_counts_has_a_minimum_only_with_a_penalty():
    x, counts = np.array([[0.0], [0.0], [1.0], [1.0]]), np.array([1, 3, 0, 0])
    assert run_newton(build_objective(PoissonLoss, x, counts)).status is Status.NO_MINIMUM
    assert run_newton(build_objective(PoissonLoss, x, counts, l2=1.0)).status is Status.CONVERGED


def test_progress_increases_to_the_target_digits():
    calls = []
    result = run_newton(build_objective(PoissonLoss, *generate_counts(50, 2)), lambda *call: calls.append(call))
    assert calls == sorted(calls)
    assert (calls[0], calls[-1], len(calls)) == ((0, 13), (13, 13), len(result.values) + 1)


def test_step_limit_leaves_the_status_unfinished(monkeypatch):
    monkeypatch.setattr(newton, "_MAX_STEPS", 2)
    result = run_newton(build_objective(PoissonLoss, *generate_counts(50, 2)))
    assert (result.status, len(result.values)) == (Status.UNFINISHED, 2)


def test_loss_that_is_nan_after_any_step_fails_the_line_search():
    class UndefinedLoss(SquaredLoss):
        def evaluate(self, parameters):
            point = super().evaluate(parameters)
            return point._replace(value=np.nan) if parameters.any() else point

    result = run_newton(build_objective(UndefinedLoss, *generate_counts(50, 2)))
    assert (result.status, result.parameters.tolist()) == (Status.LINE_SEARCH_FAILED, [[0.0, 0.0, 0.0]])
