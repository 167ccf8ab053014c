"""The dense Hessian of the multinomial loss: Σ weight · (diag(p) − p pᵀ) ⊗ z zᵀ over the design's rows z."""

import numpy as np

from foldml._base.arrays import Bools, Floats
from foldml._runtime.jit import kernel


@kernel
def compute_kronecker_products(design: Floats, weights: Floats, probabilities: Floats) -> Floats:
    """Return √weight · p ⊗ z for each row, as `[class * term_count + term, row]`."""
    term_count, row_count = design.shape
    products, scales = np.empty((len(probabilities) * term_count, row_count)), np.empty(row_count)
    for k in range(len(probabilities)):
        for i in range(row_count):
            scales[i] = np.sqrt(weights[i]) * probabilities[k, i]
        for j in range(term_count):
            for i in range(row_count):
                products[k * term_count + j, i] = scales[i] * design[j, i]
    return products


@kernel
def assemble_hessian(gram: Floats, ridge: Floats, is_shift_free: Bools) -> Floats:
    """Return the Hessian, made positive definite, from the Gram matrix of `compute_kronecker_products`.

    A class's diagonal block is computed as the sum of its blocks with the other classes, which avoids cancellation.
    `ridge[term]` is added to the diagonal. The loss is constant when a term's parameters shift equally in all classes,
    so where `is_shift_free[term]`, that direction gets the term's smallest diagonal entry as its curvature.
    """
    term_count = len(ridge)
    class_count = len(gram) // term_count
    hessian = np.empty(gram.shape)
    for k in range(class_count):
        for j in range(term_count):
            gram_row, hessian_row = gram[k * term_count + j], hessian[k * term_count + j]
            diagonal_block = hessian_row[k * term_count : (k + 1) * term_count]
            for column in range(len(hessian_row)):
                hessian_row[column] = -gram_row[column]
            for column in range(term_count):
                diagonal_block[column] = 0.0
            for other_class in range(class_count):
                if other_class != k:
                    block = gram_row[other_class * term_count : (other_class + 1) * term_count]
                    for column in range(term_count):
                        diagonal_block[column] += block[column]
    for j in range(term_count):
        min_diagonal = np.inf
        for k in range(class_count):
            index = k * term_count + j
            hessian[index, index] += ridge[j]
            min_diagonal = min(min_diagonal, hessian[index, index])
        if is_shift_free[j]:
            for k in range(class_count):
                for other_class in range(class_count):
                    hessian[k * term_count + j, other_class * term_count + j] += min_diagonal / class_count
    return hessian
