"""Hypothesis strategies for small tables with few distinct values, which produce many ties."""

from hypothesis import strategies as st

SMALL_INTEGERS = st.integers(0, 4).map(float)
EXTREME_FLOATS = st.sampled_from(
    [-1e300, -2.5, -0.0, 0.0, 1e-300, 0.1, 0.2, 0.3, 1.0, 1.0 + 2**-52, 7e15, 1.5e308, 1.7e308]
)
WITH_MISSING = st.none() | SMALL_INTEGERS
CATEGORIES = st.none() | st.sampled_from("abcde")
CLASSES = st.sampled_from("pqr")
TWO_CLASSES = st.sampled_from("pq")
TARGETS = st.integers(-3, 3).map(lambda numerator: numerator / 4)
INTEGER_WEIGHTS = st.integers(0, 4)
DEPTHS = st.none() | st.integers(0, 3)


@st.composite
def tables(draw, cells=SMALL_INTEGERS, targets=CLASSES, weights=None, max_columns=3, max_rows=24):
    """Generate `(x, t)`, or `(x, t, weights)` if a strategy for `weights` is passed."""
    row_count = draw(st.integers(1, max_rows))

    def make_column_strategy(values):
        return st.lists(values, min_size=row_count, max_size=row_count)

    x = {f"c{index}": draw(make_column_strategy(cells)) for index in range(draw(st.integers(1, max_columns)))}
    t = draw(make_column_strategy(targets))
    return (x, t) if weights is None else (x, t, draw(make_column_strategy(weights).filter(any)))


def take_rows(x, t, indices):
    return {name: [cells[index] for index in indices] for name, cells in x.items()}, [t[index] for index in indices]
