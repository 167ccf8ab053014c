"""Selection of alpha by cross-validation."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from returns.result import Failure, Result, Success

from foldml import _input, holdout
from foldml._base import checks
from foldml._base.arrays import ArrayValue, Floats
from foldml._base.messages import Parameter, build_message
from foldml._base.progress import Progress
from foldml._base.results import catch_resource_errors, collect_results
from foldml.linear._fit import fit, fit_problem
from foldml.linear._fold_problems import FoldProblems, map_folds
from foldml.linear._kernels.rows import RowSubset
from foldml.linear._model import LinearModel
from foldml.linear._moments import replace_zero_norms
from foldml.linear._path import LASSO_PENALTY, RIDGE_PENALTY, Penalty, build_default_alphas, parse_alphas, solve_path
from foldml.linear._problem import Problem, build_problem, parse_training_data, require_finite, run_solver
from foldml.linear._ridge import ReducedTable, reduce_wide_table
from foldml.linear._rows import select_training_rows
from foldml.linear._settings import Lasso, Ridge, validate_settings
from foldml.table import Column, Features, Labels, Table

type _FoldErrors = Result[Floats, str]
"""The error of one fold at each alpha."""


@dataclass(frozen=True, eq=False, slots=True)
class AlphaChoice(ArrayValue):
    """The `alpha` with the lowest cross-validated error, and the `model` fitted with it on all rows."""

    alpha: float
    model: LinearModel
    alphas: tuple[float, ...]
    errors: tuple[float, ...]
    """For each alpha, the mean of its `fold_errors`."""
    fold_errors: Floats
    """The mean squared errors on the held-out rows, with shape (alphas, folds)."""


@catch_resource_errors
def ridge_cv(
    x: Features,
    t: Labels[float],
    alphas: Labels[float] | None = None,
    *,
    folds: holdout.Folds | None = None,
    weights: Labels[float] | None = None,
    progress: Progress | None = None,
    threads: int | None = None,
) -> Result[AlphaChoice, str]:
    """Select the ridge alpha with the lowest cross-validated mean squared error. The earlier alpha wins a tie.

    The default `folds` follow the groups or time order of an outer holdout or fold, and are otherwise `Shuffled()`.

    >>> ridge_cv({"size": range(10)}, range(10), [10, 1, 0.1]).unwrap().alpha
    0.1
    """
    return _cross_validate(Ridge, _parse_data(x, t, weights, folds), alphas, progress, threads)


@catch_resource_errors
def lasso_cv(
    x: Features,
    t: Labels[float],
    alphas: Labels[float] | None = None,
    *,
    folds: holdout.Folds | None = None,
    weights: Labels[float] | None = None,
    progress: Progress | None = None,
    threads: int | None = None,
) -> Result[AlphaChoice, str]:
    """Select the lasso alpha with the lowest cross-validated mean squared error. The earlier alpha wins a tie.

    The default `folds` follow the groups or time order of an outer holdout or fold, and are otherwise `Shuffled()`.

    >>> lasso_cv({"size": range(10)}, range(10), [10, 1, 0.1]).unwrap().alpha
    0.1
    """
    return _cross_validate(Lasso, _parse_data(x, t, weights, folds), alphas, progress, threads)


def _parse_data(
    x: Features, t: Labels[float], weights: Labels[float] | None, folds: holdout.Folds | None
) -> Result[tuple[Table, Column[float], holdout.Folds], str]:
    """Return the features without any group column, the targets, and folds that name no column."""
    return Result.do(
        (features, targets, scheme)
        for table in _input.borrow_unchecked_table(x)
        for marked_table, scheme in holdout.resolve_folds(table, folds, holdout.Shuffled())
        for features, targets in parse_training_data(marked_table, t, weights)
    )


def _cross_validate(
    settings_type: type[Ridge | Lasso],
    data: Result[tuple[Table, Column[float], holdout.Folds], str],
    alphas: Labels[float] | None,
    progress: Progress | None,
    threads: int | None,
) -> Result[AlphaChoice, str]:
    penalty = RIDGE_PENALTY if settings_type is Ridge else LASSO_PENALTY

    def search_grid(
        x: Table, t: Column[float], scheme: holdout.Folds, grid: Floats, x_problem: Problem | None
    ) -> Result[AlphaChoice, str]:
        # Least squares (alpha 0) scales the columns, so it is not invariant under the reduction's rotation.
        table, restore_model = reduce_wide_table(x, t) if settings_type is Ridge and grid.all() else ReducedTable(x)
        return Result.do(
            AlphaChoice(alpha, model, tuple(grid.tolist()), tuple(errors.mean(axis=1).tolist()), errors)
            for _ in checks.validate_progress(progress)
            for problem in (
                Result.from_value(x_problem) if x_problem is not None and table is x else build_problem(table, t)
            )
            for folds in holdout.folds(x, t, scheme).bind(partial(_validate_fold_weights, t))
            for alpha, errors in _find_best_alpha(
                penalty, grid, problem, select_training_rows(table, t), folds, scheme, progress
            )
            for settings in validate_settings(settings_type(alpha=alpha, threads=threads))
            for model in (
                fit_problem(problem, table.columns, settings).bind(restore_model) if grid.all() else fit(x, t, settings)
            )
        )

    def select_alpha(x: Table, t: Column[float], scheme: holdout.Folds) -> Result[AlphaChoice, str]:
        if alphas is not None:
            return parse_alphas(alphas, len(x.columns)).bind(lambda grid: search_grid(x, t, scheme, grid, None))
        return build_problem(x, t).bind(
            lambda problem: build_default_alphas(penalty, problem).bind(
                lambda grid: search_grid(x, t, scheme, grid, problem)
            )
        )

    return run_solver(lambda: data.bind(lambda parsed: select_alpha(*parsed)), threads)


def _find_best_alpha(
    penalty: Penalty,
    alphas: Floats,
    problem: Problem,
    rows: RowSubset,
    folds: Sequence[holdout.Fold],
    scheme: holdout.Folds,
    progress: Progress | None,
) -> Result[tuple[float, Floats], str]:
    """Return the alpha with the lowest mean error, and all errors with shape (alphas, folds)."""
    scale = float(replace_zero_norms(problem.norms)[-1])  # errors relative to the target's norm cannot underflow

    def score_fold(fold: FoldProblems) -> _FoldErrors:
        return solve_path(penalty, fold.training, alphas).bind(lambda path: _compute_test_errors(path, fold, scale))

    results = _track_folds(map_folds(score_fold, rows, folds, scheme), len(folds), progress)
    relative_errors = collect_results(results).map(np.column_stack)
    return relative_errors.map(lambda errors: (alphas.item(errors.mean(axis=1).argmin()), errors * scale * scale))


def _track_folds(results: Iterable[_FoldErrors], fold_count: int, progress: Progress | None) -> Iterator[_FoldErrors]:
    """Add the fold number to each failure, and call `progress` after each fold."""
    for number, result in enumerate(results, 1):
        yield Failure(build_message(t"Fold {number} failed. {result.failure()}")) if type(result) is Failure else result
        if progress is not None:
            progress(number, fold_count)


def _validate_fold_weights(t: Column[float], folds: Sequence[holdout.Fold]) -> Result[Sequence[holdout.Fold], str]:
    if t.weights is not None and not t.weights.all():
        for number, fold in enumerate(folds, 1):
            for side, indices in (("training", fold.train), ("test", fold.test)):
                if not t.weights[indices].any():
                    return Failure(
                        build_message(
                            t"Every {side} row of fold {number} has weight 0; "
                            t"remove the rows of weight 0, or use fewer {Parameter('folds')}."
                        )
                    )
    return Success(folds)


def _compute_test_errors(coefficients: Floats, fold: FoldProblems, scale: float) -> Result[Floats, str]:
    """Return each alpha's mean squared error over `scale`², as the residual's variance plus its squared mean."""
    training, test = fold.training.center, fold.test.center
    mean_difference = test.origin - training.origin + test.offsets - training.offsets
    columns = np.column_stack((fold.test.factor / test.weight**0.5, mean_difference))
    residuals = (coefficients @ columns[:-1] - columns[-1]) / scale
    return require_finite(np.vecdot(residuals, residuals))
