"""Fitting a tree: validate the input, grow the nodes with the fold in `exact.grow_trees`, prune, and unpack."""

from dataclasses import dataclass, replace

from returns.result import Result, Success

from foldml._base.results import catch_resource_errors
from foldml._model.probability import Distribution
from foldml._trees import exact
from foldml._trees.nodes import Tree
from foldml._trees.packed import PackedTrees
from foldml._trees.unpacking import unpack_tree
from foldml.table import Features, Labels
from foldml.tree._probabilities import attach_distributions, compute_leaf_probabilities
from foldml.tree._pruning import PruningStep, compute_pruning_path, prune_nodes
from foldml.tree._settings import Settings, validate_settings


@dataclass(frozen=True, slots=True)
class GrownTree[L]:
    training_set: exact.TrainingSet[L]
    nodes: exact.GrownNodes

    def pack(self) -> PackedTrees[L]:
        table = self.training_set.table
        packed, _ = exact.pack_grown_nodes(self.nodes, table.columns, table.categories, self.training_set.classes)
        return self.training_set.finalize_trees(packed)


def grow_classification_tree[L](
    x: Features, t: Labels[L], settings: Settings, weights: Labels[float] | None
) -> Result[GrownTree[L], str]:
    return Result.do(
        _grow_and_prune(training_set, limits, settings.pruning)
        for limits in validate_settings(settings)
        for training_set in exact.prepare_classification(x, t, weights, settings.balanced)
    )


def grow_regression_tree(
    x: Features, t: Labels[float], settings: Settings, weights: Labels[float] | None
) -> Result[GrownTree[float], str]:
    return Result.do(
        _grow_and_prune(training_set, limits, settings.pruning)
        for limits in validate_settings(settings)
        for _ in exact.require_unbalanced(settings.balanced)
        for training_set in exact.prepare_regression(x, t, weights)
    )


def _grow_and_prune[L](
    training_set: exact.TrainingSet[L], limits: exact.GrowthLimits, alpha: float | None
) -> GrownTree[L]:
    nodes = exact.grow_trees(training_set.data, limits, exact.sample_all_rows(training_set.data.row_count))
    return GrownTree(training_set, nodes if alpha is None else prune_nodes(nodes, float(alpha)))


@catch_resource_errors
def fit[L](
    x: Features, t: Labels[L], settings: Settings = Settings(), *, weights: Labels[float] | None = None
) -> Result[Tree[L], str]:
    """Fit a classification tree.

    >>> fit({"width": [0.1, 0.9]}, ["a", "b"]).unwrap()
    Branch(split=Split(feature='width', threshold=0.5, ...), left=Leaf(label='a'), right=Leaf(label='b'))
    """
    return grow_classification_tree(x, t, settings, weights).map(lambda grown: unpack_tree(grown.pack()))


@catch_resource_errors
def fit_regression(
    x: Features, t: Labels[float], settings: Settings = Settings(), *, weights: Labels[float] | None = None
) -> Result[Tree[float], str]:
    """Fit a regression tree, in which each leaf holds the mean target of its rows.

    >>> fit_regression({"rooms": [1, 2, 3]}, [10, 20, 90], Settings(max_depth=1)).unwrap().left
    Leaf(label=15.0)
    """
    return grow_regression_tree(x, t, settings, weights).map(lambda grown: unpack_tree(grown.pack()))


@catch_resource_errors
def fit_distribution[L](
    x: Features, t: Labels[L], settings: Settings = Settings(), *, weights: Labels[float] | None = None
) -> Result[Tree[Distribution[L]], str]:
    """Fit the same tree as `fit`, with the class distribution of its rows in each leaf.

    >>> dict(fit_distribution([[1], [1], [1], [1]], ["a", "b", "b", "b"]).unwrap().label)
    {'a': 0.25, 'b': 0.75}
    """
    return Result.do(
        unpack_tree(attach_distributions(packed, probabilities))
        for grown in grow_classification_tree(x, t, settings, weights)
        for packed in Success(grown.pack())
        for probabilities in compute_leaf_probabilities(grown.training_set, packed)
    )


@catch_resource_errors
def pruning_path[L](
    x: Features, t: Labels[L], settings: Settings = Settings(), *, weights: Labels[float] | None = None
) -> Result[tuple[PruningStep, ...], str]:
    """Return each alpha at which pruning changes the tree of `fit`, from 0 up to the alpha that leaves one leaf.

    >>> pruning_path([[1], [2], [3], [4]], ["a", "a", "b", "b"]).unwrap()
    (PruningStep(alpha=0.0, impurity=0.0, leaves=2), PruningStep(alpha=0.5, impurity=0.5, leaves=1))
    """
    return Result.do(
        compute_pruning_path(grown.nodes)
        for _ in validate_settings(settings)
        for grown in grow_classification_tree(x, t, replace(settings, pruning=None), weights)
    )


@catch_resource_errors
def regression_pruning_path(
    x: Features, t: Labels[float], settings: Settings = Settings(), *, weights: Labels[float] | None = None
) -> Result[tuple[PruningStep, ...], str]:
    """Return the `pruning_path` of the tree of `fit_regression`.

    >>> regression_pruning_path([[1], [2]], [0.0, 4.0]).unwrap()[-1]
    PruningStep(alpha=4.0, impurity=4.0, leaves=1)
    """
    return Result.do(
        compute_pruning_path(grown.nodes)
        for _ in validate_settings(settings)
        for grown in grow_regression_tree(x, t, replace(settings, pruning=None), weights)
    )
