"""The conversion of `PackedTrees` to `Leaf | Branch` trees.

Nodes are allocated in bulk and initialized one field at a time, inside built-in iterators. No Python code runs per
node, which also keeps garbage collections rare, because they start only between bytecode instructions.
"""

from collections import deque
from collections.abc import Iterable
from itertools import islice, repeat, starmap

import numpy as np

from foldml._base.arrays import AnyArray, Ints
from foldml._base.results import expect
from foldml._trees.constants import FLAG_COMBINATION_COUNT, HAS_MISSING, LARGER_RIGHT, LEAF, MISSING_RIGHT
from foldml._trees.nodes import Branch, Leaf, Tree
from foldml._trees.packed import PackedTrees, compute_left_children
from foldml._trees.packing import cache_packed_form
from foldml._trees.splits import CategoryDomain, CategorySplit, Side, Split
from foldml._trees.validation import validate_structure

_ALL_FLAGS = range(FLAG_COMBINATION_COUNT)
_MISSING_SIDES = np.array(
    [None if not flags & HAS_MISSING else Side.RIGHT if flags & MISSING_RIGHT else Side.LEFT for flags in _ALL_FLAGS]
)
_LARGER_SIDES = np.array([Side.RIGHT if flags & LARGER_RIGHT else Side.LEFT for flags in _ALL_FLAGS])


def unpack_tree[L](packed: PackedTrees[L]) -> Tree[L]:
    """Return the only tree of `packed`, with `packed` cached in its root."""
    root = unpack_trees(packed)[0]
    cache_packed_form(root, packed)
    return root


def unpack_trees[L](packed: PackedTrees[L]) -> list[Tree[L]]:
    """Return all trees of `packed`. Leaves with the same class share one `Leaf`."""
    expect(validate_structure(packed))
    branch_nodes, leaf_nodes = (packed.split_columns != LEAF).nonzero()[0], (packed.split_columns == LEAF).nonzero()[0]
    leaf_values = packed.node_values.take(leaf_nodes)
    labels = leaf_values.tolist() if packed.labels is None else packed.labels
    leaves, branches = _allocate_instances(Leaf, len(labels)), _allocate_instances(Branch, len(branch_nodes))
    instances = np.fromiter(branches + leaves, object, len(branches) + len(leaves))
    instance_indices = np.empty(packed.node_count, np.intp)
    instance_indices[branch_nodes] = np.arange(len(branches))
    instance_indices[leaf_nodes] = len(branches) + (np.arange(len(leaves)) if packed.labels is None else leaf_values)
    left_children = compute_left_children(packed.tree_offsets)
    _set_fields(Leaf, leaves, label=labels)
    _set_fields(
        Branch,
        branches,
        split=_unpack_splits(packed, branch_nodes),
        left=_take_objects(instances, instance_indices.take(left_children)),
        right=_take_objects(instances, instance_indices.take(left_children + 1)),
        larger=_take_objects(_LARGER_SIDES, packed.flags),
    )
    roots: list[Tree[L]] = instances.take(instance_indices.take(packed.tree_offsets[:-1])).tolist()
    return roots


def _unpack_splits[L](packed: PackedTrees[L], branch_nodes: Ints) -> list[Split | CategorySplit]:
    columns, missing_sides = (
        packed.split_columns.take(branch_nodes).tolist(),
        _MISSING_SIDES.take(packed.flags).tolist(),
    )
    date_encodings = list(map(packed.date_encodings.get, packed.columns))
    splits: list[Split | CategorySplit] = _allocate_instances(Split, len(branch_nodes))
    _set_fields(
        Split,
        splits,
        feature=map(packed.columns.__getitem__, columns),
        threshold=packed.node_values.take(branch_nodes).tolist(),
        impurity=packed.impurities.tolist(),
        gaps=missing_sides,
        dates=map(date_encodings.__getitem__, columns),
    )
    if not len(packed.split_categories):
        return splits
    domains = [CategoryDomain(names, packed.exact_categories) if names else None for names in packed.categories]
    remaining_entries, counts = iter(packed.split_categories.tolist()), iter(packed.split_category_counts.tolist())
    for branch, column in enumerate(columns):
        if (categories := packed.categories[column]) is not None:
            entries = list(islice(remaining_entries, next(counts)))
            left = frozenset([categories[entry >> 1] for entry in entries if not entry & 1])
            right = frozenset([categories[entry >> 1] for entry in entries if entry & 1])
            splits[branch] = CategorySplit(
                packed.columns[column],
                left,
                right,
                splits[branch].impurity,
                missing_sides[branch],
                domain=domains[column],
            )
    return splits


def _take_objects(objects: AnyArray, indices: AnyArray) -> list[object]:
    selected: list[object] = objects.take(indices).tolist()
    return selected


def _allocate_instances[A](instance_type: type[A], count: int) -> list[A]:
    return list(starmap(object.__new__, repeat((instance_type,), count)))


def _set_fields(instance_type: type, instances: Iterable[object], **fields: Iterable[object]) -> None:
    """Initialize instances of a frozen dataclass through its slot descriptors, as its `__init__` would."""
    for name, values in fields.items():
        set_field = getattr(instance_type, name).__set__
        deque(starmap(set_field, zip(instances, values, strict=True)), maxlen=0)  # noqa: RUF058  # `map` would allocate a tuple per call
