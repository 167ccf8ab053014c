"""A regression problem: the centered data as a Gram matrix and as its factor, each computed on first use."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from returns.result import Failure, Result, Success

from foldml import _input
from foldml._base.arrays import Floats, freeze_array
from foldml._linalg.vectors import compute_column_norms
from foldml._runtime import blas, parallel
from foldml._runtime.cpu import resolve_thread_count
from foldml.linear._gram_factor import compute_gram_factor
from foldml.linear._kernels.rows import RowSubset
from foldml.linear._moments import (
    Center,
    CenteredColumns,
    CenteredGram,
    center_rows,
    compute_gram_from_columns,
    compute_gram_from_rows,
    pool_columns,
)
from foldml.linear._rows import convert_columns_to_rows, get_feature_count, select_training_rows
from foldml.table import Column, Features, Labels, Table

OUT_OF_RANGE_MESSAGE = (
    "The values of x or t are so large or so small that the result is outside the range of float64; "
    "rescale them, for example with prepare.standardize."
)


@dataclass(frozen=True, eq=False)
class GramProblem:
    """A problem with more rows than columns. The rows are read again only if the Gram matrix is ill-conditioned."""

    get_rows: Callable[[], RowSubset]
    """Deferred, because selecting the rows of a fold takes time and is seldom needed."""
    gram: CenteredGram
    groups: tuple[Problem, ...] = ()
    """The problems that `gram` was pooled from, if any. Their factors are then read in place of the rows."""

    @property
    def center(self) -> Center:
        return self.gram.center

    @property
    def norms(self) -> Floats:
        return self.gram.norms

    @cached_property
    def factor(self) -> Floats:
        return compute_gram_factor(self.gram, self._get_equivalent_rows)

    def _get_equivalent_rows(self) -> tuple[RowSubset, Center]:
        if not self.groups:
            return self.get_rows(), self.center
        columns = pool_columns([CenteredColumns(group.center, group.factor) for group in self.groups]).columns
        zeros = np.zeros(len(columns))
        return convert_columns_to_rows(columns), Center(columns.shape[1], zeros, zeros)


@dataclass(frozen=True, eq=False)
class FactorProblem:
    """A problem whose factor is given: that of merged statistics, or the centered rows themselves."""

    center: Center
    factor: Floats

    @cached_property
    def norms(self) -> Floats:
        return compute_column_norms(freeze_array(self.factor))

    @cached_property
    def gram(self) -> CenteredGram:
        return compute_gram_from_columns(self.center, self.factor)


type Problem = GramProblem | FactorProblem


def is_wide(problem: Problem) -> bool:
    """Return whether `problem` has no more rows than feature columns."""
    return isinstance(problem, FactorProblem) and problem.factor.shape[1] <= len(problem.factor) - 1


def copy_centered_rows(rows: RowSubset) -> FactorProblem:
    return FactorProblem(*center_rows(rows))


def summarize_rows(rows: RowSubset) -> Problem:
    """Return the smaller representation: the Gram matrix of tall data, or the centered rows of wide data."""
    if len(rows.indices) > get_feature_count(rows):
        return GramProblem(lambda: rows, compute_gram_from_rows(rows))
    return copy_centered_rows(rows)


def parse_training_data(
    x: Features, t: Labels[float], weights: Labels[float] | None
) -> Result[tuple[Table, Column[float]], str]:
    """Validate the input, except for missing and infinite values in `x`, which `build_problem` detects at no cost."""
    return _input.borrow_unchecked_table(x).bind(lambda table: _input.parse_regression_data(table, t, weights))


def build_problem(
    x: Table, t: Column[float], summarize: Callable[[RowSubset], Problem] = summarize_rows
) -> Result[Problem, str]:
    """Summarize the rows. `x` is scanned for invalid values only if the summary is not finite or would miss them."""
    rows = select_training_rows(x, t)
    needs_scan = x.has_text or len(rows.indices) < len(x)
    if needs_scan and isinstance(scan := _input.require_complete_numbers(x), Failure):
        return scan
    return validate_problem_range(summarize(rows)).lash(
        lambda message: _input.require_complete_numbers(x).bind(lambda _: Failure(message))
    )


def validate_problem_range(problem: Problem) -> Result[Problem, str]:
    norms = problem.norms
    if np.isfinite(norms + problem.center.offsets).all() and norms.min(initial=1.0, where=norms > 0.0) > 1e-300:
        return Success(problem)
    return Failure(OUT_OF_RANGE_MESSAGE)


def require_finite(values: Floats) -> Result[Floats, str]:
    return Success(values) if np.isfinite(values).all() else Failure(OUT_OF_RANGE_MESSAGE)


def run_solver[A](compute: Callable[[], Result[A, str]], threads: int | None) -> Result[A, str]:
    """Run `compute` with one thread pool and single-threaded BLAS, and convert its expected exceptions to `Failure`.

    Floating-point warnings are suppressed, because overflow is detected from the results.
    """
    if threads is not None and isinstance(validation := resolve_thread_count(threads), Failure):
        return validation
    try:
        with np.errstate(all="ignore"), blas.SINGLE_THREADED_BLAS, parallel.ThreadPool(threads):
            return compute()
    except np.linalg.LinAlgError:  # how LAPACK reports an overflow in its input
        return Failure(OUT_OF_RANGE_MESSAGE)
    except MemoryError:
        return Failure("There is not enough memory to fit the linear model; use fewer columns, or linear.fit_chunks.")
