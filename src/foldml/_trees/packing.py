"""Validation of a `Leaf | Branch` tree, and its conversion to `PackedTrees`."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from returns.result import Failure, Result, Success

from foldml._base.text import format_value
from foldml._input import Categories, DateEncoding
from foldml._trees.constants import HAS_MISSING, LARGER_RIGHT, LEAF, MISSING_RIGHT
from foldml._trees.nodes import MAX_REPEATED_SIZE, Branch, Leaf, Tree, is_expandable
from foldml._trees.packed import PackedTrees, mark_valid
from foldml._trees.splits import CategorySplit, Side, Split, infer_category_domains, is_number, is_well_typed

_MISSING_FLAGS = frozendict({None: 0, Side.LEFT: HAS_MISSING, Side.RIGHT: HAS_MISSING | MISSING_RIGHT})
CACHE_SLOT = "_packed"
SHARED_SUBTREES_MESSAGE = (
    f"The tree repeats shared subtrees that add up to more than the limit of {MAX_REPEATED_SIZE:,} branches and "
    "categories; use each Branch object in fewer positions."
)


class _Schema(NamedTuple):
    """The split columns of a tree, ordered by name."""

    categories: Mapping[str, Categories]
    date_encodings: frozendict[str, DateEncoding]
    exact_categories: bool


def cache_packed_form[L](root: Tree[L], packed: PackedTrees[L]) -> None:
    object.__setattr__(root, CACHE_SLOT, packed)


def pack_tree[L](model: Tree[L]) -> Result[PackedTrees[L], str]:
    """Return the packed form of `model`. A tree that was built by hand is validated and packed on first use."""
    if isinstance(model, Leaf | Branch) and hasattr(model, CACHE_SLOT):
        return Success(getattr(model, CACHE_SLOT))
    if not is_expandable(model):
        return Failure(SHARED_SUBTREES_MESSAGE)
    nodes = [model]
    for node in nodes:  # a breadth-first traversal, with the list as its queue
        if isinstance(node, Branch):
            nodes += node.left, node.right
    if (message := next(filter(None, map(_find_node_error, nodes)), None)) is not None:
        return Failure(message)
    splits = [node.split for node in nodes if isinstance(node, Branch)]
    packed = _infer_schema(splits).bind(lambda schema: _pack_nodes(nodes, schema))
    if isinstance(packed, Success):
        cache_packed_form(model, packed.unwrap())
    return packed


def _find_node_error(node: object) -> str | None:
    match node:
        case Leaf(float() | np.floating() as label) if math.isnan(label):
            return "A Leaf has the label NaN; expected a class or a finite number."
        case Leaf():
            return None
        case Branch():
            return _find_threshold_error(node.split) or find_type_error(node) or _find_category_error(node.split)
        case _:
            return (
                f"The tree contains {format_value(node)}; expected only Leaf and Branch nodes. "
                "Unwrap the Result of a fit with expect() or .bind()."
            )


def find_type_error[L](branch: Branch[L]) -> str | None:
    if is_well_typed(branch.split) and isinstance(branch.larger, Side):
        return None
    return (
        f"A Branch is ill-formed, with split={format_value(branch.split)} and larger={format_value(branch.larger)}; "
        "expected Split(feature: str, threshold: float, impurity: float) or "
        "CategorySplit(feature: str, left: frozenset[str], right: frozenset[str], impurity: float), and a Side."
    )


def _find_threshold_error(split: object) -> str | None:
    if not isinstance(split, Split) or (is_number(split.threshold) and math.isfinite(split.threshold)):
        return None
    return (
        f"Split.threshold is {format_value(split.threshold)} for column {format_value(split.feature)}; "
        "expected a finite number."
    )


def _find_category_error(split: Split | CategorySplit) -> str | None:
    if isinstance(split, Split) or (split.left and split.left.isdisjoint(split.right)):
        return None
    return (
        f"The CategorySplit of column {format_value(split.feature)} has left={format_value(split.left)} and "
        f"right={format_value(split.right)}; expected disjoint sets of str, with at least one category in left."
    )


def _infer_schema(splits: Sequence[Split | CategorySplit]) -> Result[_Schema, str]:
    scales = {(split.feature, split.dates) for split in splits if isinstance(split, Split)}
    encodings = dict(scales)
    domains = infer_category_domains(split for split in splits if isinstance(split, CategorySplit))
    if conflicts := encodings.keys() & domains.keys():
        return Failure(
            f"The tree has both a Split and a CategorySplit of column {format_value(min(conflicts))}; "
            "expected one type of split for each column."
        )
    if conflicts := {name for name, encoding in scales if encoding != encodings[name]}:
        return Failure(
            f"The splits of column {format_value(min(conflicts))} differ in Split.dates; expected the same value in "
            "each, so derive a new split from a fitted one with dataclasses.replace."
        )
    schema = _Schema(
        {name: domains[name].categories if name in domains else None for name in sorted({*encodings, *domains})},
        frozendict({name: encoding for name, encoding in encodings.items() if encoding is not None}),
        any(domain.is_exact for domain in domains.values()),
    )
    return Success(schema)


def _pack_nodes[L](nodes: Sequence[Tree[L]], schema: _Schema) -> Result[PackedTrees[L], str]:
    """Pack valid nodes that are in level order."""
    leaf_labels = [node.label for node in nodes if isinstance(node, Leaf)]
    try:
        labels = None if all(type(label) is float for label in leaf_labels) else tuple(dict.fromkeys(leaf_labels))
    except TypeError, ValueError:
        return Failure(
            "A Leaf has an unhashable or ill-formed label, such as a list; expected a str, int, bool, float or Enum."
        )
    label_codes = {label: code for code, label in enumerate(labels or ())}
    column_indices = {name: index for index, name in enumerate(schema.categories)}
    category_codes = {
        name: {category: code for code, category in enumerate(categories)}
        for name, categories in schema.categories.items()
        if categories
    }

    def get_node_value(node: Tree[L]) -> object:
        match node:
            case Leaf(label):
                return label if labels is None else label_codes[label]
            case Branch(split):
                return split.threshold if isinstance(split, Split) else 0.0

    def encode_categories(split: CategorySplit) -> list[int]:
        codes = category_codes[split.feature]
        return sorted(2 * codes[category] + (category in split.right) for category in split.left | split.right)

    branches = [node for node in nodes if isinstance(node, Branch)]
    split_columns = [column_indices[node.split.feature] if isinstance(node, Branch) else LEAF for node in nodes]
    flags = [_MISSING_FLAGS[node.split.gaps] | LARGER_RIGHT * (node.larger is Side.RIGHT) for node in branches]
    split_categories = [encode_categories(node.split) for node in branches if isinstance(node.split, CategorySplit)]
    packed = PackedTrees(
        columns=tuple(schema.categories),
        categories=tuple(schema.categories.values()),
        labels=labels,
        tree_offsets=np.array([0, len(nodes)]),
        split_columns=np.array(split_columns, np.int32),
        node_values=np.array(list(map(get_node_value, nodes)), np.float64),
        impurities=np.array([node.split.impurity for node in branches], np.float64),
        flags=np.array(flags, np.uint8),
        split_category_counts=np.array(list(map(len, split_categories)), np.int32),
        split_categories=np.array([*entries for entries in split_categories], np.int32),
        date_encodings=schema.date_encodings,
        exact_categories=schema.exact_categories,
    )
    return Success(mark_valid(packed))
