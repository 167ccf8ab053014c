"""A single tree in a model file. Its leaves hold classes, numbers or distributions."""

from collections.abc import Callable, Sequence
from itertools import chain, islice

import numpy as np

from foldml import limits
from foldml._base.results import expect
from foldml._model.probability import Distribution
from foldml._model.protocol import ParsedModel, ParsedProbabilities
from foldml._model.reader import Field, is_ascending
from foldml._model.writer import JsonObject, Writer
from foldml._trees.nodes import Tree
from foldml._trees.packing import pack_tree
from foldml._trees.serialization import read_nodes, write_nodes
from foldml._trees.unpacking import unpack_tree
from foldml.tree._probabilities import LeafProbabilities

_PROBABILITY_SUM_TOLERANCE = 1e-9


def write_tree(model: Tree[object], writer: Writer) -> JsonObject:
    packed = expect(pack_tree(model)).without_unused_columns
    distributions = [label for label in packed.labels or () if type(label) is Distribution]
    has_distributions = 0 < len(distributions) == len(packed.labels or ())
    return {
        "classes": None if packed.labels is None or has_distributions else writer.write_classes(packed.labels),
        "distributions": _write_distributions(distributions, writer) if has_distributions else None,
        "nodes": write_nodes(packed, packed.labels is None, writer),
    }


def read_tree(field: Field) -> ParsedModel[Tree[object]]:
    classes = None if field["classes"].is_null else field["classes"].read_classes()
    if field["distributions"].is_null:
        nodes = read_nodes(field["nodes"], 1, None if classes is None else len(classes))
        return ParsedModel(("tree",), lambda: unpack_tree(nodes.build(classes)), nodes.columns, classes)
    field["classes"].require(classes is None, "be null in a tree of distributions")
    distribution_count, classes, build_distributions = _read_distributions(field["distributions"])
    nodes = read_nodes(field["nodes"], 1, distribution_count)
    return ParsedModel(
        ("distribution_tree",), lambda: unpack_tree(nodes.build(build_distributions())), nodes.columns, classes
    )


def _write_distributions(distributions: Sequence[Distribution[object]], writer: Writer) -> JsonObject:
    """Write each distinct list of classes once. A fitted tree has one, and a tree built by hand may have several."""
    class_lists: dict[tuple[object, ...], int] = {}
    list_indices = [class_lists.setdefault(distribution.classes, len(class_lists)) for distribution in distributions]
    if any(len(distribution.classes) != len(distribution.shares) for distribution in distributions):
        raise ValueError("the classes and shares of a Distribution differ in length")
    return {
        "class_lists": [writer.write_classes(classes) for classes in class_lists],
        "lists": writer.write_integers(list_indices),
        "shares": writer.write_floats([*distribution.shares for distribution in distributions]),
    }


def _read_distributions(field: Field) -> tuple[int, tuple[object, ...], Callable[[], tuple[object, ...]]]:
    """Return the number of distributions, the union of their classes, and a function that builds them."""
    class_lists = [item.read_classes() for item in field["class_lists"].read_items()]
    list_indices = field["lists"].read_integers(None, len(class_lists))
    probabilities = field["shares"].read_floats(
        int(np.array(list(map(len, class_lists)), np.int64).take(list_indices).sum())
    )

    def build_distributions() -> tuple[object, ...]:
        remaining = iter(probabilities.tolist())
        selected_lists = map(class_lists.__getitem__, list_indices.tolist())
        return tuple(Distribution(classes, tuple(islice(remaining, len(classes)))) for classes in selected_lists)

    return len(list_indices), tuple(dict.fromkeys(chain.from_iterable(class_lists))), build_distributions


def write_leaf_probabilities(probabilities: object, writer: Writer) -> JsonObject | None:
    """Write the probabilities of a tree classifier, or return `None` for any other probability function."""
    if type(probabilities) is not LeafProbabilities:
        return None
    nodes, class_codes = np.divmod(probabilities.flat_indices, len(probabilities.classes))
    return {
        "classes": writer.write_classes(probabilities.classes),
        "nodes": writer.write_integers(nodes),
        "codes": writer.write_integers(class_codes),
        "shares": writer.write_floats(probabilities.values),
    }


def read_leaf_probabilities(
    field: Field, model_field: Field, parsed: ParsedModel[Tree[object]]
) -> ParsedProbabilities[Tree[object]]:
    field.require(parsed.kind_path == ("tree",), "be false for a tree of distributions")
    classes = field["classes"].read_classes()
    is_leaf = model_field["nodes"]["splits"].read_integers(None, limits.COLUMNS + 1) == 0
    leaf_labels = parsed.classes
    covers_labels = (
        set(classes).issuperset(leaf_labels) if leaf_labels else all(type(label) is float for label in classes)
    )
    field["classes"].require(covers_labels, "list every label of the leaves")
    nodes = field["nodes"].read_integers(None, len(is_leaf)).astype(np.int64)
    flat_indices = nodes * len(classes) + field["codes"].read_integers(len(nodes), len(classes))
    values = field["shares"].read_floats(len(nodes), 1.0).astype(np.float64)
    lists_only_leaves = np.count_nonzero(is_leaf.take(nodes)) == len(nodes)
    field.require(lists_only_leaves and is_ascending(flat_indices), "list leaves and their classes in order")
    has_wrong_sum = np.abs(np.bincount(nodes, values, len(is_leaf)) - is_leaf) >= _PROBABILITY_SUM_TOLERANCE
    field["shares"].require(not np.count_nonzero(values < 0) + np.count_nonzero(has_wrong_sum), "sum to 1 in each leaf")
    return ParsedProbabilities(LeafProbabilities(classes, flat_indices, values), classes)
