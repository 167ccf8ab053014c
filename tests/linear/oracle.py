"""Slow reference implementations, and the data generators that the tests share."""

from fractions import Fraction

import numpy as np
from hypothesis import strategies as st

from foldml import linear

ALL_SETTINGS = [linear.LeastSquares(), linear.Ridge(alpha=3.0), linear.Lasso(alpha=3.0)]


def solve_ridge_exactly(x, t, alpha=0):
    """Return the intercept and coefficients, by Gauss-Jordan elimination in rational arithmetic."""
    augmented = np.array(
        [[Fraction(value) for value in (1, *row, target)] for row, target in zip(x.tolist(), t.tolist(), strict=True)]
    )
    system = augmented[:, :-1].T @ augmented
    for j in range(1, len(system)):
        system[j, j] += Fraction(alpha)
    for j in range(len(system)):
        system[j] /= system[j, j]
        for i in set(range(len(system))) - {j}:
            system[i] -= system[i, j] * system[j]
    return system[:, -1].astype(float)


def get_parameters(model):
    return np.array([model.intercept, *model.coefficients])


def compute_kkt_violation(x, t, alpha, w):
    """Return the largest violation of the lasso's KKT conditions, relative to the column's and the target's norms."""
    x, t = x - x[0], t - t[0]
    x, t = x - x.mean(axis=0), t - t.mean()
    correlations = x.T @ (t - x @ w)
    violations = np.where(w != 0, np.abs(correlations - alpha * np.sign(w)), np.abs(correlations) - alpha)
    norms = np.linalg.norm(x, axis=0)
    return (violations / np.where(norms > 0, norms, 1)).max() / (np.linalg.norm(t) or 1)


def generate_data(row_count, column_count, seed=0):
    generator = np.random.default_rng(seed)
    x = (
        generator.normal(size=(row_count, column_count))
        + generator.normal(size=(row_count, 1))
        + generator.normal(size=column_count)
    )
    return x, x[:, :4] @ generator.normal(size=min(column_count, 4)) + generator.normal(size=row_count) + 5


TRANSFORMS = {
    "none": lambda x, generator: x,
    "mixed units": lambda x, generator: x * 10.0 ** generator.integers(-3, 4, x.shape[1]),
    "duplicates": lambda x, generator: np.hstack([x, x[:, :2], -2 * x[:, :1]]),
    "near duplicates": lambda x, generator: np.hstack([x, x + 1e-6 * generator.normal(size=x.shape)]),
    "constants": lambda x, generator: np.hstack([np.full((len(x), 2), 0.1), x]),
    "one-hot": lambda x, generator: np.hstack([x, np.eye(3)[generator.integers(3, size=len(x))]]),
    "signs": lambda x, generator: np.sign(x),
    "repeated rows": lambda x, generator: x[generator.integers(len(x), size=len(x))],
    "random walk": lambda x, generator: x.cumsum(axis=1),
    "powers": lambda x, generator: np.tanh(x[:, :1]) ** np.arange(1, 6),
}


def generate_transformed_data(transform, row_count, column_count, seed=0):
    x, t = generate_data(row_count, column_count, seed)
    return TRANSFORMS[transform](x, np.random.default_rng(seed + 1)), t


def generate_problems(transforms=tuple(TRANSFORMS)):
    return st.builds(
        generate_transformed_data,
        st.sampled_from(transforms),
        st.integers(1, 40),
        st.integers(1, 30),
        st.integers(0, 10**6),
    )
