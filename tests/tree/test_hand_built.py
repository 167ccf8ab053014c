"""Trees that a fit would never return: shared subtrees, invalid values and fields of the wrong type."""

import copy
import math
import pickle
import re
from dataclasses import replace
from fractions import Fraction
from functools import reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from returns.result import Failure, Success

from foldml import FoldmlError, expect, store, tree
from foldml.tree import Branch, CategorySplit, Leaf, Side, Split
from tests.support import assert_fails

ROWS = [{"x": 0.1, "c": "a"}, {"x": 2.0, "c": " B"}, {"x": None, "c": "z"}, {"x": -1, "c": None}]
LABELS = ["p", "q", "p", "q"]
VALID_SPLITS = st.builds(
    Split,
    st.just("x"),
    st.sampled_from([0.1, -1, 2.0, Fraction(1, 10), np.float32(0.1), np.int64(2)]),
    st.just(0.0),
    st.none() | st.sampled_from(Side),
) | st.sampled_from([CategorySplit("c", frozenset("a"), frozenset(right), 0.0) for right in ("b", "bz", "")])
NUMERIC_SPLIT, CATEGORY_SPLIT = Split("x", 0.5, 0.0), CategorySplit("c", frozenset("a"), frozenset("b"), 0.0)
WRONG_TYPES = [[1], {"k": 1}, b"x", 1j, np.array([1.0, 2.0]), object]
INVALID_VALUES = {
    "feature": [None, 3, *WRONG_TYPES],
    "threshold": [
        math.nan,
        math.inf,
        np.float32("nan"),
        10**400,
        True,
        "1",
        None,
        np.timedelta64(1, "D"),
        *WRONG_TYPES,
    ],
    "impurity": ["0", None, 10**400, *WRONG_TYPES],
    "gaps": ["left", 0, *WRONG_TYPES],
    "dates": ["iso", *WRONG_TYPES],
    "left": [frozenset(), frozenset("ab"), frozenset([1, "a"]), {"a"}, "a", None, *WRONG_TYPES],
    "right": [frozenset("a"), frozenset([None]), {"b"}, *WRONG_TYPES],
    "domain": [("a", "b"), *WRONG_TYPES],
}
INVALID_SPLITS = [None, "x <= 1", ("x", 1.0), np.zeros(2)] + [
    replace(split, **{name: value})
    for split in (NUMERIC_SPLIT, CATEGORY_SPLIT)
    for name, values in INVALID_VALUES.items()
    if hasattr(split, name)
    for value in values
]
INVALID_NODES = st.sampled_from(
    [Branch(split, Leaf("p"), Leaf("q")) for split in INVALID_SPLITS]
    + [Branch(NUMERIC_SPLIT, Leaf("p"), Leaf("q"), side) for side in ("left", None, np.zeros(2))]
    + [Leaf(label) for label in (math.nan, np.float32("nan"), [1], np.zeros(2))]
    + [Branch(replace(CATEGORY_SPLIT, feature="x"), Branch(NUMERIC_SPLIT, Leaf("p"), Leaf("q")), Leaf("q"))]
)


@st.composite
def graphs(draw, first_nodes=st.just(Leaf("p"))):
    """Generate a tree that contains one of `first_nodes`, and in which any node may occur in several positions."""
    nodes = [Leaf("q"), draw(first_nodes)]
    for _ in range(draw(st.integers(0, 5))):
        children = draw(st.permutations([nodes[-1], draw(st.sampled_from(nodes))]))
        nodes.append(Branch(draw(VALID_SPLITS), *children, draw(st.sampled_from(Side))))
    return nodes[-1]


def copy_subtrees(node):
    if isinstance(node, Leaf):
        return Leaf(node.label)
    return Branch(node.split, copy_subtrees(node.left), copy_subtrees(node.right), node.larger)


def share_subtrees(depth, label="p", get_feature=lambda _: "x"):
    return reduce(lambda node, i: Branch(Split(get_feature(i), i, 0.0), node, node), range(depth), Leaf(label))


@given(graphs())
def test_shared_subtrees_behave_as_copies(model):
    copied = copy_subtrees(model)
    assert model == copied == pickle.loads(pickle.dumps(model))
    for function in (hash, repr, tree.depth, tree.leaf_count, tree.simplify, tree.render, tree.rules, tree.to_dot):
        assert function(model) == function(copied)
    predictions = list(expect(tree.predict(model, ROWS)))
    assert predictions == list(expect(tree.predict(copied, ROWS)))
    assert predictions == list(expect(tree.predict(tree.simplify(model), ROWS)))
    assert predictions == [expect(tree.predict_one(model, row)) for row in ROWS]


@given(graphs(INVALID_NODES))
def test_ill_formed_tree_fails_wherever_there_is_a_result(tmp_path_factory, model):
    failure = tree.predict(model, ROWS)
    assert_fails(failure, "expected")
    assert [tree.predict_one(model, row) for row in ROWS] == [failure] * len(ROWS)
    assert tree.importances(model, ROWS, LABELS) == failure
    path = tmp_path_factory.getbasetemp() / "ill_formed.foldml"
    assert_fails(store.save(model, path), failure.failure())
    assert not path.exists()


