"""The dense kernels, against NumPy."""

import numpy as np
import pytest

from foldml._base.arrays import freeze_array
from foldml._linalg.allocation import CACHE_LINE_BYTES, allocate_aligned, allocate_aligned_matrix
from foldml._linalg.cholesky import factor_cholesky, factor_pivoted_cholesky, solve_cholesky
from foldml._linalg.gram import add_upper_gram, allocate_block, expand_upper_triangle
from foldml._linalg.householder import compress_rows
from foldml._linalg.products import add_dot_products
from foldml._linalg.vectors import compute_column_norms, copy_vector
from foldml._runtime.jit import kernel


@kernel
def allocate_each_dtype(size):
    return allocate_aligned(size, np.int32), allocate_aligned(size, np.int64), allocate_aligned_matrix(size, 3)


@kernel
def multiply_in_tiles(left, right, start):
    products = np.zeros((len(left), len(right)))
    add_dot_products(products, left, right, start, left.shape[1])
    return products


@kernel
def compute_gram(columns):
    column_count, row_count = columns.shape
    block = allocate_block(column_count, row_count)
    for j in range(column_count):
        copy_vector(block[j], columns[j])
    products = np.zeros((len(block), len(block)))
    add_upper_gram(products, block, row_count)
    return expand_upper_triangle(products, column_count)


def generate_matrix(*shape):
    return freeze_array(np.random.default_rng(shape).normal(size=shape))


def test_allocations_start_on_a_cache_line():
    allocations = {size: allocate_each_dtype(size) for size in range(1, 40)}
    for size, arrays in allocations.items():
        assert [array.ctypes.data % CACHE_LINE_BYTES for array in arrays] == [0, 0, 0]
        assert [array.shape for array in arrays] == [(size,), (size,), (size, 3)]
        assert [array.dtype for array in arrays] == [np.int32, np.int64, np.float64]


@pytest.mark.parametrize(("left_count", "right_count"), [(1, 1), (2, 4), (3, 5), (7, 11)])
def test_dot_products_match_matmul_and_do_not_depend_on_the_tile_position(left_count, right_count):
    left, right = generate_matrix(left_count, 67), generate_matrix(right_count, 70)
    products = multiply_in_tiles(left, right, 3)
    np.testing.assert_allclose(products, left @ right[:, 3:].T, atol=1e-12)
    assert multiply_in_tiles(left[-1:], right, 3).tolist() == products[-1:].tolist()


@pytest.mark.parametrize("column_count", [1, 4, 7, 131])
def test_gram_matrix_matches_matmul(column_count):
    columns = generate_matrix(column_count, 37)
    np.testing.assert_allclose(compute_gram(columns), columns @ columns.T, atol=1e-12)


@pytest.mark.parametrize("scale", [0.0, 1e-300, 1.0, 1e300])
def test_norms_neither_overflow_nor_underflow(scale):
    norms = compute_column_norms(freeze_array(np.array([[3.0, 4.0]]) * scale))
    np.testing.assert_allclose(norms, [5.0 * scale], rtol=1e-15)


def test_cholesky_solves_the_system_and_estimates_the_smallest_eigenvalue():
    rotation = np.linalg.qr(generate_matrix(6, 6)).Q
    matrix, right_side = rotation * [1e-4, 1, 2, 3, 4, 5] @ rotation.T, generate_matrix(6)
    solution, min_eigenvalue = solve_cholesky(factor_cholesky(matrix), right_side)
    np.testing.assert_allclose(solution, np.linalg.solve(matrix, right_side), rtol=1e-9)
    assert min_eigenvalue == pytest.approx(1e-4, rel=1e-3)


def test_indefinite_matrix_has_no_cholesky_factor():
    assert factor_cholesky(np.array([[1.0, 2.0], [2.0, 1.0]])) is None


def test_pivoted_cholesky_stops_at_the_rank():
    columns = generate_matrix(7, 3) @ generate_matrix(3, 20)
    gram = freeze_array(columns @ columns.T)
    pivots, coordinates = factor_pivoted_cholesky(gram, 6, 1e-8)
    assert (len(pivots), pivots[0]) == (3, gram.diagonal()[:6].argmax())
    np.testing.assert_allclose(coordinates @ coordinates.T, gram, atol=1e-10)


@pytest.mark.parametrize("shape", [(5, 3), (5, 40), (260, 300)])
def test_row_compression_preserves_the_gram_matrix(shape):
    columns = generate_matrix(*shape)
    compressed = compress_rows(columns)
    assert compressed.shape == (shape[0], min(shape))
    np.testing.assert_allclose(compressed @ compressed.T, columns @ columns.T, atol=1e-10)
