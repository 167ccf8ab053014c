"""The kernels of the exact grower. `ranks` and `records` prepare the data, and `level` is one step of growth."""
