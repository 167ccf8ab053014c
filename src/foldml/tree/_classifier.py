"""Trees as values of the `Classifier` and `Regressor` function types."""

from collections.abc import Callable
from dataclasses import dataclass

from returns.result import Result, Success

from foldml._base.results import catch_resource_errors
from foldml._model.classifier import Fitted
from foldml._trees.nodes import Tree
from foldml._trees.unpacking import unpack_tree
from foldml.table import Features, Labels
from foldml.tree._fit import grow_classification_tree, grow_regression_tree
from foldml.tree._predict import predict, predict_one
from foldml.tree._probabilities import compute_leaf_probabilities
from foldml.tree._settings import Settings


@dataclass(frozen=True, slots=True)
class TreeClassifier:
    settings: Settings

    @catch_resource_errors
    def __call__[L](self, x: Features, t: Labels[L]) -> Result[Fitted[Tree[L], L], str]:
        return Result.do(
            Fitted(unpack_tree(packed), packed.columns, predict, predict_one, probabilities)
            for grown in grow_classification_tree(x, t, self.settings, None)
            for packed in Success(grown.pack())
            for probabilities in compute_leaf_probabilities(grown.training_set, packed)
        )


@dataclass(frozen=True, slots=True)
class TreeRegressor:
    settings: Settings

    @catch_resource_errors
    def __call__(self, x: Features, t: Labels[float]) -> Result[Fitted[Tree[float], float], str]:
        return Result.do(
            Fitted(unpack_tree(grown.pack()), grown.training_set.table.columns, predict, predict_one)
            for grown in grow_regression_tree(x, t, self.settings, None)
        )


def classifier[L](settings: Settings = Settings()) -> Callable[[Features, Labels[L]], Result[Fitted[Tree[L], L], str]]:
    """Return `fit` and `predict` as a `Classifier`. Its probabilities are the class fractions of each row's leaf.

    >>> classifier(Settings(max_depth=1))([[1], [2]], ["a", "b"]).bind(lambda fitted: fitted.one([0]))
    <Success: a>
    """
    return TreeClassifier(settings)


def regressor(
    settings: Settings = Settings(),
) -> Callable[[Features, Labels[float]], Result[Fitted[Tree[float], float], str]]:
    """Return `fit_regression` and `predict` as a `Regressor`.

    >>> regressor()([[1], [2]], [10, 20]).bind(lambda fitted: fitted.one([0]))
    <Success: 10.0>
    """
    return TreeRegressor(settings)
