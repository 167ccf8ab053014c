"""The out-of-bag score, and the cases in which it would omit a part of the data."""

from enum import Enum

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foldml import expect, forest, holdout, metrics, table, tree
from foldml.forest import PerSplit, PerTree, Settings
from tests.forest import oracle
from tests.forest.oracle import CELLS, FEATURES, make_noisy_data
from tests.support import assert_fails
from tests.tree import strategies

RARE_X, RARE_T = {"x": np.arange(1000.0)}, ["a"] * 996 + ["b"] * 2 + ["c"] * 2


@given(CELLS.flatmap(strategies.tables), FEATURES, st.integers(1, 12), st.integers(1, 3))
def test_score_matches_the_oracle_or_names_the_omitted_class(data, features, tree_count, min_leaf):
    x, t = data
    model = expect(forest.fit(x, t, Settings(n_trees=tree_count, features=features, min_leaf=min_leaf)))
    records = oracle.to_records(x)
    roots_and_samples = list(zip(oracle.build_distribution_trees(model, records, t), model.samples, strict=True))
    predictions = {
        row: oracle.classify_record(model, roots, record)[0]
        for row, record in enumerate(records)
        if (roots := [root for root, sample in roots_and_samples if row not in sample.rows])
    }
    score = forest.out_of_bag_score(model, x, t)
    if not predictions:
        assert_fails(score, "no row is out of bag")
    elif omitted := set(t) - {t[row] for row in predictions}:
        assert_fails(score, "never out of bag", "increase n_trees", *map(repr, omitted))
    else:
        assert expect(score) == pytest.approx(np.mean([label == t[row] for row, label in predictions.items()]))


@pytest.mark.parametrize("features", [PerSplit(), PerTree(3)])
@pytest.mark.parametrize("is_regression", [False, True])
def test_weighted_score_uses_only_the_trees_that_never_drew_the_row(features, is_regression):
    x, t = make_noisy_data(60)
    fit, t = (forest.fit_regression, t) if is_regression else (forest.fit, t > 0)
    weights = np.arange(60) % 3
    model = expect(fit(x, t, Settings(n_trees=5, features=features), weights=weights))
    trees_and_samples = list(zip(model.trees, model.samples, strict=True))
    votes = {
        row: [expect(tree.predict_one(root, x[row])) for root, sample in trees_and_samples if row not in sample.rows]
        for row in range(60)
    }
    rows = [row for row in votes if votes[row] and weights[row]]
    metric, combine = (metrics.r2, np.mean) if is_regression else (metrics.accuracy, oracle.find_first_mode)
    expected = expect(metric(expect(table.weighted(t[rows], weights[rows])), [combine(votes[row]) for row in rows]))
    assert expect(forest.out_of_bag_score(model, x, t, weights=weights)) == pytest.approx(expected)
    assert_fails(forest.out_of_bag_score(model, x[::-1], t[::-1]), "not the rows")


@pytest.mark.parametrize("features", [PerSplit(), PerTree(1)])
def test_balancing_that_always_draws_rare_classes_is_a_failure(features):
    model = expect(forest.fit(RARE_X, RARE_T, Settings(features=features, balanced=True)))
    assert_fails(forest.out_of_bag_score(model, RARE_X, RARE_T), "'b', 'c'", "cross_validate", "without balanced")


def test_weights_that_always_draw_a_class_are_a_failure():
    weights = [1] * 998 + [30] * 2
    model = expect(forest.fit(RARE_X, RARE_T, weights=weights))
    assert_fails(forest.out_of_bag_score(model, RARE_X, RARE_T, weights=weights), "Class 'c' is", "without weights")


def test_class_without_weight_is_not_required():
    weights = [1] * 996 + [0] * 4
    model = expect(forest.fit(RARE_X, RARE_T, Settings(balanced=True)))
    assert expect(forest.out_of_bag_score(model, RARE_X, RARE_T, weights=weights)) > 0.99


@pytest.mark.parametrize("is_regression", [False, True])
def test_omitting_the_heaviest_rows_is_a_failure(is_regression):
    x, t = make_noisy_data(1000)
    fit, t = (forest.fit_regression, t) if is_regression else (forest.fit, t > 0)
    weights = [100] * 10 + [1] * 990
    model = expect(fit(x, t, Settings(n_trees=20), weights=weights))
    assert_fails(forest.out_of_bag_score(model, x, t, weights=weights), "10 rows with 50% of the total weight")


def test_balancing_that_leaves_few_rows_of_a_class_out_of_bag_is_a_failure():
    t = ["a"] * 920 + ["b"] * 80
    model = expect(forest.fit(RARE_X, t, Settings(balanced=True)))
    assert_fails(forest.out_of_bag_score(model, RARE_X, t), "of the total weight", "without balanced")


def test_few_trees_with_small_weights_give_a_score():
    x, weights = {"x": [0, 1] * 100}, np.arange(200) % 3 + 1
    model = expect(forest.fit(x, x["x"], Settings(n_trees=2), weights=weights))
    assert expect(forest.out_of_bag_score(model, x, x["x"], weights=weights)) == 1


def test_renamed_labels_are_not_the_training_rows():
    x = [[1], [2], [8], [9]]
    assert_fails(forest.out_of_bag_score(expect(forest.fit(x, [*"aabb"])), x, [*"ccdd"]), "not the rows")


def test_unorderable_classes_with_a_skipped_first_row():
    size = Enum("Size", "SMALL LARGE")
    x, t = [[9]] + [[1]] * 10 + [[9]] * 10, [size.LARGE] + [size.SMALL] * 10 + [size.LARGE] * 10
    assert expect(forest.out_of_bag_score(expect(forest.fit(x, t, weights=[0] + [1] * 20)), x, t)) == 1


@pytest.mark.parametrize("is_named", [False, True])
def test_score_on_a_table_with_a_group_column(is_named):
    values, targets = make_noisy_data(200)
    values[:, 0] = np.arange(200) // 10
    x = {f"x{index}": column for index, column in enumerate(values.T)} if is_named else values
    split = expect(holdout.train_test(x, targets > 0, by=holdout.ByGroup(groups="x0")))
    model = expect(forest.fit(split.x_train, split.t_train, Settings(n_trees=20)))
    features = expect(table.select(split.x_train, ["x1", "x2", "x3", "x4"]))
    assert model.columns == features.columns
    expected = expect(forest.out_of_bag_score(model, features, split.t_train))
    assert expect(forest.out_of_bag_score(model, split.x_train, split.t_train)) == expected
