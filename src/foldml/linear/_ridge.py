"""Ridge regression for any number of alphas, and the reduction of a wide table to a square one."""

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import numpy as np
from returns.result import Result, Success
lazy from scipy.linalg import qr

from foldml import _input
from foldml._base.arrays import Bools, Floats, freeze_array
from foldml._linalg.cholesky import solve_cholesky
from foldml._linalg.householder import compress_rows
from foldml._runtime import blas, parallel
from foldml.linear._least_squares import compute_truncated_svd
from foldml.linear._model import LinearModel, model
from foldml.linear._moments import compute_gram_from_columns
from foldml.linear._normal_equations import (
    build_dual_equations,
    build_primal_equations,
    solve_for_alphas,
    solve_if_well_conditioned,
)
from foldml.linear._problem import OUT_OF_RANGE_MESSAGE, Problem, is_wide
from foldml.linear._rows import compute_chunk_ranges, list_training_rows
from foldml.table import Column, Table


def solve_ridge(problem: Problem, alphas: Floats) -> Floats:
    """Return one row of coefficients for each alpha, all of which must be positive."""
    if is_wide(problem):
        columns, target = problem.factor[:-1], problem.factor[-1]
        dual_solutions, ill_conditioned = solve_for_alphas(build_dual_equations(columns, target), alphas)
        coefficients = dual_solutions @ columns.T
    else:
        coefficients, ill_conditioned = solve_for_alphas(build_primal_equations(problem.gram), alphas)
    if ill_conditioned:
        coefficients[ill_conditioned] = _solve_in_row_space(problem, alphas[ill_conditioned])
    return coefficients


def _solve_in_row_space(problem: Problem, alphas: Floats) -> Floats:
    """Rotate the problem into the row space of the data, which contains the coefficients, and solve it there."""
    svd = compute_truncated_svd(problem)
    coefficients, rank = np.zeros((len(alphas), len(problem.norms) - 1)), len(svd.singular_values)
    if rank == 0:
        return coefficients
    # Sorting by decreasing norm, together with pivoting, keeps the rotation accurate for columns in small units.
    order = np.argsort(-problem.norms[svd.column_indices], kind="stable")
    columns = (svd.right_vectors * svd.singular_values * problem.norms[svd.column_indices, None])[order]
    factor_qr = qr  # resolves the lazy import now, so that the thread limit below applies to SciPy's own BLAS
    with blas.SINGLE_THREADED_BLAS:
        rotation, rotated, pivots = factor_qr(columns, mode="economic", pivoting=True, check_finite=False)
    factor = np.vstack((rotated, svd.target[pivots]), dtype=np.float64)
    # Without the dependent directions, the normal equations may be well conditioned.
    equations = build_primal_equations(compute_gram_from_columns(problem.center, factor))
    solutions, ill_conditioned = solve_for_alphas(equations, alphas)
    for index in ill_conditioned:
        solutions[index] = _solve_augmented_system(factor, alphas.item(index))
    coefficients[:, svd.column_indices[order]] = solutions @ rotation.T
    return coefficients


def _solve_augmented_system(factor: Floats, alpha: float) -> Floats:
    """Solve ridge by QR, as least squares on the rows of `factor` and of √alpha·I."""
    rank = len(factor) - 1
    upper = compress_rows(np.hstack((np.eye(rank + 1, rank) * alpha**0.5, factor))).T
    return np.asarray(np.linalg.solve(upper[:rank, :rank], upper[:rank, rank]), np.float64)


class ReducedTable(NamedTuple):
    """A table to fit, and the function that converts its model to a model of the original columns."""

    x: Table
    restore_model: Callable[[LinearModel], Result[LinearModel, str]] = Success


def reduce_wide_table(x: Table, t: Column[float]) -> ReducedTable:
    """Return a square table with the same ridge fit, if `x` is wide and XXᵀ is well conditioned; otherwise `x`.

    Ridge is invariant under a rotation of the columns, and the Cholesky factor of XXᵀ is such a rotation of X. It
    costs one product of the caller's matrix with itself, which every fold and alpha then shares.
    """
    row_count, column_count = x.shape
    if column_count < 2 * row_count or x.has_text:
        return ReducedTable(x)
    chunks = [x.values[:, start:stop] for start, stop in compute_chunk_ranges(column_count, row_count)]
    gram = reduce(np.add, parallel.map_parallel(lambda chunk: chunk @ chunk.T, chunks))
    max_diagonal = gram.diagonal().max()
    if not 1e-200 < max_diagonal < 1e200:
        return ReducedTable(x)
    # The added constant column does not change the fit, and keeps the rows of a centered table linearly independent.
    if (solved := solve_if_well_conditioned(gram / max_diagonal + 1 / row_count, np.zeros(row_count))) is None:
        return ReducedTable(x)
    upper = freeze_array(solved[0] * max_diagonal**0.5)

    def restore_model(reduced: LinearModel) -> Result[LinearModel, str]:
        dual_solution, _ = solve_cholesky(upper, freeze_array(reduced.vector @ upper))
        coefficients = np.where(_find_varying_columns(x.values, t), dual_solution @ x.values, 0.0)
        return model(reduced.intercept, x.columns, coefficients).alt(lambda _: OUT_OF_RANGE_MESSAGE)

    return ReducedTable(
        _input.wrap_table(_input.get_default_names(row_count), upper.T, (None,) * row_count), restore_model
    )


def _find_varying_columns(values: Floats, t: Column[float]) -> Bools:
    """Return a mask of the columns that are not constant over the rows of positive weight."""
    rows = list_training_rows(t)
    is_varying: Bools = values[rows[0]] != values[rows[-1]]
    undecided = np.flatnonzero(~is_varying)
    is_varying[undecided] = (values[:, undecided][rows] != values[rows[0], undecided]).any(axis=0)
    return is_varying
