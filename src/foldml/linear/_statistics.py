"""Mergeable sufficient statistics, with which a fold over chunks fits data that is larger than memory."""

from dataclasses import dataclass

import numpy as np
from returns.result import Failure, Result, Success

from foldml import _input
from foldml._base import checks
from foldml._base.arrays import ArrayValue, Floats
from foldml._base.results import OK, catch_resource_errors
from foldml._base.text import format_values
from foldml._linalg.householder import compress_rows
from foldml.linear._fit import fit_problem
from foldml.linear._model import LinearModel
from foldml.linear._moments import Center, CenteredColumns, pool_columns
from foldml.linear._problem import FactorProblem, Problem, build_problem, run_solver, validate_problem_range
from foldml.linear._settings import LeastSquares, Settings, validate_settings
from foldml.table import Column, Features, Labels, Table


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class Statistics(ArrayValue):
    """Sufficient statistics of some rows for any linear fit, in at most (columns + 1)² numbers. See `statistics`.

    The arrays have one entry for each column and a last one for the target.
    """

    columns: tuple[str, ...]
    weight: float
    """The number of rows, or their total weight."""
    origin: Floats
    offsets: Floats
    """The means minus `origin`."""
    root: Floats
    """A factor of the centered Gram matrix, which equals `root @ root.T`."""

    def __repr__(self) -> str:
        return f"Statistics(columns=[{format_values(self.columns)}], weight={self.weight:g})"


@catch_resource_errors
def statistics(
    x: Features, t: Labels[float], *, weights: Labels[float] | None = None, threads: int | None = None
) -> Result[Statistics, str]:
    """Compute the sufficient statistics of these rows. The statistics of no rows are the identity of `merge`.

    >>> statistics({"size": [1, 2, 3]}, [2, 4, 6])
    <Success: Statistics(columns=['size'], weight=3)>
    """
    return (
        _input.borrow_unchecked_table(x)
        .map(_input.drop_group_columns)
        .bind(
            lambda table: _input.parse_targets(t, weights).bind(
                lambda targets: run_solver(lambda: _compute_statistics(table, targets), threads)
            )
        )
    )


@catch_resource_errors
def merge(first: Statistics, second: Statistics) -> Result[Statistics, str]:
    """Return the statistics of both sets of rows together. Merging is associative and commutative up to rounding.

    >>> merge(statistics({"size": [1, 2]}, [2, 4]).unwrap(), statistics({"size": [3]}, [6]).unwrap())
    <Success: Statistics(columns=['size'], weight=3)>
    """
    return (
        _validate_statistics("first", first)
        .bind(lambda _: _validate_statistics("second", second))
        .bind(lambda _: run_solver(lambda: _merge_statistics(first, second), threads=1))
    )


@catch_resource_errors
def solve(statistics: Statistics, settings: Settings = LeastSquares()) -> Result[LinearModel, str]:
    """Return the model that `fit` would return for the rows that `statistics` summarizes.

    >>> round(statistics({"size": [1, 2, 3]}, [2, 4, 6]).bind(solve).unwrap().coefficients[0], 9)
    2.0
    """

    def fit_statistics(valid_settings: Settings) -> Result[LinearModel, str]:
        if statistics.weight == 0.0:
            return Failure("The training data is empty; expected at least one row with a positive weight.")
        return run_solver(
            lambda: fit_problem(_convert_to_problem(statistics), statistics.columns, valid_settings),
            valid_settings.threads,
        )

    validation = _validate_statistics("statistics", statistics)
    return validation.bind(lambda _: validate_settings(settings)).bind(fit_statistics)


def _validate_statistics(name: str, value: Statistics) -> Result[None, str]:
    """Check the fields that the kernels rely on, because the constructor accepts anything."""

    def is_valid_array(array: object, dimension_count: int) -> bool:
        if type(array) is not np.ndarray or array.dtype != np.float64 or array.ndim != dimension_count:
            return False
        return len(array) == len(value.columns) + 1 and array.size > 0 and bool(np.isfinite(array).all())

    def validate_arrays() -> Result[None, str]:
        for field, dimension_count in ("origin", 1), ("offsets", 1), ("root", 2):
            if not is_valid_array(array := getattr(value, field), dimension_count):
                expected = f"a finite {dimension_count}-D float64 array of length {len(value.columns) + 1:,}"
                return checks.report_invalid_value(f"{name}.{field}", array, f"{expected}, from linear.statistics")
        return OK

    return Result.do(
        None
        for _ in checks.validate_type(name, value, Statistics)
        for _ in checks.validate_type(f"{name}.columns", value.columns, tuple)
        for _ in _input.parse_column_names(value.columns)
        for _ in checks.validate_number(f"{name}.weight", value.weight, 0)
        for _ in validate_arrays()
    )


def _compute_statistics(x: Table, t: Column[float]) -> Result[Statistics, str]:
    if len(x) == len(t) and (len(x) == 0 or (t.weights is not None and not t.weights.any())):
        zeros = np.zeros(len(x.columns) + 1)
        return Success(Statistics(x.columns, 0.0, zeros, zeros, zeros[:, None]))
    return (
        _input.validate_training_data(x, t, t.weights)
        .bind(lambda _: build_problem(x, t))
        .map(lambda problem: _convert_to_statistics(x.columns, problem))
    )


def _merge_statistics(first: Statistics, second: Statistics) -> Result[Statistics, str]:
    if first.weight == 0.0 or second.weight == 0.0:
        return Success(first if first.weight else second)
    if unmatched := sorted(set(first.columns) ^ set(second.columns)):
        return Failure(
            f"Only some of the rows have these columns: {format_values(unmatched)}; expected the same columns in all."
        )
    second_indices = {name: index for index, name in enumerate(second.columns)}
    order = [*map(second_indices.__getitem__, first.columns), -1]
    reordered = CenteredColumns(Center(second.weight, second.origin[order], second.offsets[order]), second.root[order])
    center, columns = pool_columns([CenteredColumns(_convert_to_problem(first).center, first.root), reordered])
    merged = FactorProblem(center, np.ascontiguousarray(compress_rows(columns)))
    return validate_problem_range(merged).map(lambda problem: _convert_to_statistics(first.columns, problem))


def _convert_to_statistics(columns: tuple[str, ...], problem: Problem) -> Statistics:
    return Statistics(columns, *problem.center, np.ascontiguousarray(problem.factor))


def _convert_to_problem(statistics: Statistics) -> FactorProblem:
    return FactorProblem(
        Center(statistics.weight, statistics.origin, statistics.offsets), np.ascontiguousarray(statistics.root)
    )
