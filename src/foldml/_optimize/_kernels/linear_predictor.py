"""The product of the parameters and a block of the design matrix."""

from foldml._base.arrays import Floats
from foldml._linalg.products import get_four_rows
from foldml._runtime.jit import inline_subroutine, subroutine

BLOCK_SIZE = 256
"""The number of rows whose linear predictors stay in the L1 cache."""


@inline_subroutine
def _get_four_parameters(parameters: Floats, k: int, j: int) -> tuple[float, float, float, float]:
    """Return `parameters[k, j : j + 4]`, padded with zeros."""
    remaining = parameters.shape[1] - j
    second, third = parameters[k, j + 1] if remaining > 1 else 0.0, parameters[k, j + 2] if remaining > 2 else 0.0
    return parameters[k, j], second, third, parameters[k, j + 3] if remaining > 3 else 0.0


@subroutine
def add_linear_predictors(predictors: Floats, parameters: Floats, design: Floats, start: int, size: int) -> None:
    """Compute `predictors[:, :size] += parameters @ design[:, start : start + size]`, summing in the terms' order."""
    for j in range(0, len(design), 8):
        x0, x1, x2, x3 = get_four_rows(design, j, start)
        for k in range(len(parameters)):
            w0, w1, w2, w3 = _get_four_parameters(parameters, k, j)
            if j + 4 < len(design):
                x4, x5, x6, x7 = get_four_rows(design, j + 4, start)
                w4, w5, w6, w7 = _get_four_parameters(parameters, k, j + 4)
                for i in range(size):
                    partial_sum = predictors[k, i] + w0 * x0[i] + w1 * x1[i] + w2 * x2[i] + w3 * x3[i]
                    predictors[k, i] = partial_sum + w4 * x4[i] + w5 * x5[i] + w6 * x6[i] + w7 * x7[i]
            else:
                for i in range(size):
                    predictors[k, i] = predictors[k, i] + w0 * x0[i] + w1 * x1[i] + w2 * x2[i] + w3 * x3[i]
