import json
import math
import pickle
from collections import Counter
from datetime import date
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.model_selection import KFold, TimeSeriesSplit

from foldml import expect, holdout, table
from tests.support import assert_fails, golden, shared


def build_indexed_data(row_count):
    return {"row": list(range(row_count))}, list(range(row_count))


@pytest.mark.parametrize("name", ["iris", "iris_ja_gaps", "wine"])
def test_split_matches_the_haskell_edition(name):
    expected = golden(f"{name}.seed0.json")
    split = expect(holdout.train_test(*build_indexed_data(len(expected["train_rows"]) + len(expected["test_rows"]))))
    assert split.t_train == split.train_rows == split.x_train["row"] == expected["train_rows"]
    assert split.t_test == split.test_rows == split.x_test["row"] == expected["test_rows"]


def test_three_way_split_and_folds_match_the_haskell_edition():
    expected = json.loads(shared("golden/diabetes.seed0.json").read_text())
    retained_rows = [row for row in range(442) if row not in expected["removed_rows"]]
    split = expect(holdout.train_validation_test({"row": retained_rows}, retained_rows))
    assert split.t_train == split.x_train["row"] == expected["train_rows"]
    assert split.t_validation == split.x_validation["row"] == expected["validation_rows"]
    assert split.t_test == split.x_test["row"] == expected["test_rows"]
    assert [fold.test.tolist() for fold in expect(holdout.folds(*build_indexed_data(23)))] == expected["kfold"][
        "test_positions"
    ]


@pytest.mark.parametrize(
    ("test_size", "expected_count"), [(0.07, 7), (np.float32(0.3), 30), (0.071, 8), (Fraction(1, 4), 25), (1e-9, 1)]
)
def test_test_size_is_read_as_an_exact_decimal(test_size, expected_count):
    assert len(expect(holdout.train_test(*build_indexed_data(100), test_size)).t_test) == expected_count


def test_weights_stay_with_their_rows():
    x, t = build_indexed_data(20)
    split = expect(holdout.train_test(x, expect(table.weighted(t, t))))
    assert split.t_test.weights.tolist() == list(split.t_test)


LABEL_LISTS = st.lists(st.sampled_from("aaaabbc"), min_size=6, max_size=60)


@given(LABEL_LISTS, st.integers(1, 8), st.integers(0, 9))
def test_stratified_holdout_preserves_class_proportions(t, tenths, seed):
    split = expect(holdout.train_test(build_indexed_data(len(t))[0], t, tenths / 10, seed, by=holdout.ByClass()))
    assert sorted([*split.train_rows, *split.test_rows]) == list(range(len(t)))
    assert len(split.t_test) == math.ceil(Fraction(len(t) * tenths, 10))
    quotas = {label: count * len(split.t_test) / len(t) for label, count in Counter(t).items()}
    if all(1 <= quota <= t.count(label) - 1 for label, quota in quotas.items()):
        assert all(abs(split.t_test.count(label) - quota) <= 1 for label, quota in quotas.items())


CLASS_SIZES = st.lists(st.integers(1, 4) | st.integers(5, 80), min_size=2, max_size=7)


@given(CLASS_SIZES, st.integers(1, 9), st.integers(0, 9))
def test_stratified_holdout_splits_every_class_that_the_sizes_allow(sizes, tenths, seed):
    t = np.repeat(np.arange(len(sizes)), sizes)
    test_count = math.ceil(Fraction(len(t) * tenths, 10))
    assume(test_count < len(t))
    split = expect(holdout.train_test(t[:, None], t, tenths / 10, seed, by=holdout.ByClass()))
    splittable_count = sum(size >= 2 for size in sizes)
    assert len(split.t_test) == test_count
    assert len(set(split.t_train) & set(split.t_test)) == min(splittable_count, test_count, len(t) - test_count)


@given(CLASS_SIZES, st.integers(1, 5), st.integers(1, 5))
def test_three_way_stratified_holdout_has_each_class_in_each_set(sizes, test_tenths, validation_tenths):
    t = np.repeat(np.arange(len(sizes) + 1), [*sizes, 10])
    split = expect(
        holdout.train_validation_test(t[:, None], t, test_tenths / 10, validation_tenths / 10, by=holdout.ByClass())
    )
    subsets = split.t_train, split.t_validation, split.t_test
    assume(min(map(len, subsets)) > len(sizes))
    assert all({label for label, size in enumerate(sizes) if size >= 3} <= set(subset) for subset in subsets)


