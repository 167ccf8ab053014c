"""Matrix products as tiles of dot products, whose accumulators stay in SIMD registers.

There are two tile shapes. 4 × 4 needs the fewest loads for each multiplication, and suits Gram matrices. 2 × 4 suits a
left operand with as few as two rows, such as one row for each class, on which 4 × 4 would do twice the work.
"""

from foldml._base.arrays import Floats
from foldml._runtime.jit import inline_subroutine, reassociating_subroutine

TILE_SIZE = 4


@inline_subroutine
def get_four_rows(matrix: Floats, first_row: int, start: int) -> tuple[Floats, Floats, Floats, Floats]:
    """Return `matrix[first_row : first_row + 4, start:]` by row, repeating the last row in place of any beyond it."""
    last_row = len(matrix) - 1
    second, third, fourth = min(first_row + 1, last_row), min(first_row + 2, last_row), min(first_row + 3, last_row)
    return matrix[first_row, start:], matrix[second, start:], matrix[third, start:], matrix[fourth, start:]


@reassociating_subroutine
def add_dot_products(products: Floats, left: Floats, right: Floats, start: int, length: int) -> None:
    """Compute `products += left[:, :length] @ right[:, start : start + length].T` in 2 × 4 tiles.

    The operands may have any shape. The summation order of an entry depends only on `length`, not on its position.
    """
    row_count, column_count = products.shape
    for k in range(0, column_count, 4):
        b0, b1, b2, b3 = get_four_rows(right, k, start)
        for j in range(0, row_count, 2):
            a0, a1 = left[j], left[min(j + 1, row_count - 1)]
            s00 = s01 = s02 = s03 = s10 = s11 = s12 = s13 = 0.0
            for i in range(length):
                s00, s01, s02, s03 = s00 + a0[i] * b0[i], s01 + a0[i] * b1[i], s02 + a0[i] * b2[i], s03 + a0[i] * b3[i]
                s10, s11, s12, s13 = s10 + a1[i] * b0[i], s11 + a1[i] * b1[i], s12 + a1[i] * b2[i], s13 + a1[i] * b3[i]
            sums = (s00, s01, s02, s03), (s10, s11, s12, s13)
            for tile_row in range(min(2, row_count - j)):
                for tile_column in range(min(4, column_count - k)):
                    products[j + tile_row, k + tile_column] += sums[tile_row][tile_column]


@reassociating_subroutine
def add_square_tile(products: Floats, left: Floats, j: int, right: Floats, k: int, length: int) -> None:
    """Compute `products[j : j + 4, k : k + 4] += left[j : j + 4, :length] @ right[k : k + 4, :length].T`.

    The whole tile must lie within the arrays.
    """
    s00 = s01 = s02 = s03 = s10 = s11 = s12 = s13 = s20 = s21 = s22 = s23 = s30 = s31 = s32 = s33 = 0.0
    left_rows, right_rows = left[j:], right[k:]
    for i in range(length):
        a0, a1, a2, a3 = left_rows[0, i], left_rows[1, i], left_rows[2, i], left_rows[3, i]
        b0, b1, b2, b3 = right_rows[0, i], right_rows[1, i], right_rows[2, i], right_rows[3, i]
        s00, s01, s02, s03 = s00 + a0 * b0, s01 + a0 * b1, s02 + a0 * b2, s03 + a0 * b3
        s10, s11, s12, s13 = s10 + a1 * b0, s11 + a1 * b1, s12 + a1 * b2, s13 + a1 * b3
        s20, s21, s22, s23 = s20 + a2 * b0, s21 + a2 * b1, s22 + a2 * b2, s23 + a2 * b3
        s30, s31, s32, s33 = s30 + a3 * b0, s31 + a3 * b1, s32 + a3 * b2, s33 + a3 * b3
    sums = (s00, s01, s02, s03), (s10, s11, s12, s13), (s20, s21, s22, s23), (s30, s31, s32, s33)
    for tile_row in range(TILE_SIZE):
        for tile_column in range(TILE_SIZE):
            products[j + tile_row, k + tile_column] += sums[tile_row][tile_column]
