"""Logistic regression. The peers fit the same model: `StandardScaler`, then `LogisticRegression`."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial

import numpy as np

from benchmarks.cells import Cell, Comparison, convert_for_foldml, format_scores
from benchmarks.data import INTERFACES, Dataset, DataSource
from benchmarks.estimators import Estimator, add_scaler, compute_logistic_objective, find_two_valued_ranges
from benchmarks.timing import Contender
from foldml import expect, logistic

# For each dataset and solver, log10 of the loosest tolerance that brings the objective within a relative 1e-8 of the
# optimum. The quality remark verifies it. A solver that takes seconds longer than another is omitted.
_L2_TOLERANCES = frozendict(
    {
        "iris": {"intelex": -3, "newton-cholesky": -3.5, "lbfgs": -5},
        "letter": {"intelex": -2, "lbfgs": -6.5},
        "covertype_93k": {"newton-cholesky": -5.5},
        "mnist_5k": {"newton-cg": -6.5},
        "khan_srbct": {"newton-cg": -7, "lbfgs": -7, "intelex": -5.5},
        "100k x 20": {"intelex": 0, "newton-cholesky": -4, "lbfgs": -4.5},
        "wide": {"intelex": -4.5, "lbfgs": -7},
        "100 classes": {"intelex": -1, "lbfgs": -5.5},
        "one rare class": {"intelex": -1.5, "newton-cholesky": -4.5, "lbfgs": -6},
        "few values": {"intelex": -0.5, "newton-cholesky": -3, "lbfgs": -5},
        "mostly constant": {"intelex": -0.5, "lbfgs": -5, "newton-cholesky": -4},
        "sorted": {"intelex": -1, "newton-cholesky": -4, "lbfgs": -5},
    }
)
_L1_TOLERANCES = frozendict(
    {
        "iris": {"newton-cd-gram": -4.5, "newton-cd": -4.5},
        "one rare class": {"newton-cd-gram": -5, "saga": -4},
        "few values": {"newton-cd-gram": -4, "saga": -4},
    }
)
_INTERFACE_DATASET = "few values"


def list_cells(source: DataSource) -> Iterator[Cell]:
    for name in _L2_TOLERANCES:
        yield Cell("logistic fit", name, partial(_compare_fit, source, name))
        if name in _L1_TOLERANCES:
            yield Cell("logistic L1 fit", name, partial(_compare_l1_fit, source, name))
        yield Cell("logistic predict", name, partial(_compare_predict, source, name))
        compare = partial(_compare_predict, source, name, predict=logistic.probabilities, method="predict_proba")
        yield Cell("logistic probabilities", name, compare)
        if name in ("iris", "letter", "wide"):
            yield Cell("logistic, one row", name, partial(_compare_one_row, source, name))
    for interface in INTERFACES:
        for feature, compare in ("logistic fit", _compare_fit), ("logistic predict", _compare_predict):
            yield Cell(feature, _INTERFACE_DATASET, partial(compare, source, _INTERFACE_DATASET, interface), interface)


def _build_peer(
    solver: str, alpha: float = 1.0, train: Dataset | None = None, max_iter: int = 100_000, **options: float
) -> Estimator:
    options["max_iter"] = max_iter
    scale = add_scaler if train is None else partial(add_scaler, ranges=find_two_valued_ranges(train.x))
    if solver == "intelex":  # which has no `alpha` parameter
        return Estimator("sklearnex.linear_model:LogisticRegression", options | {"C": 1 / alpha}, scale, True)
    return Estimator("sklearn.linear_model:LogisticRegression", options | {"alpha": alpha, "solver": solver}, scale)


def _format_excess_objective(objectives: Mapping[str, float]) -> str:
    excesses = {name: value / objectives["foldml"] - 1 for name, value in objectives.items() if name != "foldml"}
    return format_scores("objective relative to foldml's", "+.0e", excesses)


def _get_final_loss(model: logistic.LogisticModel[object]) -> float:
    return model.losses[-1]


def _compare_fit(source: DataSource, name: str, interface: str = "NumPy") -> Comparison:
    train, _ = source.load_dataset(name).split_rows()
    # For two classes foldml penalizes two opposite coefficient vectors, and the peers penalize their difference.
    l2 = 0.5 if len(np.unique(train.t)) == 2 else 1.0
    score = partial(compute_logistic_objective, train, 0.0, l2)
    peers = {
        solver: _build_peer(solver, l2, train, tol=10.0**exponent).build_fit_contender(train, interface, score)
        for solver, exponent in _L2_TOLERANCES[name].items()
    }
    fit = partial(logistic.fit, convert_for_foldml(train.x, interface), train.t)
    return Comparison(fit, peers, _get_final_loss, _format_excess_objective)


def _compare_l1_fit(source: DataSource, name: str) -> Comparison:
    train, _ = source.load_dataset(name).split_rows()
    score = partial(compute_logistic_objective, train, 1.0, 0.0)
    peers = {
        solver: _build_peer(solver, train=train, l1_ratio=1.0, tol=10.0**exponent).build_fit_contender(
            train, score=score
        )
        for solver, exponent in _L1_TOLERANCES[name].items()
    }
    fit = partial(logistic.fit, train.x, train.t, logistic.Settings(l2=0.0, l1=1.0))
    return Comparison(fit, peers, _get_final_loss, _format_excess_objective)


@cache
def _fit_model(source: DataSource, name: str) -> object:
    train, _ = source.load_dataset(name).split_rows()
    return expect(logistic.fit(train.x, train.t))


def _build_predict_peers(train: Dataset, x: np.ndarray, interface: str, method: str) -> dict[str, Contender]:
    """Two iterations are enough, because the time of a prediction does not depend on the coefficients."""
    return {
        name: _build_peer(solver, max_iter=2).build_predict_contender(train, x, interface, method)
        for name, solver in (("scikit-learn", "lbfgs"), ("intelex", "intelex"))
    }


def _compare_predict(
    source: DataSource,
    name: str,
    interface: str = "NumPy",
    predict: Callable[..., object] = logistic.predict,
    method: str = "predict",
) -> Comparison:
    train, test = source.load_dataset(name).split_rows()
    peers = _build_predict_peers(train, test.x, interface, method)
    return Comparison(partial(predict, _fit_model(source, name), convert_for_foldml(test.x, interface)), peers)


def _compare_one_row(source: DataSource, name: str) -> Comparison:
    train, test = source.load_dataset(name).split_rows()
    peers = _build_predict_peers(train, test.x[:1], "NumPy", "predict")
    return Comparison(partial(logistic.predict_one, _fit_model(source, name), test.x[0]), peers)
