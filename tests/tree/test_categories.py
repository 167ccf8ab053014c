"""The matching of new values to the categories of a tree."""

import pickle
from dataclasses import replace

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foldml import expect, forest, store, tree
from foldml._trees.packing import pack_tree
from foldml._trees.unpacking import unpack_tree
from foldml.tree import Branch, CategorySplit, Leaf, Side
from tests.support import ROOT
from tests.tree.strategies import tables

SIMILAR_CATEGORIES = ["a", "A", " a", "b", "B ", "2", "2.0", "\u00e9"]
NEW_VALUES = [*SIMILAR_CATEGORIES, "a ", "B", "02", "E\u0301", "other", None]
STUMP = Branch(CategorySplit("c", frozenset({"red"}), frozenset({"blue", "2"}), 0.0), Leaf("p"), Leaf("q"))


def predict_both_ways(model, rows):
    predictions = list(expect(tree.predict(model, rows)))
    assert [expect(tree.predict_one(model, row)) for row in rows] == predictions
    return predictions


def save_and_load(model, path):
    return expect(store.load(expect(store.save(model, path)), store.tree(str)))


@given(tables(st.sampled_from(SIMILAR_CATEGORIES), max_columns=2), st.integers(1, 3))
def test_copies_of_a_tree_match_the_same_categories(tmp_path_factory, data, max_depth):
    model = expect(tree.fit(*data, tree.Settings(max_depth=max_depth)))
    rows = [{"c0": first, "c1": second} for first in NEW_VALUES for second in NEW_VALUES[::3]]
    expected = predict_both_ways(model, rows)
    loaded = save_and_load(model, tmp_path_factory.getbasetemp() / "categories.foldml")
    for copied in (pickle.loads(pickle.dumps(model)), tree.simplify(model), replace(model), loaded):
        assert list(expect(tree.predict(copied, rows))) == expected


@given(tables(st.sampled_from(SIMILAR_CATEGORIES), max_columns=2))
def test_loose_matching_changes_the_path_of_no_training_row(data):
    x, t = data
    codes = {name: [f"code{SIMILAR_CATEGORIES.index(cell)}" for cell in cells] for name, cells in x.items()}
    for model in expect(forest.fit(x, t, forest.Settings(n_trees=2))).trees:  # out-of-bag rows included
        assert tree.predict(model, x) == tree.predict(rename_categories(model), codes)


def rename_categories(node):
    if isinstance(node, Leaf):
        return node
    left, right = (
        frozenset(f"code{SIMILAR_CATEGORIES.index(name)}" for name in names)
        for names in (node.split.left, node.split.right)
    )
    split = CategorySplit(node.split.feature, left, right, 0.0)
    return Branch(split, rename_categories(node.left), rename_categories(node.right), node.larger)


def test_hand_built_tree_matches_loosely():
    assert predict_both_ways(STUMP, [{"c": value} for value in (" BLUE", "2.0", "green")]) == ["q", "q", "p"]
    assert predict_both_ways(STUMP, [{"c": 2}, {"c": 3.0}]) == ["q", "p"]


def test_simplify_keeps_the_categories_of_removed_splits():
    redundant = Branch(CategorySplit("c", frozenset({"BLUE"}), frozenset({"red"}), 0.0), Leaf("p"), Leaf("p"))
    model = replace(STUMP, left=redundant)
    assert tree.simplify(model) == STUMP
    assert (
        predict_both_ways(tree.simplify(model), [{"c": "BLUE"}]) == predict_both_ways(model, [{"c": "BLUE"}]) == ["p"]
    )


def test_exact_tree_stays_exact(tmp_path):
    exact = unpack_tree(replace(expect(pack_tree(STUMP)), exact_categories=True))
    copies = (pickle.loads(pickle.dumps(exact)), tree.simplify(exact), replace(exact, larger=Side.LEFT))
    for model in (exact, *copies, save_and_load(copies[0], tmp_path / "m.foldml")):
        assert model == STUMP
        assert hash(model) == hash(STUMP)
        assert predict_both_ways(model, [{"c": "blue"}, {"c": "BLUE"}]) == ["q", "p"]


def test_format_1_tree_and_forest_match_exactly(tmp_path):
    directory = ROOT / "tests/store/saved/v1"
    rows = [{"幅": 9.0, "age": 1.0, "色": color} for color in ("<b>", "<B>", "unseen")]
    model = expect(store.load(directory / "tree_by_hand.foldml", store.tree(int)))
    saved_again = expect(store.load(expect(store.save(model, tmp_path / "m.foldml")), store.tree(int)))
    for copied in (model, saved_again, pickle.loads(pickle.dumps(model))):
        assert predict_both_ways(copied, rows) == [0, -1, -1]
    assert predict_both_ways(replace(model, split=replace(model.split, domain=None)), rows) == [0, 0, -1]

    forest_model = expect(store.load(directory / "forest.foldml", store.forest(object)))
    packed_trees = [expect(pack_tree(root)) for root in pickle.loads(pickle.dumps(forest_model)).trees]
    assert {packed.exact_categories for packed in packed_trees if packed.has_categories} == {True}


@pytest.mark.parametrize("classifier", [tree.classifier(), forest.classifier(forest.Settings(n_trees=5))])
@pytest.mark.parametrize("dtype", ["string", "float64", "category", "datetime64[ns]"])
@pytest.mark.parametrize("cell", ["late", 7.0, True, pd.Timestamp("2024-01-01"), None])
def test_column_without_training_values_accepts_any_type(classifier, dtype, cell):
    x = pd.DataFrame({"note": pd.Series([None] * 20, dtype=dtype), "size": [1.0, 2.0] * 10})
    fitted, row = expect(classifier(x, ["a", "b"] * 10)), {"note": cell, "size": 2.0}
    assert list(expect(fitted([row]))) == [expect(fitted.one(row))] == ["b"]
