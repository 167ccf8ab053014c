"""Regularization paths: ridge and lasso at many alphas, with the work shared between them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from returns.result import Failure, Result, Success

from foldml import _input
from foldml._base import checks
from foldml._base.arrays import ArrayValue, Floats
from foldml._base.results import catch_resource_errors
from foldml.linear._lasso import solve_lasso
from foldml.linear._least_squares import solve_least_squares
from foldml.linear._model import LinearModel
from foldml.linear._moments import replace_zero_norms
from foldml.linear._problem import (
    OUT_OF_RANGE_MESSAGE,
    Problem,
    build_problem,
    parse_training_data,
    require_finite,
    run_solver,
)
from foldml.linear._ridge import solve_ridge
from foldml.table import Features, Labels

_LASSO_GRID_RATIOS = np.geomspace(1.0, 1e-3, 100)
_RIDGE_GRID_EXPONENTS = np.linspace(0.0, 1.0, 50)


@dataclass(frozen=True, eq=False, slots=True)
class Path(ArrayValue):
    """One model for each alpha. `coefficients` is a read-only matrix of shape (alphas, columns)."""

    alphas: tuple[float, ...]
    columns: tuple[str, ...]
    intercepts: tuple[float, ...]
    coefficients: Floats

    @property
    def models(self) -> tuple[LinearModel, ...]:
        pairs = zip(self.intercepts, self.coefficients, strict=True)
        return tuple(LinearModel(intercept, self.columns, row) for intercept, row in pairs)


class Penalty(NamedTuple):
    """The operations in which a ridge path and a lasso path differ."""

    build_grid: Callable[[Problem], Floats]
    solve: Callable[[Problem, Floats], Result[Floats, str]]


def _build_ridge_grid(problem: Problem) -> Floats:
    """Return alphas from one that shrinks every coefficient to nearly 0, down to one with negligible shrinkage."""
    norms = problem.norms[:-1][problem.norms[:-1] > 0.0]
    if len(norms) == 0:
        return np.ones(1)
    max_alpha, min_alpha = 100 * (norms @ norms), 1e-5 * norms.min() ** 2
    grid: Floats = max_alpha ** (1 - _RIDGE_GRID_EXPONENTS) * min_alpha**_RIDGE_GRID_EXPONENTS
    return grid


def _build_lasso_grid(problem: Problem) -> Floats:
    """Return alphas that decrease from the smallest one at which every coefficient is 0."""
    target_norm = replace_zero_norms(problem.norms)[-1]
    max_projection = np.abs(problem.factor[:-1] @ (problem.factor[-1] / target_norm)).max()
    grid: Floats = max_projection * target_norm * _LASSO_GRID_RATIOS if max_projection else np.ones(1)
    return grid


RIDGE_PENALTY = Penalty(_build_ridge_grid, lambda problem, alphas: Success(solve_ridge(problem, alphas)))
LASSO_PENALTY = Penalty(_build_lasso_grid, solve_lasso)


@catch_resource_errors
def ridge_path(
    x: Features,
    t: Labels[float],
    alphas: Labels[float] | None = None,
    *,
    weights: Labels[float] | None = None,
    threads: int | None = None,
) -> Result[Path, str]:
    """Fit ridge at each of `alphas`, in their order. The default is 50 alphas, from full to negligible shrinkage.

    >>> ridge_path({"size": [1, 2, 3]}, [2, 4, 6], [0, 2, 6]).unwrap().coefficients.round(9).tolist()
    [[2.0], [1.0], [0.5]]
    """
    return _fit_path(RIDGE_PENALTY, x, t, alphas, weights, threads)


@catch_resource_errors
def lasso_path(
    x: Features,
    t: Labels[float],
    alphas: Labels[float] | None = None,
    *,
    weights: Labels[float] | None = None,
    threads: int | None = None,
) -> Result[Path, str]:
    """Fit the lasso at each of `alphas`, in their order.

    The default is 100 alphas, from the smallest at which every coefficient is 0 down to a thousandth of it.

    >>> lasso_path({"size": [1, 2, 3]}, [2, 4, 6], [0, 2, 6]).unwrap().coefficients.round(9).tolist()
    [[2.0], [1.0], [0.0]]
    """
    return _fit_path(LASSO_PENALTY, x, t, alphas, weights, threads)


def _fit_path(
    penalty: Penalty,
    x: Features,
    t: Labels[float],
    alphas: Labels[float] | None,
    weights: Labels[float] | None,
    threads: int | None,
) -> Result[Path, str]:
    return run_solver(
        lambda: Result.do(
            # Adding 0.0 converts -0.0 to 0.0.
            Path(tuple(grid.tolist()), table.columns, tuple(intercepts.tolist()), coefficients + 0.0)
            for table, targets in parse_training_data(x, t, weights)
            for problem in build_problem(table, targets)
            for grid in (
                build_default_alphas(penalty, problem) if alphas is None else parse_alphas(alphas, len(table.columns))
            )
            for coefficients in solve_path(penalty, problem, grid)
            for intercepts in require_finite(problem.center.compute_intercept(coefficients))
        ),
        threads,
    )


def parse_alphas(alphas: Labels[float], column_count: int) -> Result[Floats, str]:
    def validate_values(values: Floats, has_text: bool) -> Result[Floats, str]:
        if has_text or len(values) == 0 or not (values.min() >= 0.0 and values.max() < np.inf):
            return checks.report_invalid_value("alphas", alphas, "one or more finite numbers of at least 0")
        return _input.validate_table_size(len(values), column_count).map(lambda _: np.array(values))

    series = _input.parse_series("alphas", alphas)
    return series.bind(lambda parsed: validate_values(parsed.values, bool(parsed.categories)))


def build_default_alphas(penalty: Penalty, problem: Problem) -> Result[Floats, str]:
    grid = penalty.build_grid(problem)
    return require_finite(grid) if grid[-1] > 0.0 else Failure(OUT_OF_RANGE_MESSAGE)


def solve_path(penalty: Penalty, problem: Problem, alphas: Floats) -> Result[Floats, str]:
    """Return one row of coefficients for each alpha. An alpha of 0 is solved as least squares."""
    if alphas.all():
        return penalty.solve(problem, alphas)
    unpenalized, is_positive = solve_least_squares(problem).coefficients, alphas > 0.0
    no_rows = np.empty((0, len(unpenalized)))
    penalized = penalty.solve(problem, alphas[is_positive]) if is_positive.any() else Success(no_rows)
    return penalized.map(lambda rows: np.vstack((unpenalized, rows))[np.cumsum(is_positive) * is_positive])
