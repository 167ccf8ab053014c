"""Proximal coordinate descent on a quadratic model with an L1 penalty."""

import numpy as np

from foldml._base.arrays import Bools, Floats
from foldml._runtime.jit import reassociating_kernel


@reassociating_kernel
def sweep_coordinates(
    design: Floats,
    weights: Floats,
    curvatures: Floats,
    couplings: Floats,
    diagonal: Floats,
    is_free: Bools,
    gradient: Floats,
    parameters: Floats,
    l1_weights: Floats,
) -> Floats:
    """Return the parameters after one soft-thresholding update of each free one. `gradient` is at `parameters`."""
    output_count, row_count = curvatures.shape
    # The sweep's change so far to the current output's linear predictors, and to their coupled sum over all outputs.
    changes, coupled_changes = np.empty(row_count), np.empty(row_count)
    updated = np.empty(parameters.shape)
    for i in range(row_count):
        coupled_changes[i] = 0.0
    for k in range(output_count):
        for i in range(row_count):
            changes[i] = 0.0
        for j in range(len(design)):
            updated[k, j] = parameters[k, j]
            if not is_free[k, j]:
                continue
            derivative = gradient[k, j]
            for i in range(row_count):
                derivative += design[j, i] * weights[i] * curvatures[k, i] * (changes[i] - coupled_changes[i])
            minimizer, threshold = parameters[k, j] - derivative / diagonal[k, j], l1_weights[j] / diagonal[k, j]
            updated[k, j] = 0.0 if abs(minimizer) <= threshold else minimizer - np.copysign(threshold, minimizer)
            step = updated[k, j] - parameters[k, j]
            if step != 0:
                for i in range(row_count):
                    changes[i] += step * design[j, i]
                    coupled_changes[i] += step * design[j, i] * couplings[k, i]
    return updated
