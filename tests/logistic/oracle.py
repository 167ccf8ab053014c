"""Random test data, and reference implementations of the conditions that a fit must satisfy."""

import numpy as np
from scipy.optimize import linprog
from scipy.special import softmax

from foldml import expect, logistic


def generate_data(row_count, column_count, class_count, seed=0, signal=1.0):
    """Return correlated columns with scales from 1e-4 to 1e4, and labels drawn from a logistic model of them."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(row_count, column_count)) + random.normal(size=(row_count, 1))
    scores = x @ random.normal(size=(column_count, class_count)) * signal / column_count**0.5
    t = np.unique((scores + random.gumbel(size=scores.shape)).argmax(axis=1), return_inverse=True)[1]
    return (x + 5) * 10.0 ** random.integers(-4, 5, column_count), t


def compute_probabilities(model, x):
    return expect(logistic.probabilities(model, x)).values


def compute_spreads(x, weights=None):
    """Return the range of each two-valued column, and the standard deviation of each other column."""
    variances = np.average((x - np.average(x, axis=0, weights=weights)) ** 2, axis=0, weights=weights)
    value_counts = np.array([len(np.unique(column)) for column in (x if weights is None else x[weights > 0]).T])
    return np.where(value_counts == 2, np.ptp(x, axis=0), variances**0.5)


def compute_kkt_violation(model, x, t, settings, weights=None):
    """Return the largest KKT violation on the standardized columns, relative to the sum of the absolute residuals."""
    weights = np.ones(len(t)) if weights is None else weights
    is_nonconstant = np.ptp(x, axis=0) > 0
    centered = (x - np.average(x, axis=0, weights=weights))[:, is_nonconstant]
    deviations = compute_spreads(x, weights)[is_nonconstant]
    coefficients = model.weights[is_nonconstant] * deviations[:, None]
    residuals = (softmax(x @ model.weights + model.bias, axis=1) - np.eye(len(model.classes))[t]) * weights[:, None]
    gradient = (centered / deviations).T @ residuals + settings.l2 * coefficients
    at_zero, elsewhere = np.abs(gradient) - settings.l1, np.abs(gradient + settings.l1 * np.sign(coefficients))
    violations = np.where(coefficients == 0, at_zero, elsewhere)
    return max(violations.max(initial=0), np.abs(residuals.sum(axis=0)).max()) / np.abs(residuals).sum()


def is_separable(x, t):
    """Return whether some weights increase one margin between classes and decrease none, by linear programming."""
    one_hot = np.eye(max(t) + 1)
    margins = np.array(
        [np.kron(one_hot[label] - other, [1, *row]) for row, label in zip(x, t, strict=True) for other in one_hot]
    )
    return -linprog(-margins.sum(axis=0), A_ub=-margins, b_ub=np.zeros(len(margins)), bounds=(-1, 1)).fun > 1e-7
