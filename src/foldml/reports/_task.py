"""The functions that differ between classification and regression."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from returns.result import Result

from foldml import Fitted, Progress, forest, metrics, table, tree
from foldml.reports._setup import Kind
from foldml.table import Column, Table

type Learner[L, M] = Callable[[Table, Column[L]], Result[Fitted[M, L], str]]

_MAX_INTEGER_CLASSES = 20
"""An integer target with more distinct values is inferred to be numeric."""


@dataclass(frozen=True, slots=True)
class Task[L]:
    metric: metrics.Metric[L]
    split_target: Callable[[Table, str], Result[tuple[Table, Column[L]], str]]
    build_tree_learner: Callable[[tree.Settings], Learner[L, tree.Tree[L]]]
    build_forest_learner: Callable[[forest.Settings, Progress | None], Learner[L, forest.Forest[L]]]


CLASSIFICATION: Task[str] = Task(
    metrics.accuracy,
    table.labels,
    tree.classifier,
    lambda settings, progress: forest.classifier(settings, progress=progress),
)
REGRESSION: Task[float] = Task(
    metrics.r2,
    table.targets,
    tree.regressor,
    lambda settings, progress: forest.regressor(settings, progress=progress),
)


def infer_target_kind(data: Table, target: str) -> Kind:
    """Return `CLASSES` for text, for at most two distinct values, and for a few integers that repeat."""
    index = data.positions[target]
    if data.categories[index] is not None:
        return Kind.CLASSES
    distinct = np.unique(data.values[:, index])
    is_class_code = len(distinct) <= min(_MAX_INTEGER_CLASSES, len(data) // 2) and (distinct % 1 == 0).all()
    return Kind.CLASSES if len(distinct) <= 2 or is_class_code else Kind.NUMBERS
