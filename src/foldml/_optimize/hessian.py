"""The damped Hessian of the objective, as an operator and as a matrix estimated from a sample of the rows."""

from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from typing import Self

import numpy as np

from foldml._base.arrays import Bools, Floats, Ints, freeze_array
from foldml._optimize._kernels import hessian as kernels
from foldml._optimize.design import Design
from foldml._optimize.objective import Loss, Penalty, RowHessians

_MIN_SAMPLE_SIZE = 2000
_SAMPLED_ROWS_PER_PARAMETER = 4


@dataclass(frozen=True)
class Hessian:
    """The Hessian of the loss and the L2 penalty at one point, plus `damping` times the identity."""

    loss: Loss
    penalty: Penalty
    rows: RowHessians
    damping: float
    sample_factor: int = 1
    """The multiplier of the default number of rows from which a preconditioner is estimated."""

    @cached_property
    def ridge(self) -> Floats:
        """The amount that the L2 penalty and the damping add to the diagonal, for each term."""
        return freeze_array(self.penalty.l2 * self.penalty.mask + self.damping)

    @cached_property
    def diagonal(self) -> Floats:
        """The diagonal in the shape of the parameters, increased slightly so that it is positive."""
        design, curvatures, couplings = self.rows
        compute_chunk = partial(kernels.compute_diagonal, design.matrix, design.weights, curvatures, couplings)
        diagonal = reduce(np.add, design.map_row_ranges(compute_chunk)) + self.ridge
        return freeze_array(diagonal + (float(diagonal.max()) * 1e-15 + 1e-300))

    @cached_property
    def matrix(self) -> Floats:
        """The dense matrix, which is estimated from a sample of the rows unless `is_matrix_exact`."""
        rows = self.rows if self.is_matrix_exact else self.subsample_rows(self.matrix_sample_size).rows
        return self.loss.build_hessian_matrix(rows, self.ridge, self.penalty.l1 * self.penalty.mask)

    @property
    def matrix_sample_size(self) -> int:
        return self.compute_sample_size(self.rows.design.parameter_count)

    @property
    def is_matrix_exact(self) -> bool:
        return self.matrix_sample_size == self.rows.design.row_count

    def multiply(self, direction: Floats) -> Floats:
        """Return the Hessian-vector product, without forming the matrix."""
        design, curvatures, couplings = self.rows
        multiply_chunk = partial(
            kernels.multiply_hessian, design.matrix, design.weights, curvatures, couplings, freeze_array(direction)
        )
        return reduce(np.add, design.map_row_ranges(multiply_chunk)) + self.ridge * direction

    def compute_sample_size(self, parameter_count: int) -> int:
        """Return the number of rows from which to estimate a block of `parameter_count` parameters."""
        default_size = max(_SAMPLED_ROWS_PER_PARAMETER * parameter_count, _MIN_SAMPLE_SIZE)
        return min(self.rows.design.row_count, self.sample_factor * default_size)

    def draw_row_sample(self, outputs: slice[int, int, None], sample_size: int) -> tuple[Ints, Floats]:
        """Return the indices and weights of at most `sample_size` rows that estimate the block of `outputs`."""
        design, curvatures, couplings = self.rows
        return kernels.draw_row_sample(
            design.weights, curvatures[outputs], couplings[outputs], design.squared_row_norms, sample_size
        )

    def subsample_rows(self, sample_size: int) -> Self:
        """Return an estimate of this Hessian from at most `sample_size` rows."""
        design, curvatures, couplings = self.rows
        indices, weights = self.draw_row_sample(slice(0, design.output_count), sample_size)

        def take_rows(array: Floats) -> Floats:
            return freeze_array(array.take(indices, axis=1))

        sampled_design = Design(take_rows(design.matrix), freeze_array(weights), design.output_count)
        sampled_curvatures = take_rows(curvatures)
        sampled_couplings = sampled_curvatures if couplings is curvatures else take_rows(couplings)
        return replace(self, rows=RowHessians(sampled_design, sampled_curvatures, sampled_couplings))

    def select_terms(self, is_selected: Bools) -> Self:
        """Return the principal submatrix for the parameters of the selected terms."""
        if is_selected.all():
            return self
        design = replace(self.rows.design, matrix=freeze_array(self.rows.design.matrix[is_selected]))
        penalty = self.penalty._replace(mask=self.penalty.mask[is_selected])
        return replace(self, penalty=penalty, rows=self.rows._replace(design=design))
