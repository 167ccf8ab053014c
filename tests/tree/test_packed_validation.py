"""Packed trees that were changed through `dataclasses.replace` never reach a kernel."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from returns.result import Failure, Success

from foldml import FoldmlError, expect, table, tree
from foldml._trees.packing import pack_tree
from foldml._trees.traversal import find_leaves, view_row
from foldml._trees.unpacking import unpack_trees
from foldml._trees.validation import validate_packed_trees
from tests.support import assert_fails

X = {"x": [1, 2, 3, 4, 5, 6, 7, 8], "c": list("abcabcab")}
ARRAY_NAMES = ["tree_offsets", "split_columns", "node_values", "flags", "split_category_counts", "split_categories"]


@pytest.fixture(scope="module")
def packed():
    return expect(pack_tree(expect(tree.fit(X, list("pqqprrpr")))))


def test_fitted_trees_pass_the_validation_that_they_skip(packed):
    assert len(packed.split_categories) > 0
    assert validate_packed_trees(replace(packed), 3) == Success(None)
    assert validate_packed_trees(pickle.loads(pickle.dumps(packed)), 3) == Success(None)
    assert_fails(validate_packed_trees(packed, 2), "node_values", "bounds")
    assert_fails(validate_packed_trees(replace(packed, node_values=packed.node_values / 2), 3), "node_values")
    assert_fails(validate_packed_trees(None), "model.packed is None")


@pytest.mark.parametrize("name", [*ARRAY_NAMES, "impurities"])
@pytest.mark.parametrize(
    "change",
    [np.ndarray.tolist, lambda a: a[:-1], lambda a: a[None], lambda a: a.astype(np.float32), np.ma.masked_array],
)
def test_array_of_another_type_or_shape_fails(packed, name, change):
    changed = replace(packed, **{name: change(getattr(packed, name))})
    assert_fails(find_leaves(changed, X), "model.packed.")
    assert view_row(changed, {"x": 1, "c": "a"}) is None
    with pytest.raises(FoldmlError, match=r"model\.packed\."):
        unpack_trees(changed)
    with pytest.raises(FoldmlError, match="validated"):
        _ = changed.traversal_table


@pytest.mark.parametrize(
    "changes",
    [
        {"columns": ("x", "x")},
        {"columns": ("x",), "categories": (None,)},
        {"categories": (None, None)},
        {"categories": (None, ("a",))},
        {"categories": (None, ())},
        {"categories": (None, ("a", "b", 3))},
        {"categories": None},
        {"date_encodings": frozendict(x="iso")},
        {"exact_categories": None},
    ],
)
def test_columns_that_do_not_fit_the_nodes_fail(packed, changes):
    assert_fails(validate_packed_trees(replace(packed, **changes), 3), "model.packed.")


@given(st.sampled_from(ARRAY_NAMES), st.integers(0, 100), st.integers(-3, 12) | st.sampled_from([2**31 - 1, -(2**31)]))
def test_changed_number_fails_or_traverses_as_the_unpacked_tree(packed, name, index, value):
    array = getattr(packed, name).copy()
    array[index % len(array)] = np.array(value).astype(array.dtype)
    changed = replace(packed, **{name: array})
    if isinstance(validation := validate_packed_trees(changed, 3), Failure):
        assert_fails(validation, "model.packed.")
        return
    labels = [changed.labels[int(code)] for code in changed.node_values[expect(find_leaves(changed, X))]]
    (root,) = unpack_trees(changed)
    assert labels == [traverse_nodes(root, row) for row in expect(table.of(X)).rows()]


def traverse_nodes(node, row):
    while isinstance(node, tree.Branch):
        split, value = node.split, row[node.split.feature]
        if isinstance(split, tree.Split):
            goes_left = value <= split.threshold
        else:
            goes_left = value in split.left or (value not in split.right and node.larger is tree.Side.LEFT)
        node = node.left if goes_left else node.right
    return node.label


def test_writing_to_an_array_after_the_validation_has_no_effect(packed):
    offsets = packed.tree_offsets.copy()
    changed = replace(packed, tree_offsets=offsets)
    assert validate_packed_trees(changed, 3) == Success(None)
    offsets[0] = 2**40
    assert expect(find_leaves(changed, X)).tolist() == expect(find_leaves(packed, X)).tolist()