@pytest.mark.parametrize("seed", range(8))
def test_stratified_holdout_splits_the_rows_of_positive_weight(seed):
    t = expect(table.weighted(["a"] * 40 + ["b"] * 10, [1] * 42 + [0] * 8))
    split = expect(holdout.train_test(build_indexed_data(50)[0], t, 0.2, seed, by=holdout.ByClass()))
    assert (40 in split.test_rows) != (41 in split.test_rows)


def test_class_with_one_row_stays_in_the_training_set():
    split = expect(
        holdout.train_test(build_indexed_data(10)[0], ["a"] * 5 + ["b"] * 4 + ["c"], 0.6, by=holdout.ByClass())
    )
    assert "c" in split.t_train


@given(LABEL_LISTS, st.integers(2, 6), st.integers(0, 9))
def test_folds_partition_the_rows(t, k, seed):
    x, all_rows = build_indexed_data(len(t))
    groups = [row % 6 if row < 12 else row % 4 for row in all_rows]
    strategies = (
        holdout.Shuffled(k=k, seed=seed),
        holdout.Stratified(k=k, seed=seed),
        holdout.Grouped(groups=groups, k=k),
    )
    shuffled, stratified, grouped = (expect(holdout.folds(x, t, strategy)) for strategy in strategies)
    for folds in shuffled, stratified, grouped:
        assert len(folds) == k
        assert sorted(row for fold in folds for row in fold.test) == all_rows
        assert all(sorted([*fold.train, *fold.test]) == all_rows for fold in folds)
    assert [len(fold.test) for fold in shuffled] == [len(test) for _, test in KFold(k).split(t)]
    for label in set(t):
        assert np.ptp([sum(t[row] == label for row in fold.test) for fold in stratified]) <= 1
    assert all({groups[row] for row in fold.train}.isdisjoint(groups[row] for row in fold.test) for fold in grouped)


def test_groups_are_disjoint_across_subsets_and_independent_of_their_names():
    groups = [row % 20 for row in range(100)]
    x = {"patient": [f"p{group}" for group in groups]}
    split = expect(holdout.train_validation_test(x, groups, by=holdout.ByGroup("patient")))
    assert [len(set(subset)) for subset in (split.t_train, split.t_validation, split.t_test)] == [10, 4, 6]
    assert split == expect(holdout.train_validation_test(x, groups, by=holdout.ByGroup(np.array(groups) + 2**60)))


@pytest.mark.parametrize(
    "transform_keys", [lambda keys: keys - 7, lambda keys: (keys - 20) * 2**58, lambda keys: keys / 2, np.negative]
)
def test_grouped_folds_are_independent_of_the_key_values(transform_keys):
    groups = np.random.default_rng(0).integers(0, 40, 200)
    expected = holdout.folds(*build_indexed_data(200), holdout.Grouped(groups=[f"g{group}" for group in groups]))
    assert expect(holdout.folds(*build_indexed_data(200), holdout.Grouped(groups=transform_keys(groups)))) == expect(
        expected
    )


@pytest.mark.parametrize(("row_count", "k", "gap"), [(23, 5, 0), (100, 3, 7), (3, 2, 0)])
def test_time_ordered_folds_match_time_series_split(row_count, k, gap):
    folds = expect(holdout.folds(*build_indexed_data(row_count), holdout.TimeOrdered(k=k, gap=gap)))
    expected = [(train.tolist(), test.tolist()) for train, test in TimeSeriesSplit(k, gap=gap).split(range(row_count))]
    assert [(fold.train.tolist(), fold.test.tolist()) for fold in folds] == expected


DAYS = [date(2024, 1, day) for day in (10, 2, 9, 9, 1)]


@pytest.mark.parametrize(
    "times",
    [
        DAYS,
        "day",
        pd.to_datetime(DAYS),
        [f"{day.day} Jan 2024" for day in DAYS],
        [str(2000 + day.day) for day in DAYS],
        np.array([10, 2, 9, 9, 1]) + 2**60,
    ],
)
def test_latest_rows_are_held_out_and_equal_timestamps_stay_together(times):
    split = expect(holdout.train_test({"day": DAYS}, range(5), 0.4, by=holdout.ByTime(times=times)))
    assert (split.t_train, split.t_test) == ([4, 1], [2, 3, 0])


def test_times_are_compared_across_time_zones():
    times = ["2024-01-01T08:00+09:00", "2024-01-01T01:00Z"]
    assert expect(holdout.train_test(*build_indexed_data(2), by=holdout.ByTime(times=times))).t_test == [1]


