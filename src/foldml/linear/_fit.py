"""Fitting one linear model: summarize the rows as a `Problem`, then solve it.

Least squares and ridge are direct solves. The lasso is iterative, and its fold is in `_lasso`.
"""

import numpy as np
from returns.result import Result, Success

from foldml._base.results import catch_resource_errors
from foldml.linear._lasso import solve_lasso
from foldml.linear._least_squares import Solution, solve_least_squares
from foldml.linear._model import LinearModel, model
from foldml.linear._problem import (
    OUT_OF_RANGE_MESSAGE,
    Problem,
    build_problem,
    copy_centered_rows,
    parse_training_data,
    run_solver,
)
from foldml.linear._ridge import ReducedTable, reduce_wide_table, solve_ridge
from foldml.linear._settings import Lasso, LeastSquares, Ridge, Settings, validate_settings
from foldml.table import Column, Features, Labels, Table


@catch_resource_errors
def fit(
    x: Features, t: Labels[float], settings: Settings = LeastSquares(), *, weights: Labels[float] | None = None
) -> Result[LinearModel, str]:
    """Fit a linear model with an intercept: least squares by default, or ridge or lasso according to `settings`.

    >>> fitted = fit({"size": [1, 2, 3], "twice": [2, 4, 6]}, [5, 9, 13]).unwrap()
    >>> round(fitted.intercept, 9), [round(w, 9) for w in fitted.coefficients], fitted.rank
    (1.0, [2.0, 1.0], 1)
    """
    return validate_settings(settings).bind(
        lambda valid: parse_training_data(x, t, weights).bind(
            lambda data: run_solver(lambda: _fit_table(*data, valid), valid.threads)
        )
    )


@catch_resource_errors
def ridge(
    x: Features, t: Labels[float], alpha: float, *, weights: Labels[float] | None = None, threads: int | None = None
) -> Result[LinearModel, str]:
    """Minimize ‖t − Xw‖² + alpha·‖w‖², with an unpenalized intercept.

    >>> round(ridge({"size": [1, 2, 3]}, [2, 4, 6], alpha=2).unwrap().coefficients[0], 9)
    1.0
    """
    return fit(x, t, Ridge(alpha=alpha, threads=threads), weights=weights)


@catch_resource_errors
def lasso(
    x: Features, t: Labels[float], alpha: float, *, weights: Labels[float] | None = None, threads: int | None = None
) -> Result[LinearModel, str]:
    """Minimize ½‖t − Xw‖² + alpha·‖w‖₁, with an unpenalized intercept. scikit-learn's alpha is `alpha / len(t)`.

    >>> [round(w, 9) for w in lasso({"size": [1, 2, 3], "noise": [0, 1, 0]}, [2, 4, 6], 1).unwrap().coefficients]
    [1.5, 0.0]
    """
    return fit(x, t, Lasso(alpha=alpha, threads=threads), weights=weights)


def _fit_table(x: Table, t: Column[float], settings: Settings) -> Result[LinearModel, str]:
    if isinstance(settings, Lasso) and _is_gram_expensive(*x.shape):
        attempt = _fit_lasso_without_gram(x, t, settings.alpha)
        if isinstance(attempt, Success):
            return attempt
    table, restore_model = reduce_wide_table(x, t) if isinstance(settings, Ridge) else ReducedTable(x)
    fitted = build_problem(table, t).bind(lambda problem: fit_problem(problem, table.columns, settings))
    return fitted.bind(restore_model)


def fit_problem(problem: Problem, columns: tuple[str, ...], settings: Settings) -> Result[LinearModel, str]:
    """Return the model for `settings`, which `validate_settings` has returned."""
    return _solve_problem(problem, settings).bind(lambda solution: build_model(problem, columns, solution))


def _solve_problem(problem: Problem, settings: Settings) -> Result[Solution, str]:
    match settings:
        case LeastSquares():
            return Success(solve_least_squares(problem))
        case Ridge(alpha=alpha):
            return Success(Solution(solve_ridge(problem, np.array([alpha]))[0]))
        case Lasso(alpha=alpha):
            return solve_lasso(problem, np.array([alpha])).map(lambda path: Solution(path[0]))


def build_model(problem: Problem, columns: tuple[str, ...], solution: Solution) -> Result[LinearModel, str]:
    intercept = float(problem.center.compute_intercept(solution.coefficients))
    return model(intercept, columns, solution.coefficients, solution.rank).alt(lambda _: OUT_OF_RANGE_MESSAGE)


def _is_gram_expensive(row_count: int, column_count: int) -> bool:
    """Return whether the Gram matrix costs more than a few dozen sweeps, which are much faster on cached rows."""
    return row_count > column_count > (256 if row_count * column_count <= 3_000_000 else 768)


def _fit_lasso_without_gram(x: Table, t: Column[float], alpha: float) -> Result[LinearModel, str]:
    """Run a limited number of sweeps on the centered rows, and fail if they do not converge."""
    max_sweeps = 32 + len(x.columns) // 16
    return Result.do(
        fitted
        for problem in build_problem(x, t, copy_centered_rows)
        for path in solve_lasso(problem, np.array([alpha]), max_sweeps)
        for fitted in build_model(problem, x.columns, Solution(path[0]))
    )
