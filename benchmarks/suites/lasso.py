"""The lasso: one fit, the path, and cross-validation."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np
from sklearn.linear_model import LassoCV, lasso_path

from benchmarks.cells import Cell, Comparison, format_scores
from benchmarks.data import LINEAR_DATASETS, TALL, WIDE, Dataset, DataSource
from benchmarks.estimators import Estimator, center_dataset, compute_duality_gap, score_coefficients
from benchmarks.suites.ridge_alphas import list_folds
from foldml import linear

_DUALITY_GAP = 1e-12
"""The duality gap that the peers must reach, as a fraction of the objective at zero. foldml's is no larger."""
_EQUAL_GAP_OPTIONS = frozendict(tol=_DUALITY_GAP / 2, max_iter=100_000)


def list_cells(source: DataSource) -> Iterator[Cell]:
    for name in LINEAR_DATASETS:
        yield Cell("lasso fit", name, partial(_compare_fit, source, name))
        # foldml has only one tolerance. The peer runs at its default, and at foldml's unless that takes seconds.
        variants = {"": {}} if name in (WIDE, TALL) else {"": {}, ", equal gap": _EQUAL_GAP_OPTIONS}
        for suffix, options in variants.items():
            yield Cell(f"lasso CV{suffix}", name, partial(_compare_cross_validation, source, name, options), target=5)
            yield Cell(f"lasso path{suffix}", name, partial(_compare_path, source, name, options))


def _compute_max_alpha(dataset: Dataset) -> float:
    """Return the smallest alpha at which every coefficient is zero."""
    return float(np.abs(dataset.x.T @ (dataset.t - dataset.t.mean())).max())


def _compare_fit(source: DataSource, name: str) -> Comparison:
    dataset = source.load_dataset(name)
    alpha = _compute_max_alpha(dataset) / 100
    peer_alpha = alpha / len(dataset.t)  # the peers average the squared errors, and foldml sums them
    options = {"alpha": peer_alpha, **_EQUAL_GAP_OPTIONS}
    # skglm's tolerance applies to the gradient, so it scales with alpha and with the target's variance.
    gradient_tolerance = _DUALITY_GAP * min(peer_alpha, float(dataset.t.var())) * 10
    peers = {}
    if name != WIDE:
        peers["scikit-learn with Gram"] = Estimator("sklearn.linear_model:Lasso", options | {"precompute": True})
    peers |= {
        "celer": Estimator("celer:Lasso", {"alpha": peer_alpha, "tol": _DUALITY_GAP / 2}, external=True),
        "scikit-learn": Estimator("sklearn.linear_model:Lasso", options),
        "skglm": Estimator("skglm:Lasso", options | {"tol": gradient_tolerance, "max_iter": 500}, compiles=True),
    }
    compute_gap = partial(compute_duality_gap, dataset, alpha)
    score = partial(score_coefficients, compute_gap)
    return Comparison(
        partial(linear.lasso, dataset.x, dataset.t, alpha),
        {key: peer.build_fit_contender(dataset, score=score) for key, peer in peers.items()},
        lambda model: compute_gap(model.vector),
        partial(format_scores, "duality gap", ".0e"),
    )


def _describe_tolerance(options: Mapping[str, float]) -> str:
    return f"both stop at a duality gap of {_DUALITY_GAP:g}" if options else "the peer stops at a duality gap of 1e-4"


def _compare_cross_validation(source: DataSource, name: str, options: Mapping[str, float]) -> Comparison:
    dataset = source.load_dataset(name)
    x, t, folds = dataset.x, dataset.t, list_folds(dataset)
    peers = {"LassoCV": lambda: LassoCV(cv=folds, **options).fit(x, t)}
    return Comparison(partial(linear.lasso_cv, x, t), peers, format_quality=lambda _: _describe_tolerance(options))


def _compare_path(source: DataSource, name: str, options: Mapping[str, float]) -> Comparison:
    dataset = source.load_dataset(name)
    alphas = _compute_max_alpha(dataset) * np.geomspace(1, 1e-3, 100)
    peers = {"scikit-learn": lambda: lasso_path(*center_dataset(dataset), alphas=alphas / len(dataset.t), **options)}
    fit_path = partial(linear.lasso_path, dataset.x, dataset.t, alphas)
    return Comparison(fit_path, peers, format_quality=lambda _: _describe_tolerance(options))
