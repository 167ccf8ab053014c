"""A forest in a model file. `Settings.threads` is specific to one machine, so it is not stored."""

import numpy as np

from foldml import limits
from foldml._base.results import expect
from foldml._model.protocol import ParsedModel
from foldml._model.reader import Field
from foldml._model.writer import JsonObject, Writer
from foldml._trees.packed import PackedTrees
from foldml._trees.serialization import read_nodes, write_nodes
from foldml.forest._arrays import are_ascending_indices
from foldml.forest._leaves import NO_IMPURE_LEAVES, ImpureLeaves, find_violated_requirement
from foldml.forest._model import MAX_LEAF_MAGNITUDE, Forest, mark_forest_valid, validate_forest
from foldml.forest._sampling import MAX_TOTAL_WEIGHT, BootstrapDistribution, compute_max_draw_count
from foldml.forest._settings import PerSplit, PerTree, Settings


def write_forest(model: Forest[object], writer: Writer) -> JsonObject:
    expect(validate_forest(model))
    settings = model.settings
    return {
        "trees": settings.n_trees,
        "columns_drawn_per": "tree" if isinstance(settings.features, PerTree) else "split",
        "columns_drawn": settings.features.count,
        "max_depth": settings.max_depth,
        "min_leaf": settings.min_leaf,
        "balanced": settings.balanced,
        "seed": settings.seed,
        "rows": model.lottery.row_count,
        "draws": model.lottery.draw_count,
        "tickets": writer.write_integers(np.diff(model.lottery.cumulative_weights, prepend=0)),
        "skipped_rows": writer.write_integers(model.skipped),
        "targets_crc32": model.fingerprint,
        "importances": writer.write_floats(model.shares),
        "classes": None if model.classes is None else writer.write_classes(model.classes),
        "nodes": write_nodes(model.packed, model.classes is None, writer),
        "impure_leaves": _write_impure_leaves(model.impure_leaves, writer),
    }


def _write_impure_leaves(leaves: ImpureLeaves, writer: Writer) -> JsonObject | None:
    if not len(leaves.indices):
        return None
    return {
        "index_deltas": writer.write_integers(np.diff(leaves.indices, prepend=0)),  # narrower than the indices
        "sizes": writer.write_integers(leaves.sizes),
        "classes": writer.write_integers(leaves.classes),
        "counts": writer.write_integers(leaves.counts),
    }


def read_forest(field: Field) -> ParsedModel[Forest[object]]:
    settings, classes = _read_settings(field), None if field["classes"].is_null else field["classes"].read_classes()
    nodes = read_nodes(field["nodes"], settings.n_trees, None if classes is None else len(classes), MAX_LEAF_MAGNITUDE)
    field["nodes"]["columns"].require(nodes.columns, "name a column")
    importances = field["importances"].read_floats(len(nodes.columns)).astype(np.float64)
    bootstrap, fingerprint = _read_bootstrap_distribution(field), field["targets_crc32"].read_integer(0, 2**32 - 1)
    skipped_rows = field["skipped_rows"].read_integers(None, limits.ROWS).astype(np.int64)
    is_in_range = are_ascending_indices(skipped_rows, bootstrap.row_count + len(skipped_rows))
    field["skipped_rows"].require(is_in_range, "hold indices of training rows, in order")
    impure_leaves = _read_impure_leaves(field, len(classes or ()))

    def build_forest() -> Forest[object]:
        packed: PackedTrees[float] = nodes.build(None)
        return mark_forest_valid(
            Forest(settings, classes, packed, importances, bootstrap, skipped_rows, fingerprint, impure_leaves)
        )

    return ParsedModel(("forest",), build_forest, nodes.columns, classes, classes is not None)


def _read_impure_leaves(forest_field: Field, class_count: int) -> ImpureLeaves:
    """Read the class counts of a forest whose nodes are valid. In format 1, every leaf is one-hot."""
    if forest_field.context.version == 1 or (field := forest_field["impure_leaves"]).is_null:
        return NO_IMPURE_LEAVES
    field.require(class_count, "be null in a regression forest")
    leaf_labels = forest_field["nodes"]["leaves"].read_integers(None, class_count)
    indices = field["index_deltas"].read_integers(None, len(leaf_labels)).cumsum(dtype=np.int64)
    leaves = ImpureLeaves(
        indices=indices.clip(max=len(leaf_labels)).astype(np.int32),  # an index beyond int32 stays out of range
        sizes=field["sizes"].read_integers(len(indices), class_count + 1).astype(np.int32),
        classes=field["classes"].read_integers(None, class_count).astype(np.int32),
        counts=field["counts"].read_integers(None, 2**31).astype(np.int32),
    )
    if (requirement := find_violated_requirement(leaves, leaf_labels, class_count)) is not None:
        raise field.build_error(requirement)
    return leaves


def _read_settings(field: Field) -> Settings:
    count_field = field["columns_drawn"]
    is_per_tree = field["columns_drawn_per"].read_choice({"split": False, "tree": True})
    return Settings(
        n_trees=field["trees"].read_integer(1, limits.TREES),
        features=PerTree(count_field.read_integer(1))
        if is_per_tree
        else PerSplit(None if count_field.is_null else count_field.read_integer(1)),
        max_depth=None if field["max_depth"].is_null else field["max_depth"].read_integer(),
        min_leaf=field["min_leaf"].read_integer(1),
        balanced=field["balanced"].read_boolean(),
        seed=field["seed"].read_integer(-(2**63)),
    )


def _read_bootstrap_distribution(field: Field) -> BootstrapDistribution:
    row_count = field["rows"].read_integer(1, limits.ROWS)
    cumulative_weights = field["tickets"].read_integers(None, MAX_TOTAL_WEIGHT + 1).cumsum(dtype=np.int64)
    if len(cumulative_weights):
        field["tickets"].require(
            len(cumulative_weights) == row_count and 0 < cumulative_weights[-1] <= MAX_TOTAL_WEIGHT,
            f"be empty, or hold one weight for each row with a total from 1 to {MAX_TOTAL_WEIGHT:,}",
        )
    draw_count = field["draws"].read_integer(row_count, compute_max_draw_count(row_count))
    return BootstrapDistribution(row_count, draw_count, cumulative_weights)
