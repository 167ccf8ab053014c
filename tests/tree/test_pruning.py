"""Pruning, simplification and decision rules."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from foldml import expect, tree
from foldml.tree import Among, Branch, Leaf, Settings, Split
from tests.tree import oracle, strategies

TABLES = st.sampled_from([strategies.WITH_MISSING, strategies.CATEGORIES]).flatmap(strategies.tables)


def find_min_cost(model, rows, alpha, row_count):
    """Return (cost, leaf count) of the optimal pruning, by trying both choices at every branch."""
    as_leaf = (len(rows) * oracle.compute_gini(rows) / row_count + alpha, 1)
    if isinstance(model, Leaf):
        return as_leaf
    children = zip((model.left, model.right), oracle.partition_rows(model, rows), strict=True)
    left, right = (find_min_cost(child, child_rows, alpha, row_count) for child, child_rows in children)
    return min(as_leaf, (left[0] + right[0], left[1] + right[1]))


@given(TABLES)
def test_each_pruning_step_minimizes_the_cost_complexity(table):
    x, t = table
    unpruned, path = expect(tree.fit(x, t)), expect(tree.pruning_path(x, t))
    assert path[0].alpha == 0 and path[-1].leaves == 1
    for step in path:
        model = expect(tree.fit(x, t, Settings(pruning=step.alpha)))
        cost, leaf_count = find_min_cost(unpruned, oracle.make_examples(x, t), step.alpha + 1e-9, len(t))
        assert tree.leaf_count(model) == step.leaves == leaf_count
        assert step.impurity + step.alpha * leaf_count == pytest.approx(cost, abs=1e-7)
        assert expect(tree.predict(model, x)) == [
            oracle.predict(model, row.cells) for row in oracle.make_examples(x, t)
        ]


@given(TABLES, strategies.DEPTHS)
def test_simplify_merges_equal_siblings_and_preserves_predictions(table, depth):
    model = expect(tree.fit(*table, Settings(max_depth=depth)))
    simplified = tree.simplify(model)
    assert tree.predict(simplified, table[0]) == tree.predict(model, table[0])
    assert not tree.fold(
        simplified, lambda _: False, lambda branch, left, right: left or right or branch.left == branch.right
    )


def satisfies_condition(condition, value):
    if value is None:
        return condition.gaps
    return value in condition.categories if isinstance(condition, Among) else condition.above < value <= condition.up_to


@given(TABLES)
def test_each_training_row_matches_exactly_the_rule_of_its_prediction(table):
    model = expect(tree.fit(*table))
    for row in oracle.make_examples(*table):
        matching_rules = [
            rule
            for rule in tree.rules(model)
            if all(satisfies_condition(condition, row.cells[condition.feature]) for condition in rule.conditions)
        ]
        assert [rule.label for rule in matching_rules] == [oracle.predict(model, row.cells)]


def test_rule_merges_the_conditions_of_one_column():
    model = Branch(Split("x", 1.0, 0.0), Leaf("a"), Branch(Split("x", 2.0, 0.0), Leaf("b"), Leaf("c")))
    assert str(tree.rules(model)[1]) == "if 1.0000 < x <= 2.0000 then b"
    narrow_model = Branch(Split("x", 1.00001, 0.0), Leaf("a"), Branch(Split("x", 1.00002, 0.0), Leaf("b"), Leaf("c")))
    assert str(tree.rules(narrow_model)[1]) == "if 1.00001 < x <= 1.00002 then b"
    assert [str(rule) for rule in tree.rules(Leaf("a"))] == ["always a"]