def test_given_folds_are_used_unchanged_and_strategies_hash_and_pickle():
    strategy = holdout.Given(list(KFold(3).split(range(6))))
    assert expect(holdout.folds(*build_indexed_data(6), strategy))[1].train.tolist() == [0, 1, 4, 5]
    for value in strategy, holdout.Grouped(groups=pd.Series(["a", "b"])), expect(holdout.folds(*build_indexed_data(6))):
        assert {pickle.loads(pickle.dumps(value))} == {value}


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"test_size": 0}, "test_size is 0; expected a finite number above 0 and below 1"),
        ({"test_size": "0.3"}, "test_size is '0.3'; expected a finite number"),
        ({"test_size": 0.99}, "test_size is 0.99, which leaves no training rows out of 4"),
        ({"seed": None}, "seed is None; expected an integer"),
        ({"by": "class"}, "by is 'class'; expected an instance of holdout.AtRandom or holdout.ByClass"),
        ({"by": holdout.ByGroup("patient")}, "Column 'patient' is missing"),
        ({"by": holdout.ByGroup([1, 1, 1, 1])}, "all belong to one group"),
        ({"by": holdout.ByGroup([1, None, 1, 2])}, "groups, row 1: missing value"),
        ({"by": holdout.ByGroup([1, 2])}, "groups has 2 values but x has 4 rows"),
        ({"by": holdout.ByTime(times=["10/1/24"] * 4)}, "times, row 0: cannot order the time '10/1/24'"),
        ({"by": holdout.ByTime(times=["1/2/24", "31/1/24", "soon", "2/2/24"])}, "row 2: cannot order the time 'soon'"),
        ({"by": holdout.ByTime(times=["2024-01-01T01:00Z", "2024-01-02"] * 2)}, "with and without a time zone"),
        ({"by": holdout.ByTime(gap=2)}, "2 rows before the held-out period and a gap of 2"),
    ],
)
def test_invalid_holdout_fails_with_the_cause(options, expected_message):
    assert_fails(holdout.train_test(*build_indexed_data(4), **options), expected_message)


def test_invalid_key_column_is_reported_by_name():
    x = {"patient": ["a", None]}
    assert_fails(holdout.train_test(x, [0, 1], by=holdout.ByGroup("patient")), "x['patient'], row 1: missing value")


def test_keys_with_another_pandas_index_fail():
    frame = pd.DataFrame({"key": [1, 2, 3, 4], "t": [0, 1, 0, 1]})
    keys = frame["key"][::-1]
    assert_fails(holdout.train_test(frame, frame["t"], by=holdout.ByGroup(keys)), "pandas index of groups")
    assert_fails(holdout.folds(frame, frame["t"], holdout.TimeOrdered(k=2, times=keys)), "pandas index of times")


def test_continuous_labels_cannot_be_stratified():
    result = holdout.train_test([[1], [2]], [0.5, 1.5], by=holdout.ByClass())
    assert_fails(result, "Cannot stratify: t contains the continuous value 0.5")


@pytest.mark.parametrize(
    ("strategy", "expected_message"),
    [
        (5, "folds is 5; expected an instance of holdout.Shuffled"),
        (holdout.Shuffled(k=1), "k is 1; expected an integer of at least 2"),
        (holdout.Stratified(), "Cannot split 4 rows into 5 folds; expected at least 5 rows"),
        (holdout.Grouped(groups=[1, 1, 2, 2], k=3), "Cannot split 2 groups into 3 folds"),
        (holdout.TimeOrdered(k=4), "Cannot split 4 rows into 4 folds; expected at least 5 rows"),
        (holdout.TimeOrdered(k=2, times=[1, 1, 1, 2]), "a fold has no training rows or no test rows"),
        (holdout.Given([]), "pairs is (); expected a non-empty list"),
        (holdout.Given([([0, 1], [1])]), "Fold 1 of pairs both trains and tests on row 1"),
        (holdout.Given([([0], [1]), ([0], [-1])]), "Fold 2 of pairs has the row indices Column([-1])"),
        (holdout.Given([([True, False], [2])]), "expected one or more integers from 0 to 3"),
        (holdout.Given([1]), "Fold 1 of pairs is 1; expected a pair"),
    ],
)
def test_invalid_folds_fail_with_the_cause(strategy, expected_message):
    assert_fails(holdout.folds(*build_indexed_data(4), strategy), expected_message)


def test_empty_data_or_unequal_lengths_fail():
    assert_fails(holdout.train_test([], []), "The data is empty")
    assert_fails(holdout.folds([], [], holdout.Grouped(groups=[])), "Cannot split 0 groups")
    assert_fails(holdout.train_test([[1]], [1, 2]), "x has 1 row but t has 2 labels")


def test_strategy_unions_support_isinstance():
    assert isinstance(holdout.ByClass(), holdout.By) and not isinstance(holdout.ByClass(), holdout.Folds)
