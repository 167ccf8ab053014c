"""The forest of chapter 10 and the default forest, compared with their definitions."""

import math
import pickle
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from foldml import datasets, expect, files, forest, holdout, metrics, rng, table, tree
from foldml.forest import PerSplit, PerTree, Settings
from foldml.forest._kernels import draw_seeds
from tests.forest.oracle import CELLS, FEATURES, find_first_mode, make_noisy_data
from tests.support import assert_fails, golden_split, shared
from tests.tree import oracle, strategies

TWO_SPECIES = (
    {
        "がく片幅": [0.5, 0.3, 0.6, 0.4] * 2 + [0.5, 0.3],
        "花弁幅": [0.1, 0.12, 0.14, 0.16, 0.18, 0.8, 0.82, 0.84, 0.86, 0.88],
    },
    ["setosa"] * 5 + ["virginica"] * 5,
)
SEEDS = st.integers(-(2**63), 2**63 - 1)


def test_chapter_10_building_blocks():
    votes = [["setosa", "virginica"], ["setosa", "virginica"], ["versicolor", "setosa"]]
    assert expect(forest.majority_vote(votes)) == ["setosa", "virginica"]
    random = expect(rng.seeded(0))
    rows, repeated_rows = (expect(forest.bootstrap_sample(random, 100))[0].tolist() for _ in range(2))
    assert rows == repeated_rows and len(rows) == 100 and set(rows) < set(range(100))
    chosen, _ = expect(forest.choose_columns(random, ["a", "b", "c", "d"], 2))
    assert len(chosen) == 2 and chosen == tuple(sorted(expect(rng.shuffle(random, list("abcd")))[0][:2]))


def test_chapter_10_forest():
    settings = Settings(n_trees=5, features=PerTree(1), seed=7)
    model = expect(forest.fit(*TWO_SPECIES, settings))
    assert len(model.trees) == 5 and all(len(sample.columns) == 1 for sample in model.samples)
    assert model == expect(forest.fit(*TWO_SPECIES, settings)) == pickle.loads(pickle.dumps(model))
    assert model.trees != expect(forest.fit(*TWO_SPECIES, replace(settings, seed=8))).trees
    larger = expect(forest.fit(*TWO_SPECIES, Settings(n_trees=25, features=PerTree(2))))
    assert expect(forest.predict(larger, {"がく片幅": [0.4, 0.4], "花弁幅": [0.13, 0.83]})) == ["setosa", "virginica"]


@pytest.mark.parametrize("name", ["iris", "iris_ja_gaps"])
def test_forests_match_the_haskell_edition(name):
    golden, (x, t, x_test, _) = golden_split(name)
    for expected in golden["forests"]:
        model = expect(forest.fit(x, t, Settings(features=PerTree(2), max_depth=expected["max_depth"])))
        assert [list(sample.columns) for sample in model.samples] == expected["tree_columns"]
        assert [list(sample.rows[:10]) for sample in model.samples[:3]] == expected["bootstrap_rows_head"]
        assert expect(forest.predict(model, x_test)) == expected["test_predictions"]
        assert expect(metrics.accuracy(t, expect(forest.predict(model, x)))) == expected["train_accuracy"]
        assert model.importances == pytest.approx(expected["importances"], abs=1e-12 if expected["max_depth"] else 1e-4)


@given(st.data(), CELLS, SEEDS, st.integers(1, 3), st.booleans(), st.none() | st.just(strategies.INTEGER_WEIGHTS))
def test_per_tree_forest_contains_the_tree_of_each_sample(data, cells, seed, min_leaf, is_regression, weights):
    x, t, *optional_weights = data.draw(
        strategies.tables(cells, st.sampled_from([0.1, 0.2, 0.3]) if is_regression else strategies.CLASSES, weights)
    )
    fit_forest, fit_tree = (forest.fit_regression, tree.fit_regression) if is_regression else (forest.fit, tree.fit)
    rows, labels = expect(table.of(x)), expect(table.weighted(t, optional_weights[0] if optional_weights else None))
    model = expect(fit_forest(rows, labels, Settings(n_trees=4, features=PerTree(2), min_leaf=min_leaf, seed=seed)))
    fractions = Counter()
    for member_tree, sample in zip(model.trees, model.samples, strict=True):
        sample_data = (
            expect(table.select(rows.take(sample.rows.array), sample.columns)),
            [t[row] for row in sample.rows],
        )
        assert member_tree == expect(fit_tree(*sample_data, tree.Settings(min_leaf=min_leaf)))
        fractions.update(expect(tree.importances(member_tree, *sample_data)))
    if not is_regression:  # targets in tenths produce gains of rounding size, whose ratios are arbitrary
        assert model.importances == pytest.approx({name: fractions[name] / (fractions.total() or 1) for name in x})


