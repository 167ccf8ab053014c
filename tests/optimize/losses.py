"""Two implementations of the `Loss` protocol that are unrelated to classification."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from foldml._base.arrays import freeze_array
from foldml._optimize.design import Design
from foldml._optimize.objective import Objective, Penalty, Point, RowHessians


@dataclass(frozen=True)
class IndependentOutputsLoss:
    """A loss whose outputs do not interact. `targets` is `[output, row]`."""

    design: Design
    targets: np.ndarray

    def evaluate(self, parameters):
        matrix, weights = self.design.matrix, self.design.weights
        losses, derivatives, curvatures = self.evaluate_rows(parameters @ matrix)
        rows = RowHessians(self.design, freeze_array(curvatures), freeze_array(np.zeros(curvatures.shape)))
        return Point(parameters, float((losses @ weights).sum()), (derivatives * weights) @ matrix.T, rows)

    def build_hessian_matrix(self, rows, ridge, l1_weights):
        matrix, weights = rows.design.matrix, rows.design.weights
        return block_diag(
            *((matrix * weights * curvatures) @ matrix.T + np.diag(ridge) for curvatures in rows.curvatures)
        )

    def project_direction(self, direction):
        return direction

    def rules_out_minimum(self, value):
        return False


class SquaredLoss(IndependentOutputsLoss):
    def evaluate_rows(self, predictors):
        residuals = predictors - self.targets
        return residuals**2 / 2, residuals, np.ones(residuals.shape)


class PoissonLoss(IndependentOutputsLoss):
    """Half the Poisson deviance, with a log link."""

    def evaluate_rows(self, predictors):
        means, counts = np.exp(predictors), self.targets
        return means - counts + counts * (np.log(np.maximum(counts, 1)) - predictors), means - counts, means


def build_objective(loss_type, x, targets, *, l2=0.0, l1=0.0, weights=None, intercept=True):
    """Return the objective for `x[row, column]` and `targets[row]` or `targets[row, output]`."""
    matrix = np.ascontiguousarray(np.vstack([np.ones((int(intercept), len(x))), x.T]))
    targets = np.ascontiguousarray(np.atleast_2d(targets.T), np.float64)
    design = Design(freeze_array(matrix), freeze_array(np.ones(len(x)) if weights is None else weights), len(targets))
    mask = np.append(np.zeros(int(intercept)), np.ones(x.shape[1]))
    return Objective(loss_type(design, targets), Penalty(l2, l1, mask))


def generate_features(row_count, column_count):
    """Return a seeded generator and correlated columns of variance 1."""
    random = np.random.default_rng(0)
    return random, (random.normal(size=(row_count, column_count)) + random.normal(size=(row_count, 1))) / 2**0.5
