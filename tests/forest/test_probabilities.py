"""Leaf distributions, the predicted class and the tie rule."""

import pickle
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import log_loss

from foldml import expect, files, forest, holdout, metrics, selection, store, table, tree
from foldml._model.inspection import is_argmax_predictor
from foldml.forest import PerSplit, PerTree, Settings
from foldml.forest._leaves import NO_IMPURE_LEAVES, ImpureLeaves
from tests.forest import oracle
from tests.forest.oracle import CELLS, FEATURES, find_first_mode, make_noisy_data
from tests.support import assert_fails, shared
from tests.tree import strategies

EARLY_EXIT_ROW_COUNT = 1 << 14


@given(
    CELLS.flatmap(lambda cells: strategies.tables(cells, weights=st.integers(1, 3) | st.just(0) | st.just(0.7))),
    st.builds(
        Settings,
        n_trees=st.integers(1, 7),
        features=FEATURES,
        max_depth=strategies.DEPTHS,
        min_leaf=st.integers(1, 3),
        balanced=st.booleans(),
    ),
    st.booleans(),
)
def test_predictions_and_probabilities_match_the_oracle(data, forest_settings, is_weighted):
    x, t, weights = data
    model = expect(forest.fit(x, t, forest_settings, weights=weights if is_weighted else None))
    records = [*oracle.to_records(x), dict.fromkeys(x)]
    roots = oracle.build_distribution_trees(model, records, t)
    labels, means = zip(*(oracle.classify_record(model, roots, record) for record in records), strict=True)
    assert tuple(expect(forest.predict(model, records))) == labels
    assert tuple(expect(forest.predict_one(model, record)) for record in records) == labels
    for actual, expected in zip(expect(forest.probabilities(model, records)), means, strict=True):
        assert dict(actual) == pytest.approx(expected, abs=1e-15)


def build_forest_of_leaves(leaf_counts):
    """Return a forest in which tree i is one leaf with `leaf_counts[i][c]` rows of class c."""
    counts = np.array(leaf_counts, np.int32)
    tree_count, class_count = counts.shape
    model = expect(forest.fit([[0]] * class_count, range(class_count), Settings(n_trees=tree_count)))
    indices = np.flatnonzero(np.count_nonzero(counts, axis=1) > 1).astype(np.int32)
    leaves, classes = counts[indices].nonzero()
    impure_leaves = ImpureLeaves(
        indices, np.bincount(leaves).astype(np.int32), classes.astype(np.int32), counts[indices][leaves, classes]
    )
    packed = replace(model.packed, node_values=counts.argmax(axis=1).astype(float))
    return replace(model, packed=packed, impure_leaves=impure_leaves)


def predict_by_every_path(model):
    """Return the classes from single-row prediction, from a small batch, and from a batch that can exit early."""
    batches = (expect(forest.predict(model, np.zeros((row_count, 1)))) for row_count in (2, EARLY_EXIT_ROW_COUNT))
    return {expect(forest.predict_one(model, [0])), *(label for batch in batches for label in set(batch))}


@settings(max_examples=200)
@given(st.data(), st.lists(st.tuples(*[st.integers(0, 6)] * 4).filter(any), min_size=1, max_size=6), st.booleans())
def test_exact_ties_follow_the_rule_in_any_tree_order(data, leaf_counts, is_symmetric):
    if is_symmetric:  # classes 1 and 2 then tie exactly, although their float sums are in different orders
        leaf_counts = data.draw(st.permutations(leaf_counts + [(a, c, b, d) for a, b, c, d in leaf_counts]))
    sums = [sum(Fraction(counts[label], sum(counts)) for counts in leaf_counts) for label in range(4)]
    tied = [label for label in range(4) if sums[label] == max(sums)]
    votes = [counts.index(max(counts)) for counts in leaf_counts]
    model = build_forest_of_leaves(leaf_counts)
    assert predict_by_every_path(model) == {next(label for label in votes + tied if label in tied)}
    values = expect(forest.probabilities(model, [[0]])).values[0]
    assert np.flatnonzero(values == values.max()).tolist() == tied


@pytest.mark.parametrize(
    ("leaf_counts", "expected"),
    [
        pytest.param([(2, 3), (2, 3), (5, 0)], 0, id="the mean outweighs the vote"),
        pytest.param([(1, 2), (1, 2), (1, 2), (1, 0)], 1, id="thirds tie with an integer"),
        pytest.param([(0, 3, 3, 4), (4, 3, 3, 0)], 1, id="no tree predicts a tied class"),
        pytest.param([(10**6, 10**6 + 1), (10**6, 10**6 - 1)], 0, id="a difference of 2.5e-13 is no tie"),
    ],
)
def test_tie_rule_examples(leaf_counts, expected):
    assert predict_by_every_path(build_forest_of_leaves(leaf_counts)) == {expected}


def test_per_tree_forest_votes_but_thresholds_use_its_probabilities():
    voting = replace(
        build_forest_of_leaves([(2, 3), (2, 3), (5, 0)]), settings=Settings(n_trees=3, features=PerTree(1))
    )
    fitted = replace(expect(forest.classifier()([[0]], [0])), model=voting)
    assert predict_by_every_path(voting) == {1}
    assert expect(fitted.probabilities([[0]]))[0][0] == pytest.approx(0.6)
    assert not is_argmax_predictor(fitted) and is_argmax_predictor(expect(forest.classifier()([[0]], [0])))
    assert expect(expect(selection.with_threshold(fitted, 0, 0.5)).one([0])) == 0