@given(graphs(INVALID_NODES))
def test_ill_formed_tree_can_be_inspected(model):
    leaf_count = tree.leaf_count(model)
    assert tree.depth(model) < leaf_count == repr(model).count("Leaf(") == tree.to_dot(model).count("shape=box")
    assert len(tree.render(model).splitlines()) == 3 * leaf_count - 2
    assert tree.leaf_count(tree.simplify(model)) <= leaf_count
    wrapped, copied = (Branch(NUMERIC_SPLIT, child, Leaf("p")) for child in (model, copy.copy(model)))
    unpickled = pickle.loads(pickle.dumps(wrapped))
    assert sorted(repr(unpickled)) == sorted(repr(wrapped))  # pickling may reorder the items of a frozenset
    if wrapped == copied:
        assert hash(wrapped) == hash(copied)
    assert wrapped != replace(unpickled, right=Leaf("q"))


@pytest.mark.parametrize("split", [None, replace(NUMERIC_SPLIT, threshold="1"), replace(CATEGORY_SPLIT, left=None)])
def test_rules_raise_type_error_for_a_split_that_mypy_rejects(split):
    with pytest.raises(TypeError, match="ill-formed"):
        tree.rules(Branch(split, Leaf("p"), Leaf("q")))


def test_rules_show_an_invalid_threshold_and_conflicting_splits():
    model = Branch(Split("c", math.nan, 0.0), Branch(CATEGORY_SPLIT, Leaf("p"), Leaf("q")), Leaf("r"))
    assert list(map(str, tree.rules(model))) == [
        "if c <= nan and c in {a} then p",
        "if c <= nan and c in {b} then q",
        "if c > nan then r",
    ]


@pytest.mark.parametrize("child", [None, "p", 0, (NUMERIC_SPLIT, Side.LEFT), [Leaf("p")], Success(Leaf("p"))])
def test_child_that_is_not_a_node(child):
    model = Branch(NUMERIC_SPLIT, Leaf("p"), child)
    assert_fails(tree.predict_one(model, {"x": 0}), "Leaf and Branch")
    assert f"right={child!r}" in repr(model)
    unpickled = pickle.loads(pickle.dumps(model))
    assert unpickled == model
    assert hash(unpickled) == hash(model)
    for function in (tree.depth, tree.leaf_count, tree.simplify, tree.render, tree.rules, tree.to_dot):
        with pytest.raises(TypeError, match="Leaf or a Branch"):
            function(model)


def test_exponentially_many_paths_fail_wherever_there_is_a_result(tmp_path):
    model = share_subtrees(60)
    for result in (
        tree.predict(model, ROWS),
        tree.predict_one(model, ROWS[0]),
        tree.importances(model, ROWS, LABELS),
        store.save(model, tmp_path / "tree.foldml"),
    ):
        assert_fails(result, "shared subtrees", "100,000")


def test_exponentially_many_paths_can_be_inspected():
    model = share_subtrees(60)
    assert (tree.depth(model), tree.leaf_count(model), tree.simplify(model)) == (60, 2**60, Leaf("p"))
    unpickled = pickle.loads(pickle.dumps(model))
    assert unpickled.left is unpickled.right
    assert model == unpickled == copy.deepcopy(model) != share_subtrees(60, "q")
    assert hash(model) == hash(unpickled)
    assert repr(model).count("Branch(") == 60
    assert tree.to_dot(model).count("->") == 120
    assert tree.render(model).splitlines()[-2:] == ["x > 59.0000", "  (the subtree at line 2)"]
    assert [str(rule) for rule in tree.rules(model)[-2:]] == [
        "if 58.0000 < x <= 59.0000 then p",
        "if x > 59.0000 then p",
    ]


def test_rules_raise_if_exponentially_many_leaves_are_reachable():
    with pytest.raises(FoldmlError, match="shared subtrees"):
        tree.rules(share_subtrees(18, get_feature="x{}".format))


def test_repeated_categories_count_toward_the_size_limit():
    split = CategorySplit("c", frozenset(map(str, range(1_000))), frozenset("a"), 0.0)
    model = reduce(lambda node, _: Branch(split, node, node), range(10), Leaf("p"))
    assert_fails(tree.predict(model, ROWS), "shared subtrees")


@pytest.mark.parametrize("name", ["幅" * 20_000, '&"\\' * 9_000, "long name " * 4_000, "x" * 1_000, "x" * 1_001])
def test_dot_strings_stay_below_the_graphviz_limit(name):
    statement = tree.to_dot(Leaf(name)).splitlines()[1]
    strings = re.findall(r'"((?:[^"\\]|\\.)*)"', statement)
    assert statement == "  0 [label=" + " + ".join(f'"{string}"' for string in strings) + ", shape=box];"
    assert max(len(string.encode()) for string in strings) < 16_000
    unescaped = re.sub(r"\\(.)", lambda match: "" if match[1] == "n" else match[1], "".join(strings))
    assert unescaped.replace("&amp;", "&") == name


@pytest.mark.parametrize(
    "changes",
    [{"values": np.ones(1)}, {"flat_indices": np.array([5, -7])}, {"classes": ()}, {"flat_indices": [2, 5]}],
)
def test_changed_probabilities_fail(changes):
    fitted = expect(tree.classifier()([[1], [2]], ["a", "b"]))
    changed = replace(fitted, predict_probabilities=replace(fitted.predict_probabilities, **changes))
    assert isinstance(changed.probabilities([[1]]), Failure)