@given(
    CELLS.flatmap(lambda cells: strategies.tables(cells, weights=strategies.INTEGER_WEIGHTS)),
    FEATURES,
    st.integers(1, 3),
)
def test_integer_weight_equals_repeating_the_row(data, features, min_leaf):
    x, t, weights = data
    settings = Settings(n_trees=4, features=features, min_leaf=min_leaf)
    repeated = expect(forest.fit(*strategies.take_rows(x, t, np.repeat(range(len(t)), weights)), settings))
    weighted = expect(forest.fit(x, t, settings, weights=weights))
    assert (weighted.trees, weighted.importances) == (repeated.trees, repeated.importances)
    assert forest.probabilities(weighted, x) == forest.probabilities(repeated, x)


@pytest.mark.parametrize("features", [PerSplit(), PerTree(1)])
@pytest.mark.parametrize("weights", [[900, 0, 100], [0.87, 0, 0.87 / 9.0001], [9e15, 0, 1e15]])
def test_non_frequency_weights_are_sampling_probabilities(features, weights):
    settings = Settings(n_trees=2_000, features=features)
    model = expect(forest.fit_regression([[0]] * 3, [0, 1e6, 100], settings, weights=weights))
    assert expect(forest.predict_one(model, [0])) == pytest.approx(10, abs=1.5)
    assert {len(sample.rows) for sample in model.samples[:9]} == {2}


def test_balancing_increases_the_recall_of_a_rare_class():
    random = np.random.default_rng(0)
    t = random.random(6_000) < 0.05
    x = random.normal(size=(6_000, 4)) + np.outer(t, [1.5, 0, 0, 0])
    unbalanced, balanced = (expect(forest.fit(x[:3_000], t[:3_000], Settings(balanced=b))) for b in (False, True))
    recalls = [
        expect(metrics.recall(True)(t[3_000:], expect(forest.predict(m, x[3_000:])))) for m in (unbalanced, balanced)
    ]
    assert recalls[1] > 1.5 * recalls[0]


def draw_splitmix64(seed, position):
    z = (seed + position * 0x9E3779B97F4A7C15) % 2**64
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
    return z ^ z >> 31


def test_seeds_match_published_splitmix64_outputs():
    expected = [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4]
    assert draw_seeds(0, 2).view(np.uint64).tolist() == [draw_splitmix64(0, 1), draw_splitmix64(0, 2)] == expected


def make_column_sampler(seed, count, columns):
    def sample_columns(rows):
        order = list(columns)
        for index in range(len(order)):
            swap_index = index + ((draw_splitmix64(seed, 3 + index) >> 32) * (len(order) - index) >> 32)
            order[index], order[swap_index] = order[swap_index], order[index]
        nonconstant = [column for column in order if len({row.cells[column] for row in rows}) > 1]
        return nonconstant[:count], *(
            make_column_sampler(draw_splitmix64(seed, side), count, columns) for side in (1, 2)
        )

    return sample_columns


@given(
    strategies.tables(st.sampled_from([None, 0.0, 1.0, 1.0, 2.0]), max_columns=6), SEEDS, st.none() | st.integers(1, 7)
)
def test_per_split_trees_follow_the_documented_sampling(data, seed, count):
    x, t = data
    model = expect(forest.fit(x, t, Settings(n_trees=3, features=PerSplit(count), seed=seed)))
    for tree_index, (member_tree, sample) in enumerate(zip(model.trees, model.samples, strict=True)):
        key = draw_splitmix64(seed, tree_index + 1)
        rows = sorted((draw_splitmix64(key, draw + 1) >> 32) * len(t) >> 32 for draw in range(len(t)))
        assert sample.rows == rows
        columns = [name for name, cells in x.items() if len(set(cells)) > 1]
        sampler = make_column_sampler(draw_splitmix64(key, len(t) + 1), count or math.isqrt(len(x)), columns)
        oracle.assert_trees_match(
            member_tree,
            oracle.grow_tree(oracle.make_examples(*strategies.take_rows(x, t, rows)), sample_columns=sampler),
        )


def test_a_regression_forest_is_the_mean_of_its_trees():
    x, t = make_noisy_data(200)
    model = expect(forest.fit_regression(x, t, Settings(n_trees=7)))
    predicted = expect(forest.predict(model, x))
    assert list(predicted) == pytest.approx(np.mean([expect(tree.predict(m, x)) for m in model.trees], axis=0))
    assert expect(forest.predict_one(model, x[3])) == predicted[3]


@settings(max_examples=25)
@given(st.integers(0, 99), FEATURES, st.booleans())
def test_thread_count_does_not_change_the_forest(seed, features, is_regression):
    x, t = make_noisy_data(3_000)
    fit, t = (forest.fit_regression, t) if is_regression else (forest.fit, t > 0)
    one, two = (
        expect(fit(x, t, Settings(n_trees=12, features=features, min_leaf=1 + seed % 3, seed=seed, threads=n)))
        for n in (1, 2)
    )
    assert one == two and hash(one) == hash(two)


