"""Fitting a forest, as a fold over batches of trees."""

import math
from concurrent.futures import Executor
from functools import reduce
from typing import NamedTuple

from returns.result import Failure, Result, Success

from foldml import limits
from foldml._base.linked_list import LinkedList, to_list
from foldml._base.messages import Parameter, build_message
from foldml._base.progress import Progress
from foldml._base.results import catch_resource_errors
from foldml._trees import exact
from foldml._trees.packed import compute_importances
from foldml.forest._batches import (
    BatchGrower,
    ExecutionOptions,
    TreeBatch,
    generate_batches,
    merge_batches,
    validate_execution_options,
)
from foldml.forest._model import Forest, compute_fingerprint, mark_forest_valid
from foldml.forest._sampling import Sampler, create_bootstrap_distribution
from foldml.forest._settings import PerSplit, PerTree, Settings, validate_settings
from foldml.table import Features, Labels

_SIZE_REMEDY = build_message(
    t"decrease {Parameter('n_trees')} or {Parameter('max_depth')}, or increase {Parameter('min_leaf')}"
)


class _PartialForest(NamedTuple):
    """The forest so far. Its batches are concatenated once, after the fold."""

    tree_count: int
    batches: LinkedList[TreeBatch]


def _grow_forest[L](
    training_set: exact.TrainingSet[L], settings: Settings, growth_limits: exact.GrowthLimits, options: ExecutionOptions
) -> Result[Forest[L], str]:
    data, table = training_set.unweighted_data, training_set.table  # the weights affect only the bootstrap
    bootstrap = create_bootstrap_distribution(training_set)
    tree_limits = growth_limits._replace(max_features=_resolve_max_features(settings.features, data))
    grower = BatchGrower(
        data, table.columns, table.categories, tree_limits, Sampler(settings, bootstrap, data.column_count)
    )

    def append_batch(forest: _PartialForest, batch: TreeBatch) -> _PartialForest:
        tree_count = forest.tree_count + batch.packed.tree_count
        if options.progress is not None:
            options.progress(tree_count, settings.n_trees)
        return _PartialForest(tree_count, (forest.batches, batch))

    try:
        forest = reduce(append_batch, generate_batches(grower, options), _PartialForest(0, None))
        packed, gain_fractions, impure_leaves = merge_batches(to_list(forest.batches))
    except MemoryError:
        return Failure(build_message(t"There is not enough memory for this forest; {_SIZE_REMEDY}."))
    if packed.node_count > limits.NODES:
        return Failure(
            build_message(
                t"The forest has {packed.node_count:,} nodes, which exceeds the limit of {limits.NODES:,}; "
                t"{_SIZE_REMEDY}."
            )
        )
    model = Forest(
        settings=settings,
        classes=training_set.classes,
        packed=training_set.finalize_trees(packed),
        shares=compute_importances(packed, gain_fractions),
        lottery=bootstrap,
        skipped=training_set.skipped_rows,
        fingerprint=compute_fingerprint(data.labels if data.class_count else data.targets),
        impure_leaves=impure_leaves,
    )
    return Success(mark_forest_valid(model))


def _resolve_max_features(features: PerSplit | PerTree, data: exact.TrainingData) -> int:
    match features:
        case PerTree():
            return 0
        case PerSplit(count):
            return int(count or (math.isqrt(data.column_count) if data.class_count else data.column_count))


@catch_resource_errors
def fit[L](
    x: Features,
    t: Labels[L],
    settings: Settings = Settings(),
    *,
    weights: Labels[float] | None = None,
    progress: Progress | None = None,
    executor: Executor | None = None,
    batches: int = 8,
) -> Result[Forest[L], str]:
    """Fit a classification forest, whose probabilities are the mean of the class distributions of its leaves.

    With an `executor`, the trees are submitted as `batches` tasks. A Dask cluster receives the data once.

    >>> fit({"width": [0.1, 0.2, 0.8, 0.9]}, ["a", "a", "b", "b"], Settings(n_trees=5)).unwrap()
    Forest(5 trees, ... nodes, 1 columns, 2 classes)
    """
    return Result.do(
        forest
        for growth_limits, thread_count in validate_settings(settings)
        for options in validate_execution_options(thread_count, executor, batches, progress)
        for training_set in exact.prepare_classification(x, t, weights, settings.balanced, thread_count)
        for forest in _grow_forest(training_set, settings, growth_limits, options)
    )


@catch_resource_errors
def fit_regression(
    x: Features,
    t: Labels[float],
    settings: Settings = Settings(),
    *,
    weights: Labels[float] | None = None,
    progress: Progress | None = None,
    executor: Executor | None = None,
    batches: int = 8,
) -> Result[Forest[float], str]:
    """Fit a regression forest, which predicts the mean of its trees.

    >>> fit_regression({"rooms": [1, 2, 3]}, [10, 20, 30], Settings(n_trees=5)).unwrap()
    Forest(5 trees, ... nodes, 1 columns, numbers)
    """
    return Result.do(
        forest
        for growth_limits, thread_count in validate_settings(settings)
        for _ in exact.require_unbalanced(settings.balanced)
        for options in validate_execution_options(thread_count, executor, batches, progress)
        for training_set in exact.prepare_regression(x, t, weights, thread_count)
        for forest in _grow_forest(training_set, settings, growth_limits, options)
    )
