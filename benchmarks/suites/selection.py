"""Holdouts, folds, cross-validation, search, threshold tuning and permutation importance, against scikit-learn."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from sklearn import model_selection
from sklearn.inspection import permutation_importance
from sklearn.linear_model import Ridge
from sklearn.metrics import precision_recall_curve
from sklearn.tree import DecisionTreeClassifier

from benchmarks.cells import Cell, Comparison, convert_for_foldml
from benchmarks.data import FRIEDMAN, INTERFACES, TINY, WIDE, DataSource, convert_features, convert_for_peer
from benchmarks.timing import Contender
from foldml import expect, explain, holdout, linear, metrics, selection, table, tree

_PEER_FOLDS = model_selection.KFold(5, shuffle=True, random_state=0)
_ALPHAS = (0.01, 0.1, 1.0, 10.0, 100.0)
_TEST_FRACTION = 0.3
_MAX_DEPTH = 6
_TREE_CLASSIFIER = tree.classifier(tree.Settings(max_depth=_MAX_DEPTH))


def list_cells(source: DataSource) -> Iterator[Cell]:
    for name in "iris", "100k x 20":
        for feature in "holdout", "stratified holdout", "group holdout":
            yield Cell(feature, name, partial(_compare_holdout, source, name, feature))
        for feature in "folds", "time folds", "stratified folds", "grouped folds":
            yield Cell(feature, name, partial(_compare_folds, source, name, feature))
    yield Cell("holdout", "adult", partial(_compare_holdout, source, "adult", "holdout"), "pandas")
    for name in "iris", "letter", "few values":
        yield Cell("cross-validation", name, partial(_compare_cross_validation, source, name))
        yield Cell("threshold tuning", name, partial(_compare_threshold_tuning, source, name))
        yield Cell("permutation importance", name, partial(_compare_permutation_importance, source, name))
    for name in TINY, "california_housing", WIDE, FRIEDMAN:
        yield Cell("search", name, partial(_compare_search, source, name))
        yield Cell("search, default peer", name, partial(_compare_search, source, name, return_train_score=False))
    for interface in INTERFACES:
        yield Cell("search", FRIEDMAN, partial(_compare_search, source, FRIEDMAN, interface), interface)


def _build_groups(row_count: int) -> np.ndarray:
    return np.arange(row_count) // 5


def _compare_holdout(source: DataSource, name: str, feature: str) -> Comparison:
    dataset = source.load_dataset(name)
    x, t, groups = dataset.x, dataset.t, _build_groups(len(dataset.t))
    split = partial(holdout.train_test, x, t)
    peer_split = partial(model_selection.train_test_split, x, t, test_size=_TEST_FRACTION)

    def split_by_group() -> list[tuple[np.ndarray, np.ndarray]]:
        splitter = model_selection.GroupShuffleSplit(1, test_size=_TEST_FRACTION)
        return [(x[rows], t[rows]) for rows in next(splitter.split(x, t, groups))]

    foldml, peer = {
        "holdout": (split, peer_split),
        "stratified holdout": (partial(split, by=holdout.ByClass()), partial(peer_split, stratify=t)),
        "group holdout": (lambda: split(by=holdout.ByGroup(groups)), split_by_group),
    }[feature]
    # foldml returns tables with encoded text, whereas the peer leaves the encoding to the model.
    references = {} if isinstance(x, np.ndarray) else {"conversion alone": partial(table.of, x)}
    return Comparison(foldml, {"scikit-learn": peer}, references=references)


def _compare_folds(source: DataSource, name: str, feature: str) -> Comparison:
    dataset = source.load_dataset(name)
    x, t, groups = dataset.x, dataset.t, _build_groups(len(dataset.t))

    def list_training_rows(*scheme: object) -> list[np.ndarray]:
        return [fold.train for fold in expect(holdout.folds(x, t, *scheme))]

    foldml, peer = {
        "folds": (list_training_rows, lambda: list(_PEER_FOLDS.split(x, t))),
        "time folds": (
            lambda: list_training_rows(holdout.TimeOrdered()),
            lambda: list(model_selection.TimeSeriesSplit().split(x, t)),
        ),
        "stratified folds": (
            lambda: list_training_rows(holdout.Stratified()),
            lambda: list(model_selection.StratifiedKFold(shuffle=True).split(x, t)),
        ),
        "grouped folds": (
            lambda: list_training_rows(holdout.Grouped(groups=groups)),
            lambda: list(model_selection.GroupKFold().split(x, t, groups)),
        ),
    }[feature]
    # The peer reads no value, whereas foldml rejects infinite features and missing labels.
    references = (
        {"validation alone": lambda: (np.einsum("ij->", x), table.column(t))} if feature == "time folds" else {}
    )
    return Comparison(foldml, {"scikit-learn": peer}, references=references)


def _build_peer_tree() -> DecisionTreeClassifier:
    return DecisionTreeClassifier(max_depth=_MAX_DEPTH)


def _compare_cross_validation(source: DataSource, name: str) -> Comparison:
    dataset = source.load_dataset(name)
    peer = partial(model_selection.cross_validate, _build_peer_tree(), dataset.x, dataset.t, cv=_PEER_FOLDS)
    return Comparison(partial(selection.cross_validate, _TREE_CLASSIFIER, dataset.x, dataset.t), {"scikit-learn": peer})


def _compare_threshold_tuning(source: DataSource, name: str) -> Comparison:
    """Both sort the out-of-fold probabilities once. `TunedThresholdClassifierCV` would call a scorer 500 times."""
    dataset = source.load_dataset(name)
    x, t = dataset.x, (dataset.t == dataset.t[0]).astype(int)

    def tune_with_sklearn() -> tuple[DecisionTreeClassifier, float]:
        probabilities = model_selection.cross_val_predict(_build_peer_tree(), x, t, method="predict_proba")
        precision, recall, thresholds = precision_recall_curve(t, probabilities[:, 1])
        f1_scores = 2 * precision * recall / np.maximum(precision + recall, np.finfo(float).tiny)
        return _build_peer_tree().fit(x, t), thresholds[f1_scores[:-1].argmax()]

    return Comparison(
        partial(selection.tuned_threshold(_TREE_CLASSIFIER, 1), x, t), {"scikit-learn": tune_with_sklearn}
    )


def _compare_permutation_importance(source: DataSource, name: str) -> Comparison:
    dataset = source.load_dataset(name)
    x, t = dataset.x, dataset.t
    peer = Contender(lambda: partial(permutation_importance, _build_peer_tree().fit(x, t), x, t))
    return Comparison(partial(explain.permutation, expect(_TREE_CLASSIFIER(x, t)), x, t), {"scikit-learn": peer})


def _build_ridge_regressor(alpha: float) -> Callable[..., object]:
    return linear.regressor(linear.Ridge(alpha=alpha))


def _compare_search(
    source: DataSource, name: str, interface: str = "NumPy", return_train_score: bool = True
) -> Comparison:
    """foldml also scores the training rows, which the peer does only with `return_train_score`."""
    dataset = source.load_dataset(name)
    x, features = convert_for_foldml(dataset.x, interface), convert_features(dataset.x, interface)
    peer = model_selection.GridSearchCV(
        Ridge(), {"alpha": _ALPHAS}, cv=_PEER_FOLDS, return_train_score=return_train_score
    )
    search = partial(selection.search, _build_ridge_regressor, _ALPHAS, x, dataset.t, metrics.r2)
    return Comparison(search, {"scikit-learn": lambda: peer.fit(convert_for_peer(features), dataset.t)})
