"""Dense linear algebra for kernels: aligned allocation, dot products, Gram matrices and factorizations.

Import from the modules, because a kernel recompiles when any module in its import closure changes. A data matrix is
stored by column: `columns[j]` is column j.
"""
