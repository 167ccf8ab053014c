"""Packed trees in a model file."""

import sys
from typing import NamedTuple, Protocol

import numpy as np

from foldml._base.results import expect
from foldml._input import Categories, DateEncoding
from foldml._model.date_serialization import read_date_encoding, write_date_encoding
from foldml._model.reader import Field
from foldml._model.writer import JsonObject, Writer
from foldml._trees.constants import LEAF
from foldml._trees.packed import PackedTrees, mark_valid
from foldml._trees.validation import read_leaves, read_structure, validate_structure


class _TreeBuilder(Protocol):
    def __call__[L](self, labels: tuple[L, ...] | None, /) -> PackedTrees[L]: ...


class ParsedNodes(NamedTuple):
    """The validated nodes of a file. `build(labels)` copies them into arrays of the dtypes that the kernels expect."""

    columns: tuple[str, ...]
    build: _TreeBuilder


def write_nodes[L](packed: PackedTrees[L], has_float_leaves: bool, writer: Writer) -> JsonObject:
    expect(validate_structure(packed))
    is_branch = packed.split_columns != LEAF
    leaf_values = packed.node_values.take((~is_branch).nonzero()[0])
    return {
        "columns": writer.write_columns(packed.columns),
        "categories": packed.categories if packed.categories.count(None) < len(packed.columns) else None,
        "exact_categories": packed.exact_categories,
        "dates": _write_date_encodings(packed) if packed.date_encodings else None,
        "sizes": writer.write_integers(packed.tree_offsets[1:] - packed.tree_offsets[:-1]),
        "splits": writer.write_integers(packed.split_columns + 1),
        "thresholds": writer.write_floats(packed.node_values.take(is_branch.nonzero()[0])),
        "impurities": writer.write_floats(packed.impurities),
        "sides": writer.write_integers(packed.flags),
        "member_counts": writer.write_integers(packed.split_category_counts),
        "members": writer.write_integers(packed.split_categories),
        "leaves": writer.write_floats(leaf_values) if has_float_leaves else writer.write_integers(leaf_values),
    }


def read_nodes(
    field: Field, tree_count: int, label_count: int | None, max_magnitude: float = sys.float_info.max
) -> ParsedNodes:
    """Read trees whose leaves hold codes below `label_count`, or for `None`, floats of at most `max_magnitude`."""
    columns = field["columns"].read_columns()
    categories = _read_categories(field["categories"], len(columns))
    if field.context.version == 1:
        exact_categories, date_encodings = any(categories), frozendict[str, DateEncoding]()
    else:
        exact_categories = field["exact_categories"].read_boolean()
        date_encodings = _read_date_encodings(field["dates"], columns, categories)
    nodes = read_structure(field.__getitem__, tree_count, categories)
    field.context.reserve_memory(nodes.bitset_bytes)
    leaf_values = read_leaves(field["leaves"], len(nodes.splits) - len(nodes.branch_nodes), label_count, max_magnitude)

    def build_trees[L](labels: tuple[L, ...] | None) -> PackedTrees[L]:
        node_values = np.empty(len(nodes.splits))
        node_values[nodes.branch_nodes] = nodes.thresholds
        node_values[(nodes.splits == 0).nonzero()[0]] = leaf_values
        packed = PackedTrees(
            columns=columns,
            categories=categories,
            labels=labels,
            tree_offsets=nodes.tree_offsets,
            split_columns=np.subtract(nodes.splits, 1, dtype=np.int32),
            node_values=node_values,
            impurities=nodes.impurities.astype(np.float64),
            flags=nodes.flags.astype(np.uint8),
            split_category_counts=nodes.split_category_counts.astype(np.int32),
            split_categories=nodes.split_categories.astype(np.int32),
            date_encodings=date_encodings,
            exact_categories=exact_categories,
        )
        return mark_valid(packed)

    return ParsedNodes(columns, build_trees)


def _read_categories(field: Field, column_count: int) -> tuple[Categories, ...]:
    if field.is_null:
        return (None,) * column_count
    return tuple(None if item.is_null else item.read_texts() for item in field.read_items(column_count))


def _write_date_encodings[L](packed: PackedTrees[L]) -> list[JsonObject | None]:
    encodings = map(packed.date_encodings.get, packed.columns)
    return [None if encoding is None else write_date_encoding(encoding) for encoding in encodings]


def _read_date_encodings(
    field: Field, columns: tuple[str, ...], categories: tuple[Categories, ...]
) -> frozendict[str, DateEncoding]:
    if field.is_null:
        return frozendict()
    encodings = {}
    for name, column_categories, item in zip(columns, categories, field.read_items(len(columns)), strict=True):
        if not item.is_null:
            item.require(column_categories is None, "be null for a column that has categories")
            encodings[name] = read_date_encoding(item)
    return frozendict(encodings)
