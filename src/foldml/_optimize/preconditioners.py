"""Three approximate inverses of the Hessian, and the cost model that chooses among them.

Each acts on the parameters for which `is_free` is true, and returns 0 for the others.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from foldml._base.arrays import Bools, Floats, freeze_array
from foldml._linalg.cholesky import factor_cholesky
from foldml._optimize._kernels import cholesky as kernels
from foldml._optimize.hessian import Hessian
from foldml._optimize.objective import LinearOperator
from foldml._runtime import parallel

_RELATIVE_JITTERS = (1e-15, 1e-12, 1e-9, 1e-6, 1e-3)
_MAX_FACTOR_ELEMENTS = 1 << 25


class PreconditionerPlan(NamedTuple):
    build: Callable[[Hessian, Bools], LinearOperator]
    cost: float
    """The time that `build` takes, in CG iterations."""


def choose_preconditioner(hessian: Hessian, is_free: Bools, max_cost: float) -> PreconditionerPlan:
    """Return the most accurate preconditioner whose construction takes at most `max_cost` CG iterations."""
    (output_count, term_count), row_count = is_free.shape, hessian.rows.design.row_count
    block_size = int(np.count_nonzero(is_free)) // output_count

    # The times are approximate nanoseconds. Only their ratios matter.
    def estimate_cholesky_time(formed_size: int, factored_size: int) -> float:
        forming_time = 3 * row_count + hessian.compute_sample_size(formed_size) * formed_size * (2 + formed_size / 60)
        return 30_000 + forming_time + factored_size**2 * (4 + factored_size / 100)

    iteration_time = 20_000 + row_count * output_count * (term_count + 4) / 7
    dense_cost = estimate_cholesky_time(is_free.size, output_count * block_size) / iteration_time
    if is_free.size**2 <= _MAX_FACTOR_ELEMENTS and dense_cost <= max_cost:
        return PreconditionerPlan(build_dense_preconditioner, dense_cost)
    block_cost = output_count * estimate_cholesky_time(block_size, block_size) / iteration_time
    if output_count * block_size**2 <= _MAX_FACTOR_ELEMENTS and block_cost <= max_cost:
        return PreconditionerPlan(build_block_preconditioner, block_cost)
    return PreconditionerPlan(build_diagonal_preconditioner, 1.0)


def build_dense_preconditioner(hessian: Hessian, is_free: Bools) -> LinearOperator:
    """Factor the Hessian of all the free parameters."""
    mask = is_free.ravel()
    matrix = hessian.matrix if mask.all() else hessian.matrix[mask][:, mask]
    return _build_block_solver([_factor_with_jitter(matrix)], is_free)


def build_block_preconditioner(hessian: Hessian, is_free: Bools) -> LinearOperator:
    """Factor the diagonal block of each output (block Jacobi)."""
    design, curvatures, couplings = hessian.rows

    def factor_block(output: int) -> Floats:
        terms = is_free[output]
        rows, weights = hessian.draw_row_sample(
            slice(output, output + 1), hessian.compute_sample_size(int(terms.sum()))
        )
        sample = (
            design.matrix.take(rows, axis=1) if terms.all() else design.matrix[np.flatnonzero(terms)[:, None], rows]
        )
        scaled = sample * np.sqrt(weights * curvatures[output][rows] * (1 - couplings[output][rows]))
        return _factor_with_jitter(scaled @ scaled.T + np.diag(hessian.ridge[terms]))

    return _build_block_solver(list(parallel.map_parallel(factor_block, range(design.output_count))), is_free)


def build_diagonal_preconditioner(hessian: Hessian, is_free: Bools) -> LinearOperator:
    """Invert the diagonal (Jacobi)."""
    scales = is_free / hessian.diagonal
    return lambda residual: residual * scales


def _factor_with_jitter(matrix: Floats) -> Floats:
    """Return the Cholesky factor with the smallest jitter that makes `matrix` positive definite, else the identity."""
    contiguous = freeze_array(np.ascontiguousarray(matrix))
    for jitter in _RELATIVE_JITTERS:
        if (factor := factor_cholesky(kernels.add_diagonal_jitter(contiguous, jitter))) is not None:
            return factor
    return np.eye(len(matrix))


def _build_block_solver(factors: list[Floats], is_free: Bools) -> LinearOperator:
    """Return the inverse of a block-diagonal matrix. Its `factors` cover the free parameters in row-major order."""
    packed = freeze_array(factors[0].ravel() if len(factors) == 1 else np.concatenate(factors, axis=None))
    sizes, mask = freeze_array(np.array([len(factor) for factor in factors], np.int64)), freeze_array(is_free)
    return lambda residual: kernels.solve_block_diagonal(packed, sizes, mask, freeze_array(residual))
