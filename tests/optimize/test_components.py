"""The line search, conjugate gradients, the Hessian and its preconditioners."""

import numpy as np
import pytest
from returns.maybe import Nothing
from scipy.linalg import block_diag

from foldml._optimize import preconditioners
from foldml._optimize.conjugate_gradient import solve_conjugate_gradient
from foldml._optimize.hessian import Hessian
from foldml._optimize.line_search import search_line
from tests.optimize.losses import PoissonLoss, SquaredLoss, build_objective, generate_features


def build_hessian(row_count, column_count, output_count):
    """Return the Hessian of a penalized Poisson loss at a random point, and its exact dense matrix."""
    random, x = generate_features(row_count, column_count)
    objective = build_objective(PoissonLoss, x, np.ones((row_count, output_count)), l2=0.5)
    parameters = random.normal(size=(output_count, column_count + 1)) * 0.2
    hessian = Hessian(*objective, objective.evaluate(parameters).row_hessians, damping=0.25)
    matrix, ridge = objective.loss.design.matrix, np.diag([0.25] + [0.75] * column_count)
    return hessian, block_diag(*((matrix * means) @ matrix.T + ridge for means in np.exp(parameters @ matrix)))


@pytest.mark.parametrize(("direction", "expected_length"), [(1.0, 1.0), (1.9, 1.0), (2.0, 0.5), (100.0, 1 / 64)])
def test_line_search_returns_the_first_length_of_sufficient_decrease(direction, expected_length):
    objective = build_objective(SquaredLoss, np.empty((1, 0)), np.ones(1))  # (parameter − 1)² / 2
    origin = objective.evaluate(np.zeros((1, 1)))
    step = search_line(objective, origin, np.array([[direction]]), direction, 0.0).unwrap()
    assert (step.length, step.point.parameters.item()) == (expected_length, expected_length * direction)


def test_line_search_returns_nothing_for_an_ascent_direction():
    objective = build_objective(SquaredLoss, np.empty((1, 0)), np.ones(1))
    assert search_line(objective, objective.evaluate(np.zeros((1, 1))), np.array([[-1.0]]), 1.0, 0.0) is Nothing


def test_conjugate_gradient_takes_one_iteration_for_each_distinct_eigenvalue():
    diagonal, right_side = np.repeat([1.0, 4.0, 9.0], 5), np.arange(1.0, 16.0)
    for precondition, expected_count in (lambda residual: residual, 3), (lambda residual: residual / diagonal, 1):
        result = solve_conjugate_gradient(lambda direction: diagonal * direction, precondition, right_side, 1e-10)
        np.testing.assert_allclose(result.solution, right_side / diagonal)
        assert result.iteration_count == expected_count


def test_conjugate_gradient_returns_the_first_direction_at_zero_curvature():
    result = solve_conjugate_gradient(np.zeros_like, lambda residual: 2 * residual, np.array([1.0, -3.0]), 1e-10)
    assert (result.solution.tolist(), result.iteration_count) == ([2.0, -6.0], 0)


def test_hessian_product_and_diagonal_match_the_dense_matrix():
    hessian, expected = build_hessian(701, 10, 3)
    direction = np.random.default_rng(1).normal(size=(3, 11))
    np.testing.assert_allclose(hessian.multiply(direction).ravel(), expected @ direction.ravel(), rtol=1e-10)
    np.testing.assert_allclose(hessian.diagonal.ravel(), expected.diagonal(), rtol=1e-12)


def test_sampled_hessian_approximates_the_dense_matrix():
    hessian, expected = build_hessian(30_000, 4, 2)
    assert not hessian.is_matrix_exact
    assert np.linalg.norm(hessian.matrix - expected) < 0.1 * np.linalg.norm(expected)


@pytest.mark.parametrize(
    "build", [preconditioners.build_dense_preconditioner, preconditioners.build_block_preconditioner]
)
def test_cholesky_preconditioners_approximate_the_inverse_on_the_free_parameters(build):
    hessian, matrix = build_hessian(30_000, 4, 2)
    is_free = np.array([[True, False, True, True, True], [True, True, False, False, True]])
    expected = np.where(is_free, 1.0, 0.0)
    solution = build(hessian, is_free)((matrix @ expected.ravel()).reshape(is_free.shape))
    np.testing.assert_allclose(solution[is_free], 1.0, rtol=0.25)
    assert not solution[~is_free].any()


def test_larger_budget_selects_a_more_accurate_preconditioner():
    hessian, _ = build_hessian(600, 40, 30)
    plans = [
        preconditioners.choose_preconditioner(hessian, np.ones((30, 41), bool), budget) for budget in (1, 100, 1e4)
    ]
    assert [plan.build for plan in plans] == [
        preconditioners.build_diagonal_preconditioner,
        preconditioners.build_block_preconditioner,
        preconditioners.build_dense_preconditioner,
    ]
