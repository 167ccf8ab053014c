"""The multinomial loss for `_optimize`. Each class is an output, and its score is a linear predictor."""

from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from foldml._base.arrays import Codes, Floats, freeze_array
from foldml._optimize.design import Design
from foldml._optimize.objective import Point, RowHessians
from foldml.logistic import _kernels

_MAX_CHUNK_ELEMENTS = 1 << 20
_MIN_CHUNK_ROWS = 1024


@dataclass(frozen=True, slots=True)
class MultinomialLoss:
    """Σ weight · −log p, where p is the softmax probability of a row's class in `codes`. It implements `Loss`."""

    design: Design
    codes: Codes

    def evaluate(self, parameters: Floats) -> Point:
        """Return the loss and its derivatives. A row's Hessian is diag(p) − p pᵀ, so both its factors are p."""
        design = self.design
        evaluate_chunk = partial(
            _kernels.compute_loss_and_gradient, design.matrix, self.codes, design.weights, freeze_array(parameters)
        )
        losses, gradients, chunks = zip(*design.map_row_ranges(evaluate_chunk), strict=True)
        probabilities = freeze_array(chunks[0] if len(chunks) == 1 else np.concatenate(chunks, axis=1))
        return Point(
            parameters, sum(losses), reduce(np.add, gradients), RowHessians(design, probabilities, probabilities)
        )

    def build_hessian_matrix(self, rows: RowHessians, ridge: Floats, l1_weights: Floats) -> Floats:
        design, probabilities = rows.design, rows.curvatures
        chunk_size = max(_MAX_CHUNK_ELEMENTS // design.parameter_count, _MIN_CHUNK_ROWS)

        def compute_chunk_gram(start: int) -> Floats:
            arrays = design.matrix, design.weights, probabilities
            chunks = (freeze_array(np.ascontiguousarray(array[..., start : start + chunk_size])) for array in arrays)
            products = _kernels.compute_kronecker_products(*chunks)
            return products @ products.T

        gram = sum(map(compute_chunk_gram, range(chunk_size, design.row_count, chunk_size)), compute_chunk_gram(0))
        return _kernels.assemble_hessian(freeze_array(gram), ridge, freeze_array(l1_weights == 0))

    def project_direction(self, direction: Floats) -> Floats:
        """Center each term over the classes, because the softmax is invariant to an equal shift of all scores."""
        centered: Floats = direction - direction.sum(axis=0) / len(direction)
        return centered

    def rules_out_minimum(self, value: float) -> bool:
        """Return whether the classes are separated. A misclassified row adds at least weight · log 2 to the loss."""
        weights = self.design.weights
        return bool(value < 0.5 * weights.min(where=weights > 0, initial=np.inf))
