"""The solver's kernels. Their inner loops run along a block of rows, which the compiler vectorizes.

In index names, `i` is a row, `j` is a term and `k` is an output.
"""
