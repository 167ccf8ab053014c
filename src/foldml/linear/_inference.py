"""Standard errors of least squares."""

from dataclasses import dataclass

import numpy as np
from returns.result import Failure, Result

from foldml._base.arrays import freeze_array
from foldml._base.results import catch_resource_errors
from foldml._base.text import format_values
from foldml._linalg.vectors import compute_column_norms
from foldml.linear._fit import build_model
from foldml.linear._least_squares import TruncatedSVD, compute_truncated_svd, solve_least_squares
from foldml.linear._model import LinearModel
from foldml.linear._problem import Problem, build_problem, parse_training_data, require_finite, run_solver
from foldml.table import Features, Labels


@dataclass(frozen=True, slots=True)
class StandardErrors:
    """The least-squares `model`, with the standard errors of its `intercept` and `coefficients`."""

    model: LinearModel
    intercept: float
    coefficients: tuple[float, ...]
    residual_deviation: float
    degrees_of_freedom: float
    """The number of rows, or their total weight, minus the number of columns, minus 1 for the intercept."""


@catch_resource_errors
def standard_errors(
    x: Features, t: Labels[float], *, weights: Labels[float] | None = None, threads: int | None = None
) -> Result[StandardErrors, str]:
    """Fit least squares and compute the classical standard errors. A row of weight w counts as w rows.

    >>> errors = standard_errors({"size": [1, 2, 3, 4]}, [1, 3, 2, 4]).unwrap()
    >>> round(errors.model.coefficients[0], 4), round(errors.coefficients[0], 4), errors.degrees_of_freedom
    (0.8, 0.4243, 2.0)
    """
    return run_solver(
        lambda: Result.do(
            errors
            for table, targets in parse_training_data(x, t, weights)
            for problem in build_problem(table, targets)
            for errors in _compute_standard_errors(problem, table.columns)
        ),
        threads,
    )


def _compute_standard_errors(problem: Problem, columns: tuple[str, ...]) -> Result[StandardErrors, str]:
    weight, norms = problem.center.weight, problem.norms[:-1]
    if (degrees_of_freedom := weight - len(columns) - 1) <= 0:
        return Failure(
            f"Standard errors need more than {len(columns) + 1:,} rows (the number of columns plus 1), but the rows "
            f"of x have a total weight of {weight:g}; add rows or remove columns. A row of weight w counts as w rows."
        )
    svd = compute_truncated_svd(problem)
    if len(svd.singular_values) < len(columns):
        return _report_rank_deficiency(svd, columns)
    deviation = compute_column_norms(freeze_array(svd.residual[None])).item() / degrees_of_freedom**0.5
    inverse_factor = svd.right_vectors / svd.singular_values  # a factor of the inverse correlation matrix
    origin_distance = np.linalg.norm(problem.center.means[:-1] / norms @ inverse_factor)
    relative_errors = np.append(np.linalg.norm(inverse_factor, axis=1) / norms, np.hypot(weight**-0.5, origin_distance))
    return Result.do(
        StandardErrors(model, errors.item(-1), tuple(errors[:-1].tolist()), deviation, degrees_of_freedom)
        for errors in require_finite(deviation * relative_errors)
        for model in build_model(problem, columns, solve_least_squares(problem))
    )


def _report_rank_deficiency(svd: TruncatedSVD, columns: tuple[str, ...]) -> Failure[str]:
    # A coefficient is identifiable if its unit vector lies in the span of the right singular vectors.
    projections = np.zeros(len(columns))
    projections[svd.column_indices] = (svd.right_vectors**2).sum(axis=1)
    names = [columns[index] for index in np.flatnonzero(projections < 1 - 1e-8)]
    return Failure(
        f"x has constant or linearly dependent columns, which have no standard error: {format_values(names)}; "
        f"remove {len(columns) - len(svd.singular_values):,} of them."
    )
