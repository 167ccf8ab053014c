"""The candidate models that `compare` scores."""

from collections.abc import Sequence
from typing import NamedTuple

lazy from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
lazy from sklearn.linear_model import LogisticRegression, Ridge
lazy from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from foldml import forest, linear, logistic, prepare, tree
from foldml.reports._problem import Dataset
from foldml.reports._task import CLASSIFICATION, REGRESSION, Learner, Task
lazy from foldml.interop import from_sklearn

TREE_NAME, FOREST_NAME = "tree, depth 2", "forest"
_SHALLOW_FOREST_NAME, _LOGISTIC_NAME, _RIDGE_NAME = "forest, depth 2", "logistic regression", "ridge regression"
_SHALLOW_DEPTH = 2


class Candidate[L](NamedTuple):
    name: str
    steps: Sequence[prepare.Step]
    learner: Learner[L, object]
    library: str = "foldml"


def build_classifier_candidates(dataset: Dataset, *, series: bool, sklearn: bool) -> list[Candidate[str]]:
    steps = dataset.features.build_linear_steps()
    learner = logistic.classifier(logistic.GradientDescent() if series else logistic.Settings())
    candidates = _build_foldml_candidates(CLASSIFICATION, dataset, series, Candidate(_LOGISTIC_NAME, steps, learner))
    if not sklearn:
        return candidates
    linear_entry = _LOGISTIC_NAME, [*steps, prepare.standardize()], LogisticRegression(max_iter=10_000)
    return candidates + _build_sklearn_candidates(dataset, DecisionTreeClassifier, linear_entry, RandomForestClassifier)


def build_regressor_candidates(dataset: Dataset, *, series: bool, sklearn: bool) -> list[Candidate[float]]:
    steps = dataset.features.build_linear_steps(prepare.standardize())
    learner = linear.regressor(linear.Ridge())
    candidates = _build_foldml_candidates(REGRESSION, dataset, series, Candidate(_RIDGE_NAME, steps, learner))
    if not sklearn:
        return candidates
    linear_entry = _RIDGE_NAME, steps, Ridge()
    return candidates + _build_sklearn_candidates(dataset, DecisionTreeRegressor, linear_entry, RandomForestRegressor)


def build_forest_candidate[L](
    task: Task[L], dataset: Dataset, series: bool, *, max_depth: int | None = None, tree_count: int = 100
) -> Candidate[L]:
    features = forest.PerTree(min(2, len(dataset.features.names))) if series else forest.PerSplit()
    settings = forest.Settings(n_trees=tree_count, features=features, max_depth=max_depth, seed=dataset.setup.seed)
    return Candidate(FOREST_NAME, _build_tree_steps(dataset, series), task.build_forest_learner(settings, None))


def _build_tree_steps(dataset: Dataset, series: bool) -> Sequence[prepare.Step]:
    return dataset.features.build_imputed_tree_steps() if series else dataset.features.build_tree_steps()


def _build_foldml_candidates[L](
    task: Task[L], dataset: Dataset, series: bool, linear_candidate: Candidate[L]
) -> list[Candidate[L]]:
    tree_learner = task.build_tree_learner(tree.Settings(max_depth=_SHALLOW_DEPTH))
    return [
        Candidate(TREE_NAME, _build_tree_steps(dataset, series), tree_learner),
        linear_candidate,
        build_forest_candidate(task, dataset, series),
        build_forest_candidate(task, dataset, series, max_depth=_SHALLOW_DEPTH)._replace(name=_SHALLOW_FOREST_NAME),
    ]


def _build_sklearn_candidates[L](
    dataset: Dataset, tree_type: type, linear_entry: tuple[str, Sequence[prepare.Step], object], forest_type: type
) -> list[Candidate[L]]:
    # scikit-learn's trees take only numbers, and its seeds have 32 bits.
    numeric_steps, seed = dataset.features.build_linear_steps(), dataset.setup.seed % 2**32
    entries = [
        (TREE_NAME, numeric_steps, tree_type(max_depth=_SHALLOW_DEPTH, random_state=seed)),
        linear_entry,
        (FOREST_NAME, numeric_steps, forest_type(random_state=seed, n_jobs=-1)),
        (_SHALLOW_FOREST_NAME, numeric_steps, forest_type(max_depth=_SHALLOW_DEPTH, random_state=seed, n_jobs=-1)),
    ]
    return [Candidate(name, steps, from_sklearn(estimator), "scikit-learn") for name, steps, estimator in entries]
