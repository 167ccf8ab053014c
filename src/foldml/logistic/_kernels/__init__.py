"""The kernels of logistic regression. Their inner loops run along a block of rows, which the compiler vectorizes.

In index names, `i` is a row, `j` is a column or term and `k` is a class. Scores and probabilities are `[class, row]`.
"""

from foldml._base.arrays import Floats
from foldml.logistic._kernels.hessian import assemble_hessian, compute_kronecker_products
from foldml.logistic._kernels.loss import compute_loss_and_gradient
from foldml.logistic._kernels.prediction import predict_codes, predict_probabilities
from foldml.logistic._kernels.softmax import compute_softmax
from foldml.logistic._kernels.standardization import standardize_columns

__all__ = [
    "assemble_hessian",
    "compute_kronecker_products",
    "compute_loss_and_gradient",
    "compute_softmax",
    "predict_codes",
    "predict_probabilities",
    "standardize_columns",
    "to_kernel_layout",
]


def to_kernel_layout(x: Floats) -> tuple[Floats, bool]:
    """Return the arguments `x` and `is_row_major` of a kernel: a C-contiguous view of `x` or of its transpose."""
    return (x, True) if x.flags.c_contiguous else (x.T, False)
