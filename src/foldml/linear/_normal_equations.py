"""The fast solver for least squares and ridge: the normal equations, where they are well conditioned."""

from typing import NamedTuple

import numpy as np

from foldml._base.arrays import Floats, freeze_array
from foldml._linalg.cholesky import factor_cholesky, solve_cholesky
from foldml.linear._kernels.normal_equations import equilibrate_system, solve_by_tridiagonalization
from foldml.linear._moments import CenteredGram

_MIN_EIGENVALUE = 1e-5
"""With this smallest eigenvalue at a unit diagonal, the solution has about ten correct digits."""
_MIN_ALPHAS_TO_TRIDIAGONALIZE = 6


class NormalEquations(NamedTuple):
    """(G + alpha·I) y = norms × projections, where G has these correlations and norms."""

    correlations: Floats
    norms: Floats
    projections: Floats


def build_primal_equations(gram: CenteredGram) -> NormalEquations:
    """Return the equations whose unknowns are the coefficients."""
    projections = gram.correlations[-1, :-1] * gram.norms[-1]
    return NormalEquations(freeze_array(gram.correlations), freeze_array(gram.norms[:-1]), freeze_array(projections))


def build_dual_equations(columns: Floats, target: Floats) -> NormalEquations:
    """Return the equations for wide data, with one unknown for each row. The coefficients are `columns @ y`."""
    gram = columns.T @ columns
    # All rows share one scale, so that a row of rounding errors is not amplified to the magnitude of the data.
    scale = gram.diagonal().max() ** 0.5
    norms = (gram.diagonal() > 0.0) * scale
    return NormalEquations(freeze_array(gram / scale / scale), freeze_array(norms), freeze_array(target / scale))


def solve_if_well_conditioned(matrix: Floats, right_side: Floats) -> tuple[Floats, Floats] | None:
    """Return the upper Cholesky factor and the solution, or `None`. The diagonal of `matrix` must be about 1."""
    if (upper := factor_cholesky(matrix)) is None:
        return None
    solution, min_eigenvalue = solve_cholesky(upper, freeze_array(right_side))
    return (upper, solution) if min_eigenvalue >= _MIN_EIGENVALUE else None


def solve_for_alpha(equations: NormalEquations, alpha: float) -> Floats | None:
    """Solve by Cholesky factorization, or return `None` if the equations are ill-conditioned."""
    matrix, right_side, scales = equilibrate_system(*equations, alpha)
    solved = solve_if_well_conditioned(matrix, right_side)
    return None if solved is None else solved[1] / scales


def solve_for_alphas(equations: NormalEquations, alphas: Floats) -> tuple[Floats, list[int]]:
    """Return the solution for each alpha as a row, and the indices of the alphas that are too ill-conditioned."""
    if len(alphas) < _MIN_ALPHAS_TO_TRIDIAGONALIZE:
        solutions, unsolved = np.zeros((len(alphas), len(equations.projections))), np.arange(len(alphas))
    else:
        # The shared reduction cannot equilibrate, so it leaves small alphas unsolved if the columns' units differ.
        solutions, unsolved = solve_by_tridiagonalization(*equations, freeze_array(alphas), _MIN_EIGENVALUE)
    ill_conditioned = []
    for index in unsolved.tolist():
        if (solution := solve_for_alpha(equations, alphas.item(index))) is None:
            ill_conditioned.append(index)
        else:
            solutions[index] = solution
    return solutions, ill_conditioned
