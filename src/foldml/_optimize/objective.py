"""The objective: a loss, which each model implements, plus an elastic-net penalty."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from foldml._base.arrays import Floats
from foldml._optimize.design import Design

type LinearOperator = Callable[[Floats], Floats]


class RowHessians(NamedTuple):
    """The Hessian of each row's loss with respect to its linear predictors: `weight · (diag(c) − c qᵀ)`.

    c is the row's column of `curvatures` and q is its column of `couplings`. Both arrays are `[output, row]`, read-only
    and C-contiguous. If the outputs do not interact, as with a single output, c is the second derivative and q is 0.
    """

    design: Design
    curvatures: Floats
    couplings: Floats


class Point(NamedTuple):
    """A function's value and derivatives at `parameters`. The derivatives exclude any L1 penalty."""

    parameters: Floats
    value: float
    gradient: Floats
    row_hessians: RowHessians
    """Of the loss alone."""


class Loss(Protocol):
    """A convex, twice differentiable, weighted sum over rows of a function of each row's linear predictors.

    The convergence test is relative to the objective's value, so the loss must be positive at its minimum.
    """

    def evaluate(self, parameters: Floats, /) -> Point:
        """Return the value and derivatives of the loss."""

    def build_hessian_matrix(self, rows: RowHessians, ridge: Floats, l1_weights: Floats, /) -> Floats:
        """Return the Hessian of `rows` for the flattened parameters, with `ridge[term]` added to its diagonal.

        `rows` may hold a subset of the rows and terms. The result may include extra curvature along a direction in
        which the loss is constant, provided that the direction changes only terms whose `l1_weights` are 0.
        """

    def project_direction(self, direction: Floats, /) -> Floats:
        """Remove the component of `direction` along which the loss is constant for any data."""

    def rules_out_minimum(self, value: float, /) -> bool:
        """Return whether a loss as low as `value` proves that the loss attains no minimum."""


class Penalty(NamedTuple):
    """½·l2·‖W‖² + l1·‖W‖₁, where W holds the parameters of the penalized terms."""

    l2: float
    l1: float
    mask: Floats
    """1 for each penalized term, and 0 for any other, such as an intercept."""

    @property
    def is_zero(self) -> bool:
        return self.l1 == self.l2 == 0

    def compute_l1_change(self, before: Floats | float, after: Floats) -> float:
        return self.l1 * float(((np.abs(after) - np.abs(before)) @ self.mask).sum()) if self.l1 else 0.0

    def compute_kkt_violations(self, parameters: Floats, gradient: Floats) -> Floats:
        """Return the magnitude of each parameter's minimum-norm subgradient, which is 0 at the optimum."""
        if not self.l1:
            return np.abs(gradient)
        l1_weights = self.l1 * self.mask
        at_zero = np.maximum(np.abs(gradient) - l1_weights, 0)
        return np.where(parameters == 0, at_zero, np.abs(gradient + l1_weights * np.sign(parameters)))


class Objective(NamedTuple):
    loss: Loss
    penalty: Penalty

    def evaluate(self, parameters: Floats) -> Point:
        point, penalty = self.loss.evaluate(parameters), self.penalty
        l2_gradient = penalty.l2 * penalty.mask * parameters
        value = point.value + 0.5 * float(np.vdot(l2_gradient, parameters)) + penalty.compute_l1_change(0.0, parameters)
        return Point(parameters, value, point.gradient + l2_gradient, point.row_hessians)