@pytest.mark.parametrize("features", [PerSplit(), PerTree(3)])
@pytest.mark.parametrize("tree_count", [3, 6, 40])
def test_one_hot_leaves_give_the_vote_and_its_exact_fractions(features, tree_count):
    x, targets = make_noisy_data(6_000)
    fitted = expect(
        forest.fit(
            x[:300], np.digitize(targets[:300], [-1, 0, 1]), Settings(n_trees=tree_count, features=features, min_leaf=4)
        )
    )
    model = replace(fitted, impure_leaves=NO_IMPURE_LEAVES)
    votes = np.array([list(expect(tree.predict(root, x))) for root in model.trees])
    assert list(expect(forest.predict(model, x))) == list(map(find_first_mode, votes.T.tolist()))
    fractions = (votes[:, :, None] == np.arange(4)).sum(axis=0) / tree_count
    assert np.array_equal(expect(forest.probabilities(model, x)).values, fractions)


@pytest.mark.parametrize("tree_count", [4, 40])
def test_threads_and_batch_size_change_no_result(tree_count):
    x, targets = make_noisy_data(12_000)
    t = np.digitize(targets[:500], [-1, 0, 1])
    one, three = (expect(forest.fit(x[:500], t, Settings(n_trees=tree_count, min_leaf=2, threads=n))) for n in (1, 3))
    values, labels = expect(forest.probabilities(one, x)).values, list(expect(forest.predict(one, x)))
    assert np.array_equal(expect(forest.probabilities(three, x)).values, values)
    assert np.array_equal(expect(forest.probabilities(one, x[7:9])).values, values[7:9])
    assert list(expect(forest.predict(three, x))) == labels
    assert [label for rows in np.split(x, 60) for label in expect(forest.predict(one, rows))] == labels
    assert np.array_equal(values[np.arange(len(x)), labels], values.max(axis=1))


@pytest.mark.parametrize("features", [PerSplit(), PerTree(1)])
@pytest.mark.parametrize(
    ("balanced", "weights", "expected"),
    [(False, None, 0.3), (True, None, 0.5), (False, [0.3] * 700 + [2.1] * 300, 0.75)],
)
def test_constant_column_gives_the_weighted_class_frequency(features, balanced, weights, expected):
    t = ["no"] * 700 + ["yes"] * 300
    model = expect(forest.fit([[1]] * 1000, t, Settings(features=features, balanced=balanced), weights=weights))
    assert expect(forest.probabilities(model, [[1]]))[0]["yes"] == pytest.approx(expected, abs=0.01)


def test_pure_leaves_store_no_counts():
    x, targets = make_noisy_data(300)
    assert expect(forest.fit(x, targets > 0, Settings(n_trees=5))).impure_leaves == NO_IMPURE_LEAVES


def test_size_is_bounded_by_the_samples_for_ten_thousand_classes():
    t = np.arange(20_000) // 2
    model = expect(forest.fit(t[:, None] // 2_500, t, Settings(n_trees=3)))
    assert len(pickle.dumps(model.impure_leaves)) < 8 * 3 * 10_000
    values = expect(forest.probabilities(model, [[0], [3]])).values
    assert values[0, :2_500].sum() == pytest.approx(1) == values[1, 7_500:].sum()
    assert values[0, expect(forest.predict_one(model, [0]))] == values[0].max()


@pytest.mark.parametrize("features", [PerSplit(), PerTree(3)])
def test_saving_and_pickling_keep_the_distributions(tmp_path, features):
    x, targets = make_noisy_data(400)
    model = expect(forest.fit(x, np.digitize(targets, [-1, 1]), Settings(n_trees=9, features=features, min_leaf=5)))
    loaded = expect(store.load(expect(store.save(model, tmp_path / "model")), store.forest(int)))
    for copy in loaded, pickle.loads(pickle.dumps(model)):
        assert copy == model != replace(model, impure_leaves=NO_IMPURE_LEAVES)
        assert forest.probabilities(copy, x) == forest.probabilities(model, x)


def test_log_loss_on_adult_is_as_low_as_that_of_scikit_learn():
    x, t = expect(table.labels(expect(files.read_csv(shared("data/bench/adult.csv.gz"))), "income"))
    split = expect(holdout.train_test(x, t))
    model = expect(forest.fit(split.x_train, split.t_train, Settings(min_leaf=25)))
    reference = RandomForestClassifier(min_samples_leaf=25, random_state=0)
    reference.fit(split.x_train.values, split.t_train.to_numpy())
    reference_loss = log_loss(split.t_test.to_numpy(), reference.predict_proba(split.x_test.values))
    assert expect(metrics.log_loss(split.t_test, expect(forest.probabilities(model, split.x_test)))) < reference_loss


@given(st.lists(st.lists(strategies.CLASSES, min_size=3, max_size=3), min_size=1, max_size=6))
def test_a_tied_vote_goes_to_the_label_voted_first(votes):
    assert list(expect(forest.majority_vote(votes))) == [find_first_mode(row) for row in zip(*votes, strict=True)]


def test_majority_vote_names_the_invalid_votes():
    assert_fails(forest.majority_vote([]), "votes is []", "non-empty")
    assert_fails(forest.majority_vote([["a"], ["a", "b"]]), "lengths 1, 2")
    assert_fails(forest.majority_vote([["a", "b"], ["a", None]]), "votes[1], row 1: missing value")
    assert_fails(forest.majority_vote([[0.5], [1.0]]), "votes contains the continuous value 0.5")
