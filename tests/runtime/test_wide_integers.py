"""The wide integers, compared with Python's integers."""

from fractions import Fraction

from hypothesis import given
from hypothesis import strategies as st

from foldml._runtime.jit import kernel
from foldml._runtime.wide_integers import approximate_int128, to_int128
from foldml._trees.exact._kernels.exact_comparison import Purity, compare_purities

WEIGHTS = st.integers(1, 2**60) | st.integers(2**60 - 3, 2**60)


@kernel
def approximate_product(a, b):
    return approximate_int128(to_int128(a) * b)


@kernel
def compare_squared_weights(a, b):
    first = Purity(to_int128(a[0]) * a[0], to_int128(a[1]) * a[1], a[2], a[3])
    return compare_purities(first, Purity(to_int128(b[0]) * b[0], to_int128(b[1]) * b[1], b[2], b[3]))


@given(WEIGHTS, WEIGHTS)
def test_approximation_has_the_documented_error(a, b):
    assert abs(Fraction(approximate_product(a, b)) / (a * b) - 1) <= 2**-52


@given(st.tuples(*[WEIGHTS] * 4), st.tuples(*[st.integers(-1, 0)] * 4), st.tuples(*[WEIGHTS] * 4))
def test_purities_compare_as_fractions(first, changes, unrelated):
    def compute_purity(terms):
        return Fraction(terms[0] ** 2, terms[2]) + Fraction(terms[1] ** 2, terms[3])

    for second in unrelated, tuple(max(1, term + change) for term, change in zip(first, changes, strict=True)):
        difference = compute_purity(first) - compute_purity(second)
        assert compare_squared_weights(first, second) == (difference > 0) - (difference < 0)
