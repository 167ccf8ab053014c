"""The tree, compared with the reference implementation."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foldml import expect, tree
from foldml.tree import Leaf, Settings
from tests.tree import oracle, strategies

CELLS = st.sampled_from([strategies.SMALL_INTEGERS, strategies.EXTREME_FLOATS, strategies.WITH_MISSING])
SETTINGS = st.builds(Settings, max_depth=strategies.DEPTHS, min_leaf=st.integers(1, 3))
WEIGHTS = st.sampled_from(
    [strategies.INTEGER_WEIGHTS, st.sampled_from([0.25, 0.375, 1.5]), st.integers(10**9, 10**9 + 2)]
)
TASKS = {
    "classification": (tree.fit, strategies.CLASSES, oracle.compute_gini),
    "regression": (tree.fit_regression, strategies.TARGETS, oracle.compute_variance),
}


@pytest.mark.parametrize("task", TASKS)
@given(st.data(), CELLS, st.none() | WEIGHTS, SETTINGS)
def test_tree_matches_the_oracle(task, data, cells, weights, settings):
    fit, targets, criterion = TASKS[task]
    x, t, *optional_weights = data.draw(strategies.tables(cells, targets, weights))
    rows = oracle.make_examples(x, t, *optional_weights)
    model = expect(fit(x, t, settings, weights=optional_weights[0] if optional_weights else None))
    oracle.assert_trees_match(model, oracle.grow_tree(rows, criterion, settings.max_depth, settings.min_leaf))
    importances = expect(tree.importances(model, x, t, weights=optional_weights[0] if optional_weights else None))
    if weights is None or max(optional_weights[0]) < 10:  # large weights make the ratios of tiny gains unstable
        assert importances == pytest.approx(oracle.compute_importances(model, rows, criterion), abs=1e-9)


def find_best_root_split(x, t, weights, min_leaf):
    """Return (column, threshold, whether missing values go right), from prefix sums that scale to large tables."""
    target_sums = (
        [[row_weight * (label == k) for k in range(max(t) + 1)] for label, row_weight in zip(t, weights, strict=True)]
        if type(t[0]) is int
        else [[row_weight * int(target)] for target, row_weight in zip(t, weights, strict=True)]
    )
    # Each row holds its target sums, its weight and its count, as Python integers.
    row_sums = np.array([[*sums, row_weight, 1] for sums, row_weight in zip(target_sums, weights, strict=True)], object)
    total, candidates = row_sums.sum(axis=0), []
    for column, values in enumerate(x.T):
        is_missing = np.isnan(values)
        order = np.argsort(values)[: (~is_missing).sum()]
        prefix_sums, missing_sums = row_sums[order].cumsum(axis=0), row_sums[is_missing].sum(axis=0)
        for index in np.flatnonzero(np.diff(values[order])):
            threshold = (values[order[index]] + values[order[index + 1]]) / 2
            for missing_right in range(1 + is_missing.any()):
                left = prefix_sums[index] if missing_right else prefix_sums[index] + missing_sums
                if min(left[-1], (total - left)[-1]) >= min_leaf:
                    purity = sum(Fraction(int(sums[:-2] @ sums[:-2]), sums[-2]) for sums in (left, total - left))
                    candidates.append((-purity, column, threshold, missing_right))
    return min(candidates)[1:] if candidates else None


def get_root_split(stump):
    if isinstance(stump, Leaf):
        return None
    return int(stump.split.feature[1:]), stump.split.threshold, stump.split.gaps is tree.Side.RIGHT


@pytest.mark.parametrize("seed", range(60))
def test_bin_refinement_finds_the_best_root_split(seed):
    random = np.random.default_rng(seed)
    row_count = int(random.choice([70, 150, 600, 2500]))
    x = random.normal(size=(row_count, 2)).round(random.choice([2, 3, 9]))
    x[random.random(x.shape) < random.choice([0, 0, 0.7])] = random.choice([np.nan, 0.0, -9.0])  # a sparse column
    signal = np.nan_to_num(x[:, 1]) * random.choice([0, 0.2, 2]) + random.normal(size=row_count)
    weights = random.integers(1, random.choice([2, 5, 10**9]), row_count).tolist()
    if seed % 3 == 0:
        fit, t = tree.fit_regression, (signal ** random.choice([1, 5])).round().tolist()
    else:
        fit, t = (
            tree.fit,
            np.digitize(signal, np.quantile(signal, np.sort(random.random(random.choice([1, 2, 9]))))).tolist(),
        )
    min_leaf = int(random.choice([1, 1, 20]))
    stump = expect(fit(x, t, Settings(max_depth=1, min_leaf=min_leaf), weights=weights))
    assert get_root_split(stump) == find_best_root_split(x, t, weights, min_leaf)


@pytest.mark.parametrize("seed", range(6))
def test_bin_refinement_with_missing_values_finds_the_best_split_at_every_node(seed):
    random = np.random.default_rng(seed)
    x = random.normal(size=(2_000, 1)) + random.normal(size=(2_000, 3)) / 9
    t = (x[:, 0] + random.normal(size=2_000) > 0).astype(int)
    x[:, 1:][random.random((2_000, 2)) < 0.2] = np.nan
    queue = [(expect(tree.fit(x, t, Settings(max_depth=3))), np.arange(2_000))]
    for node, rows in queue:
        if (split := get_root_split(node)) is not None:
            assert split == find_best_root_split(x[rows], t[rows].tolist(), [1] * len(rows), 1)
            goes_left = np.where(np.isnan(x[rows, split[0]]), not split[2], x[rows, split[0]] <= split[1])
            queue += (node.left, rows[goes_left]), (node.right, rows[~goes_left])


@pytest.mark.parametrize("period", [[0, 1], [0, 0, 1, 1, 1, 0], [0, 1, 2, 2, 1, 0]])
def test_first_tied_split_wins_in_a_large_table(period):
    x = np.stack([np.arange(12_000.0) // 2, -np.arange(12_000.0) // 2], axis=1)
    t = period * (12_000 // len(period))
    assert get_root_split(expect(tree.fit(x, t, Settings(max_depth=1)))) == find_best_root_split(x, t, [1] * len(t), 1)


def test_gain_difference_below_float_precision_decides_the_split():
    weight = 10**14
    x, t = {"x": [0, 1, 2]}, ["a", "b", "a"]
    for weights, threshold in (
        ([weight, weight, weight + 1], 1.5),
        ([weight + 1, weight, weight], 0.5),
        ([weight] * 3, 0.5),
    ):
        assert expect(tree.fit(x, t, weights=weights)).split.threshold == threshold


@pytest.mark.parametrize("task", TASKS)
@given(st.data(), st.none() | st.just(strategies.INTEGER_WEIGHTS))
def test_category_split_is_the_best_of_all_subsets(task, data, weights):
    fit, targets, criterion = TASKS[task]
    x, t, *optional_weights = data.draw(
        strategies.tables(
            strategies.CATEGORIES, strategies.TWO_CLASSES if task == "classification" else targets, weights
        )
    )
    stack = [
        (
            expect(fit(x, t, weights=optional_weights[0] if optional_weights else None)),
            oracle.make_examples(x, t, *optional_weights),
        )
    ]
    while stack:
        node, rows = stack.pop()
        min_impurities = {column: oracle.find_min_subset_impurity(rows, column, criterion) for column in x}
        min_impurities = {column: value for column, value in min_impurities.items() if value is not None}
        assert isinstance(node, Leaf) == (criterion(rows) == 0 or not min_impurities)
        if not isinstance(node, Leaf):
            left, right = oracle.partition_rows(node, rows)
            assert node.split.feature == min(min_impurities, key=min_impurities.get)
            assert oracle.compute_split_impurity(criterion, left, right) == min_impurities[node.split.feature]
            assert node.split.impurity == pytest.approx(float(min_impurities[node.split.feature]))
            assert sorted(node.split.left) == oracle.list_values(left, node.split.feature)
            assert sorted(node.split.right) == oracle.list_values(right, node.split.feature)
            stack += (node.left, left), (node.right, right)


@given(strategies.tables(st.none() | st.sampled_from("abc"), st.sampled_from("pqrs"), max_columns=1))
def test_split_of_three_categories_is_optimal_for_any_class_count(table):
    min_impurity = oracle.find_min_subset_impurity(oracle.make_examples(*table), "c0", oracle.compute_gini)
    actual = expect(tree.best_split(*table)).map(lambda split: split.impurity).value_or(None)
    assert actual == (None if min_impurity is None or len(set(table[1])) == 1 else float(min_impurity))


@given(
    st.data(), st.sampled_from([(strategies.WITH_MISSING, st.floats(-1, 5)), (strategies.CATEGORIES, st.just("new"))])
)
def test_predictions_match_the_oracle_for_missing_and_unseen_values(data, cell_strategies):
    cells, unseen_cells = cell_strategies
    x, t = data.draw(strategies.tables(cells))
    model = expect(tree.fit(x, t))
    records = data.draw(st.lists(st.fixed_dictionaries(dict.fromkeys(x, cells | unseen_cells)), min_size=1, max_size=8))
    expected = [oracle.predict(model, record) for record in records]
    rebuilt = tree.fold(model, Leaf, lambda node, left, right: tree.Branch(node.split, left, right, node.larger))
    assert expect(tree.predict(model, records)) == expect(tree.predict(rebuilt, records)) == expected
    assert [expect(tree.predict_one(model, record)) for record in records] == expected


@pytest.mark.parametrize("row_count", [150, 1001])
def test_category_split_is_optimal_with_replicated_histograms(row_count):
    random = np.random.default_rng(row_count)
    x, t = (
        {"c0": random.choice([None, *"abcd"], row_count, p=[0.1, 0.6, 0.1, 0.1, 0.1]).tolist()},
        random.random(row_count) < 0.3,
    )
    min_impurity = oracle.find_min_subset_impurity(oracle.make_examples(x, t.tolist()), "c0", oracle.compute_gini)
    assert expect(tree.best_split(x, t)).unwrap().impurity == float(min_impurity)
