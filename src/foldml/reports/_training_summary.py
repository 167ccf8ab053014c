"""The statistics of a model's training rows that its description needs, and that the model does not store."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from returns.result import Result, Success

from foldml import prepare, tree
from foldml._base import checks
from foldml._base.arrays import Codes, Floats, Ints
from foldml._base.results import collect_results
from foldml._base.text import format_value
from foldml._model import inspection
from foldml._model.description import ClassWeights, Coefficients
from foldml._trees.constants import LEAF
from foldml._trees.packing import pack_tree
from foldml._trees.traversal import find_leaves
from foldml.table import Table

MAX_COUNTED_DEPTH = 6
"""The depth of the deepest nodes that the plot of a report shows."""


@dataclass(frozen=True, slots=True)
class TrainingSummary:
    """Aggregate statistics of the rows that a model was fitted on, for `describe`."""

    spreads: Mapping[str, float] = frozendict()
    """For each term of a linear or logistic model, its standard deviation, or 1 for an indicator of 0 and 1."""
    node_rows: Mapping[str, int] = frozendict()
    """The row count of each node of a single tree down to depth 6, by its path: "" is the root, then "L", "LR", ..."""


def validate_summary(summary: TrainingSummary) -> Result[None, str]:
    def require_mapping(name: str, values: object) -> Result[None, str]:
        is_valid = isinstance(values, Mapping) and all(isinstance(key, str) for key in values)
        return Success(None) if is_valid else checks.report_invalid_value(name, values, "a mapping of str to numbers")

    return Result.do(
        None
        for _ in checks.validate_type("summary", summary, TrainingSummary)
        for _ in require_mapping("summary.spreads", summary.spreads)
        for _ in require_mapping("summary.node_rows", summary.node_rows)
        for _ in collect_results(
            checks.validate_number(f"summary.spreads[{format_value(term)}]", spread, 0)
            for term, spread in summary.spreads.items()
        )
        for _ in collect_results(
            checks.validate_integer(f"summary.node_rows[{format_value(path)}]", row_count, 0)
            for path, row_count in summary.node_rows.items()
        )
    )


def summarize_training_rows(model: object, x: Table, weights: Floats | None) -> Result[TrainingSummary, str]:
    """Summarize the raw rows `x` that the pipeline `model` was fitted on."""
    assert isinstance(model, prepare.Pipeline)
    if isinstance(core_model := model.inner.model, tree.Leaf | tree.Branch):
        return Result.do(
            TrainingSummary(node_rows=node_rows)
            for prepared in prepare.apply(model.preparation, x)
            for node_rows in count_node_rows(core_model, prepared)
        )
    if isinstance(inspection.get_parameters(core_model), Coefficients | ClassWeights):
        return Result.do(
            TrainingSummary(spreads=spreads)
            for prepared in prepare.apply(model.preparation, x)
            for spreads in compute_spreads(prepared, weights)
        )
    return Success(TrainingSummary())


def compute_spreads(x: Table, weights: Floats | None) -> Result[dict[str, float], str]:
    """Return the standard deviation of each column, or 1 for a column of 0 and 1 that is not constant."""

    def select_spreads(step: prepare.FittedStep) -> dict[str, float]:
        assert isinstance(step, prepare.Standardized)
        is_indicator = ((x.values == 0) | (x.values == 1)).all(axis=0) & (step.deviations > 0)
        return dict(zip(x.columns, np.where(is_indicator, 1.0, step.deviations).tolist(), strict=True))

    return prepare.standardize().learn(x, weights).map(select_spreads)


def count_node_rows(model: tree.Tree[object], x: Table) -> Result[dict[str, int], str]:
    """Return the number of rows of `x` that reach each node down to `MAX_COUNTED_DEPTH`, by the node's path."""
    return Result.do(
        _sum_subtree_rows(np.flatnonzero(packed.split_columns != LEAF), leaves)
        for packed in pack_tree(model)
        for leaves in find_leaves(packed.without_unused_columns, x)
    )


def _sum_subtree_rows(branch_nodes: Ints, leaves: Codes) -> dict[str, int]:
    """The nodes are in level order, where the children of branch n are nodes 2n + 1 and 2n + 2."""
    left_children = dict(zip(branch_nodes.tolist(), range(1, 2 * len(branch_nodes), 2), strict=True))
    counts: list[int] = np.bincount(leaves, minlength=2 * len(branch_nodes) + 1).tolist()
    for node, left in reversed(left_children.items()):
        counts[node] = counts[left] + counts[left + 1]

    def collect_counts(node: int, path: str) -> dict[str, int]:
        if (left := left_children.get(node)) is None or len(path) == MAX_COUNTED_DEPTH:
            return {path: counts[node]}
        return {path: counts[node]} | collect_counts(left, f"{path}L") | collect_counts(left + 1, f"{path}R")

    return collect_counts(0, "")
