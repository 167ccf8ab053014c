"""The numba kernels of the linear models. A data matrix is stored by column: `columns[j]` is column j."""
