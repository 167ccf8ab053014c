"""Ridge over many alphas: the path, and cross-validation."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.linear_model import Ridge, RidgeCV

from benchmarks.cells import Cell, Comparison
from benchmarks.data import LINEAR_DATASETS, TINY, WIDE, Dataset, DataSource
from foldml import expect, holdout, linear

_ALPHAS = np.geomspace(1e-2, 1e4, 20)


def list_cells(source: DataSource) -> Iterator[Cell]:
    for name in LINEAR_DATASETS:
        yield Cell("ridge CV", name, partial(_compare_leave_one_out, source, name), target=5)
        if name in (TINY, "california_housing", WIDE, "correlated 5k x 50"):
            yield Cell("ridge CV, same folds", name, partial(_compare_same_folds, source, name), target=5)
        yield Cell("ridge path", name, partial(_compare_path, source, name))


def list_folds(dataset: Dataset) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return the training and test row indices of foldml's default folds."""
    return [(fold.train, fold.test) for fold in expect(holdout.folds(dataset.x, dataset.t))]


def _fit_sklearn_path(x: np.ndarray, t: np.ndarray) -> Ridge:
    """Fit one copy of the target for each alpha, so that scikit-learn computes the Gram matrix only once."""
    return Ridge(_ALPHAS).fit(x, np.tile(t[:, None], len(_ALPHAS)))


def _compare_leave_one_out(source: DataSource, name: str) -> Comparison:
    """`RidgeCV`'s default, leave-one-out in closed form, is its fastest configuration."""
    dataset = source.load_dataset(name)
    x, t = dataset.x, dataset.t
    return Comparison(partial(linear.ridge_cv, x, t, _ALPHAS), {"RidgeCV": lambda: RidgeCV(_ALPHAS).fit(x, t)})


def _compare_same_folds(source: DataSource, name: str) -> Comparison:
    """The peer fits one path for each fold, as foldml does. `RidgeCV(cv=folds)` would refit for every alpha."""
    dataset = source.load_dataset(name)
    x, t, folds = dataset.x, dataset.t, list_folds(dataset)

    def select_alpha_and_refit() -> Ridge:
        errors = [
            np.square(_fit_sklearn_path(x[train], t[train]).predict(x[test]) - t[test, None]).mean(axis=0)
            for train, test in folds
        ]
        return Ridge(_ALPHAS[np.mean(errors, axis=0).argmin()]).fit(x, t)

    return Comparison(partial(linear.ridge_cv, x, t, _ALPHAS), {"scikit-learn": select_alpha_and_refit})


def _compare_path(source: DataSource, name: str) -> Comparison:
    dataset = source.load_dataset(name)
    x, t = dataset.x, dataset.t
    return Comparison(partial(linear.ridge_path, x, t, _ALPHAS), {"scikit-learn": partial(_fit_sklearn_path, x, t)})