def test_raw_penguins_need_no_preparation():
    x, t = datasets.penguins()
    model = expect(forest.fit(x, t))
    assert expect(forest.out_of_bag_score(model, x, t)) > 0.97
    for record in (dict.fromkeys(x.columns), x.rows()[0] | {"island": "Atlantis"}):
        assert expect(forest.predict_one(model, record)) == find_first_mode(
            oracle.predict(m, record) for m in model.trees
        )


def test_progress_counts_up_to_the_number_of_trees():
    x, t = make_noisy_data()
    reports = []
    expect(forest.fit(x, t > 0, Settings(n_trees=200, max_depth=2), progress=lambda *step: reports.append(step)))
    assert len(reports) > 1 and reports == sorted(set(reports)) and reports[-1] == (200, 200)


@pytest.mark.parametrize(
    "settings",
    [{"n_trees": 0}, {"n_trees": 10**9}, {"features": "sqrt"}, {"max_depth": -1}, {"threads": 0}, {"seed": 0.5}],
)
def test_invalid_setting_is_named_in_the_failure(settings):
    [(name, value)] = settings.items()
    assert_fails(forest.fit(*TWO_SPECIES, Settings(**settings)), f"{name} is {value!r}; expected")


def test_new_rows_must_have_the_forests_columns():
    model = expect(forest.fit([[1, 2], [3, 4]], ["a", "b"]))
    assert_fails(forest.predict(model, [[1, 2, 3]]), "3 columns")
    assert_fails(forest.predict_one(model, [1, 2, 3]), "3 columns")
    assert_fails(forest.predict_one(model, {"x0": 1}), "'x1'")
    assert expect(forest.predict(model, np.empty((0, 2)))) == []
    assert_fails(forest.probabilities(expect(forest.fit_regression([[1]], [1])), [[1]]), "no classes")


@pytest.mark.parametrize("informative", [False, True])
def test_high_cardinality_column_is_used_only_if_informative(informative):
    random = np.random.default_rng(0)
    code, size = random.integers(0, 300, 9_000), random.normal(size=9_000)
    t = size + informative * random.normal(size=300)[code] + 0.3 * random.normal(size=9_000)
    model = expect(forest.fit_regression({"code": code.astype(str), "size": size}, t, Settings(n_trees=10)))
    assert (model.importances["code"] > 0.4) if informative else (model.importances["code"] < 0.02)


@pytest.mark.parametrize(
    ("name", "target"),
    [("adult.csv.gz", "income"), ("california_housing.csv", "median_house_value"), ("bike_hourly.csv", "cnt")],
)
def test_raw_files_score_as_well_as_scikit_learn_with_its_preparation(name, target):
    is_regression = target != "income"
    data = expect(files.read_csv(shared(f"data/bench/{name}")))
    split = expect(holdout.train_test(*expect((table.targets if is_regression else table.labels)(data, target))))
    model = expect((forest.fit_regression if is_regression else forest.fit)(split.x_train, split.t_train))
    score = expect(
        (metrics.r2 if is_regression else metrics.accuracy)(split.t_test, expect(forest.predict(model, split.x_test)))
    )
    # A table's matrix holds text as ordinal codes, which is scikit-learn's usual preparation for trees.
    reference = (RandomForestRegressor if is_regression else RandomForestClassifier)(n_jobs=2, random_state=0)
    reference_score = reference.fit(split.x_train.values, split.t_train.to_numpy()).score(
        split.x_test.values, split.t_test.to_numpy()
    )
    assert score >= reference_score - 0.005


@pytest.mark.parametrize("is_regression", [False, True])
def test_dividing_the_frontier_does_not_change_the_forest(monkeypatch, is_regression):
    random = np.random.default_rng(0)
    x = {"a": random.normal(size=400), "b": random.integers(0, 9, 400), "c": random.choice(list("pqrstu"), 400)}
    fit, t = (
        (forest.fit_regression, random.normal(size=400)) if is_regression else (forest.fit, random.integers(0, 5, 400))
    )
    undivided = expect(fit(x, t, Settings(n_trees=5, min_leaf=2)))
    monkeypatch.setattr("foldml._trees.exact.frontier.CACHE_WORDS", 1)
    monkeypatch.setattr("foldml._trees.exact.frontier._MIN_DIVIDED_ROWS", 7)
    assert expect(fit(x, t, Settings(n_trees=5, min_leaf=2))) == undivided


def test_a_constant_column_changes_no_tree():
    x, t = datasets.iris()
    settings = Settings(n_trees=5, features=PerSplit(2))
    padded = [{"same": 1, **row} for row in x.rows()]
    assert expect(forest.fit(padded, t, settings)).trees == expect(forest.fit(x, t, settings)).trees


def test_perfect_threshold_wins_over_a_perfect_penalized_category_split():
    x = {"code": [f"c{row}" for row in range(100)], "size": range(100)}
    model = expect(forest.fit(x, [row < 50 for row in range(100)], Settings(n_trees=20, features=PerSplit(2))))
    assert model.importances == {"code": 0.0, "size": 1.0}
