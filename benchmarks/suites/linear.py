"""Least squares and ridge: fits, fits in chunks, and predictions."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from sklearn.linear_model import Ridge

from benchmarks.cells import LOWER_BOUND_TARGET, Cell, Comparison, convert_for_foldml, format_scores
from benchmarks.data import FRIEDMAN, INTERFACES, LINEAR_DATASETS, SQUARE, TALL, TINY, WIDE, DataSource
from benchmarks.estimators import Estimator, compute_unexplained_variance, score_coefficients
from foldml import expect, linear

_ALPHA = 1.0
_SKLEARN_RIDGE = Estimator("sklearn.linear_model:Ridge", {"alpha": _ALPHA})


def list_cells(source: DataSource) -> Iterator[Cell]:
    for name in LINEAR_DATASETS:
        yield Cell("least squares fit", name, partial(_compare_fit, source, name, linear.fit, "LinearRegression"))
        yield Cell("ridge fit", name, partial(_compare_fit, source, name, _fit_ridge, "Ridge"))
        if name in (TINY, "california_housing", WIDE, TALL):
            for interface in "NumPy", "float32":
                yield Cell("linear predict", name, partial(_compare_predict, source, name, interface), interface)
            yield Cell("linear, one row", name, partial(_compare_one_row, source, name))
    yield Cell("ridge fit", f"{TALL}, weighted", partial(_compare_weighted_fit, source, TALL))
    yield Cell("least squares in chunks", TALL, partial(_compare_fit_in_chunks, source, TALL))
    for feature, fit, name, target in (
        ("least squares vs BLAS", linear.fit, TALL, LOWER_BOUND_TARGET),
        ("least squares vs BLAS", linear.fit, SQUARE, LOWER_BOUND_TARGET),
        ("ridge vs BLAS", _fit_ridge, TALL, LOWER_BOUND_TARGET),
        ("ridge vs BLAS", _fit_ridge, WIDE, 0.5),
    ):
        yield Cell(feature, name, partial(_compare_with_blas, source, name, fit), target=target)
    for interface in INTERFACES:
        yield Cell(
            "ridge fit", FRIEDMAN, partial(_compare_fit, source, FRIEDMAN, _fit_ridge, "Ridge", interface), interface
        )
        yield Cell("linear predict", FRIEDMAN, partial(_compare_predict, source, FRIEDMAN, interface), interface)


def _fit_ridge(x: object, t: np.ndarray) -> object:
    return linear.ridge(x, t, _ALPHA)


def _compare_fit(
    source: DataSource, name: str, fit: Callable[..., object], class_name: str, interface: str = "NumPy"
) -> Comparison:
    dataset, options = source.load_dataset(name), {"alpha": _ALPHA} if class_name == "Ridge" else {}
    peers = {}
    if name != WIDE:  # on which intelex takes seconds
        peers["intelex"] = Estimator(f"sklearnex.linear_model:{class_name}", options, external=True)
    peers["scikit-learn"] = Estimator(f"sklearn.linear_model:{class_name}", options)
    compute_error = partial(compute_unexplained_variance, dataset)
    score = partial(score_coefficients, compute_error)
    return Comparison(
        partial(fit, convert_for_foldml(dataset.x, interface), dataset.t),
        {key: peer.build_fit_contender(dataset, interface, score) for key, peer in peers.items()},
        lambda model: compute_error(model.vector),
        partial(format_scores, "1 − R²", ".6f"),
    )


def _compare_predict(source: DataSource, name: str, interface: str) -> Comparison:
    dataset = source.load_dataset(name)
    model, x = expect(_fit_ridge(dataset.x, dataset.t)), convert_for_foldml(dataset.x, interface)
    peer = _SKLEARN_RIDGE.build_predict_contender(dataset, dataset.x, interface)
    return Comparison(partial(linear.predict, model, x), {"scikit-learn": peer})


def _compare_one_row(source: DataSource, name: str) -> Comparison:
    dataset = source.load_dataset(name)
    model = expect(_fit_ridge(dataset.x, dataset.t))
    peer = _SKLEARN_RIDGE.build_predict_contender(dataset, dataset.x[:1])
    return Comparison(partial(linear.predict_one, model, dataset.x[0]), {"scikit-learn": peer})


def _compare_weighted_fit(source: DataSource, name: str) -> Comparison:
    dataset = source.load_dataset(name)
    x, t, weights = dataset.x, dataset.t, np.random.default_rng(0).random(len(dataset.t))
    peers = {"scikit-learn": lambda: Ridge(_ALPHA).fit(x, t, weights)}
    return Comparison(partial(linear.ridge, x, t, _ALPHA, weights=weights), peers)


def _compare_fit_in_chunks(source: DataSource, name: str) -> Comparison:
    dataset, chunk_count = source.load_dataset(name), 10
    chunks = list(zip(np.array_split(dataset.x, chunk_count), np.array_split(dataset.t, chunk_count), strict=True))
    options = {"batch_size": len(dataset.t) // chunk_count}
    peer = Estimator("sklearnex.linear_model:IncrementalLinearRegression", options, external=True)
    return Comparison(partial(linear.fit_chunks, chunks), {"intelex": peer.build_fit_contender(dataset)})


def _compare_with_blas(source: DataSource, name: str, fit: Callable[..., object]) -> Comparison:
    dataset = source.load_dataset(name)
    x = dataset.x
    lower_bounds = {
        TALL: {"X.T @ X": lambda: x.T @ x},
        WIDE: {"X @ X.T": lambda: x @ x.T},
        SQUARE: {"X.T @ X and Cholesky": lambda: np.linalg.cholesky(x.T @ x)},
    }
    return Comparison(partial(fit, x, dataset.t), lower_bounds[name])
