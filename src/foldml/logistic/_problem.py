"""The optimization problem: the solvers' input and output, and the coordinates in which Newton's method works."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from foldml._base.arrays import Codes, Floats, freeze_array
from foldml._linalg.allocation import CACHE_LINE_FLOATS
from foldml._optimize.design import Design
from foldml._optimize.objective import Objective, Penalty
from foldml.logistic import _kernels
from foldml.logistic._loss import MultinomialLoss
from foldml.logistic._settings import Settings

type ParameterTransform = Callable[[Floats], Floats]

_EPSILON = float(np.finfo(np.float64).eps)
_MAX_PENALTY = 1e100
_MAX_ROW_SPACE_ROWS_PER_CLASS = 200
"""With more rows, computing a basis of the row space costs more than it saves in passes over the columns."""
_RANK_TOLERANCE = 1e-10
"""A singular value of the standardized columns below this fraction of the largest is treated as 0."""


class TrainingData(NamedTuple):
    """The input of a solver. Every weight is positive and every class occurs."""

    x: Floats
    codes: Codes
    weights: Floats
    class_count: int


class Solution(NamedTuple):
    """The output of a solver, in the units of the original columns."""

    weights: Floats
    bias: Floats
    losses: tuple[float, ...]

    @classmethod
    def from_parameters(cls, parameters: Floats, losses: tuple[float, ...]) -> Self:
        """Unpack `[class, term]` parameters, in which term 0 is the bias."""
        return cls(parameters[:, 1:].T, parameters[:, 0], losses)


class Problem(NamedTuple):
    objective: Objective
    initial_parameters: Floats
    to_original_units: ParameterTransform


class _Coordinates(NamedTuple):
    """A design matrix whose term 0 is the intercept."""

    matrix: Floats
    restore_parameters: ParameterTransform
    """Converts parameters for `matrix` to parameters for the matrix that it was derived from."""


def build_problem(data: TrainingData, settings: Settings) -> Problem:
    """Return the objective in well-conditioned coordinates, scaled so that the mean row weight is 1."""
    mean_weight = float(data.weights.sum()) / len(data.x)
    l2, l1 = (min(penalty / mean_weight, _MAX_PENALTY) for penalty in (settings.l2, settings.l1))
    # Rows of weight 0 pad each term to a multiple of the cache line size.
    padding = np.zeros(-len(data.x) % CACHE_LINE_FLOATS, np.int32)
    codes, weights = np.concatenate([data.codes, padding]), np.concatenate([data.weights / mean_weight, padding])
    standardized, unstandardize = _standardize_columns(data.x, weights)
    if l1 == l2 == 0:
        matrix, restore_parameters = _whiten_terms(standardized)
    elif l1 == 0 and len(codes) < min(len(standardized) / 2, _MAX_ROW_SPACE_ROWS_PER_CLASS * data.class_count):
        matrix, restore_parameters = _project_onto_row_space(standardized)
    else:
        matrix, restore_parameters = standardized, lambda parameters: parameters
    loss = MultinomialLoss(Design(matrix, freeze_array(weights), data.class_count), freeze_array(codes))
    penalty = Penalty(l2, l1, mask=np.minimum(np.arange(len(matrix)), 1.0))

    def to_original_units(parameters: Floats) -> Floats:
        return unstandardize(restore_parameters(_shift_to_minimum_norm(parameters) if l1 and not l2 else parameters))

    return Problem(Objective(loss, penalty), _fit_intercept_only(loss), to_original_units)


def _fit_intercept_only(loss: MultinomialLoss) -> Floats:
    """Return the parameters that predict the weighted class frequencies for every row."""
    parameters = np.zeros((loss.design.output_count, len(loss.design.matrix)))
    log_totals = np.log(np.bincount(loss.codes, loss.design.weights))
    # Rounding keeps classes of equal weight exactly tied despite the rounding error of their totals.
    parameters[:, 0] = (log_totals - log_totals.mean()).round(12)
    return parameters


def _shift_to_minimum_norm(parameters: Floats) -> Floats:
    """Return the minimum-norm optimum of a pure L1 penalty, whose optima can differ by an equal shift of all classes.

    A shift leaves the penalty minimal as long as 0 stays a median of the term's parameters.
    """
    ordered, class_count = np.sort(parameters, axis=0), len(parameters)
    lower_median, upper_median = ordered[(class_count - 1) // 2], ordered[class_count // 2]
    shifted: Floats = parameters - np.clip(parameters.mean(axis=0), lower_median, upper_median)
    return shifted


def _standardize_columns(x: Floats, weights: Floats) -> _Coordinates:
    """Scale the non-constant columns to a weighted mean of 0 and a spread of 1, and drop the others."""
    matrix, columns, means, scales = _kernels.standardize_columns(
        *_kernels.to_kernel_layout(x), freeze_array(weights / weights.sum())
    )

    def restore_parameters(parameters: Floats) -> Floats:
        # A scale can be infinite, and a coefficient of 0 must stay 0.
        coefficients = np.where(parameters[:, 1:] == 0, 0.0, parameters[:, 1:] * scales)
        bias = parameters[:, 0] - coefficients @ means
        restored = np.zeros((len(parameters), x.shape[1] + 1))
        restored[:, 0], restored[:, columns + 1] = bias - bias.mean(), coefficients
        return restored

    return _Coordinates(freeze_array(matrix), restore_parameters)


def _project_onto_row_space(matrix: Floats) -> _Coordinates:
    """Reduce the terms to at most one for each row.

    The optimum is unchanged, because an L2 penalty is invariant to rotation and keeps the weights in the row space.
    """
    columns = matrix[1:]
    eigenvalues, eigenvectors = np.linalg.eigh(columns.T @ columns)
    is_nonzero = eigenvalues > eigenvalues[-1] * len(eigenvalues) * _EPSILON
    singular_values, basis = np.sqrt(eigenvalues[is_nonzero])[:, None], eigenvectors[:, is_nonzero].T
    return _add_intercept(
        singular_values * basis, lambda coefficients: coefficients @ (basis / singular_values) @ columns.T
    )


def _whiten_terms(matrix: Floats) -> _Coordinates:
    """Make the terms orthogonal and of equal norm, for a fit with no penalty.

    Linearly dependent columns get the minimum-norm weights.
    """
    columns = matrix[1:]
    _, singular_values, basis = np.linalg.svd(np.linalg.qr(columns.T, mode="r"), full_matrices=False)
    is_nonzero = singular_values > singular_values.max(initial=0.0) * _RANK_TOLERANCE
    whitening = basis[is_nonzero] * (np.sqrt(matrix.shape[1]) / singular_values[is_nonzero, None])
    return _add_intercept(whitening @ columns, lambda coefficients: coefficients @ whitening)


def _add_intercept(terms: Floats, restore_coefficients: ParameterTransform) -> _Coordinates:
    matrix = np.ones((len(terms) + 1, terms.shape[1]))
    matrix[1:] = terms
    return _Coordinates(
        freeze_array(matrix), lambda parameters: np.hstack([parameters[:, :1], restore_coefficients(parameters[:, 1:])])
    )
