"""Fitting. Each solver is a fold: `newton.minimize` over Newton steps, and gradient descent over epochs."""

import numpy as np
from returns.result import Failure, Result, Success

from foldml import _input, limits
from foldml._base import checks
from foldml._base.arrays import Floats, freeze_array
from foldml._base.messages import Argument, Parameter, build_message
from foldml._base.progress import Progress
from foldml._base.results import catch_resource_errors
from foldml._base.text import format_value
from foldml._optimize import newton
from foldml._runtime import blas, parallel
from foldml._runtime.cpu import resolve_thread_count
from foldml.logistic._gradient_descent import solve_by_gradient_descent
from foldml.logistic._model import LogisticModel
from foldml.logistic._problem import Solution, TrainingData, build_problem
from foldml.logistic._settings import GradientDescent, Settings, validate_settings
from foldml.table import Features, Labels


@catch_resource_errors
def fit[L](
    x: Features,
    t: Labels[L],
    settings: Settings | GradientDescent = Settings(),
    *,
    weights: Labels[float] | None = None,
    progress: Progress | None = None,
) -> Result[LogisticModel[L], str]:
    """Fit a logistic regression to numeric columns of any scale. With `Settings`, it converges or is a `Failure`.

    >>> from foldml import expect
    >>> model = expect(fit({"year": [2020] * 4 + [2021] * 4}, [0, 0, 0, 1, 0, 1, 1, 1], Settings(l2=0.0)))
    >>> model.classes, model.weights.round(4).tolist()
    ((0, 1), [[-1.0986, 1.0986]])
    """
    return Result.do(
        model
        for valid_settings in validate_settings(settings)
        for thread_count in resolve_thread_count(settings.threads)
        for _ in checks.validate_progress(progress)
        for features, labels in _input.parse_classification_data(x, t, weights)
        for matrix in _input.require_complete_numbers(features)
        for data, classes in _build_training_data(matrix, labels, valid_settings.balanced)
        for solution in _run_solver(data, valid_settings, thread_count, progress or _ignore_progress)
        for model in _build_model(features.columns, classes, solution)
    )


def _run_solver(
    data: TrainingData, settings: Settings | GradientDescent, thread_count: int, progress: Progress
) -> Result[Solution, str]:
    # An overflow needs no warning, because it is reported as a failure.
    with np.errstate(all="ignore"), blas.SINGLE_THREADED_BLAS, parallel.ThreadPool(thread_count):
        match settings:
            case Settings():
                return _solve_by_newton(data, settings, progress)
            case GradientDescent():
                return solve_by_gradient_descent(data, settings, progress)


def _solve_by_newton(data: TrainingData, settings: Settings, progress: Progress) -> Result[Solution, str]:
    objective, initial_parameters, to_original_units = build_problem(data, settings)
    if data.class_count == 1:  # the loss is 0 for any parameters
        progress(newton.TARGET_DIGITS, newton.TARGET_DIGITS)
        return Success(Solution.from_parameters(to_original_units(initial_parameters), ()))
    result = newton.minimize(objective, initial_parameters, progress)
    match result.status:
        case newton.Status.CONVERGED:
            losses = tuple(value / len(data.x) for value in result.values)
            return Success(Solution.from_parameters(to_original_units(result.parameters), losses))
        case newton.Status.NO_MINIMUM:
            return Failure(
                build_message(
                    t"The classes are separable (completely, for some rows, or within rounding error), so with no "
                    t"penalty the weights grow without bound; pass a positive penalty, such as {Argument('l2', 1.0)}."
                )
            )
        case newton.Status.UNFINISHED | newton.Status.LINE_SEARCH_FAILED:
            return Failure(
                build_message(
                    t"The fit did not converge in {len(result.values):,} Newton steps; increase {Parameter('l2')} "
                    t"from {settings.l2:g}, or narrow the range of the row weights."
                )
            )


def _ignore_progress(done: int, total: int) -> None:
    pass


def _build_training_data[L](
    x: Floats, labels: _input.EncodedLabels[L], balanced: bool
) -> Result[tuple[TrainingData, tuple[L, ...]], str]:
    codes, classes, row_weights = labels
    if (rows := _input.find_weighted_rows(row_weights)) is not None:
        # Encoding again removes any class that has only rows of weight 0.
        remaining_labels = _input.encode_labels(_input.wrap_column(codes, classes, row_weights).take(rows))
        return remaining_labels.bind(lambda remaining: _build_training_data(freeze_array(x[rows]), remaining, balanced))
    if len(classes) * max(x.shape) > limits.LOGISTIC_CELLS:
        axis = "rows" if x.shape[0] >= x.shape[1] else "columns"
        return Failure(
            f"{len(classes):,} classes times {max(x.shape):,} {axis} exceeds the limit of {limits.LOGISTIC_CELLS:,} "
            f"for a logistic fit; merge rare classes, or use fewer {axis}."
        )
    weights = np.ones(len(x)) if row_weights is None else row_weights
    if balanced:
        class_totals = np.bincount(codes, weights)
        weights = weights / class_totals[codes] * class_totals.mean()
    return Success((TrainingData(x, codes, freeze_array(weights), len(classes)), classes))


def _build_model[L](
    columns: tuple[str, ...], classes: tuple[L, ...], solution: Solution
) -> Result[LogisticModel[L], str]:
    if np.isfinite(solution.weights).all() and np.isfinite(solution.bias).all():
        return Success(LogisticModel(columns, classes, *solution))
    name = columns[np.abs(solution.weights).max(axis=1).argmax()]
    return Failure(
        f"The weight of column {format_value(name)} overflows float64, because the column's variance is too small; "
        "multiply the column by a large constant."
    )
