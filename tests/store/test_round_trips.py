import dataclasses
import pickle
from enum import Enum, IntEnum, StrEnum

import joblib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestRegressor

from foldml import Fitted, expect, forest, linear, logistic, prepare, selection, store, tree
from foldml.tree import Branch, CategorySplit, Leaf, Side, Split
from tests.store.models import (
    BOOLEAN_LABELS,
    MIXED_ROWS,
    NEW_ROWS,
    NUMERIC_ROWS,
    TEXT_LABELS,
    Size,
    build_examples,
    collect_predictions,
)
from tests.support import assert_fails

Grade = IntEnum("Grade", "甲 乙 丙")
Mood = StrEnum("Mood", "calm cross")
Shape = Enum("Shape", {"丸": (1, 2), "角": None, "a b": object()})

FILL = prepare.Fixed(0)
texts = st.text(st.sampled_from('花弁の幅ｱ😀"\\[{\0\n=<$ x0\ud83d\ude00'), max_size=4)
finite = st.floats(allow_nan=False, allow_infinity=False)
LABEL_STRATEGIES = {
    str: texts,
    int: st.integers(),
    bool: st.booleans(),
    float: st.integers(-3, 3).map(float),
    **{enum: st.sampled_from(enum) for enum in (Grade, Mood, Shape)},
}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("store") / "モデル.foldml"


def round_trip(model, kind, path):
    loaded = expect(store.save(model, path).bind(lambda saved: store.load(saved, kind)))
    assert loaded == model
    assert type(loaded) is type(model)
    return loaded


@st.composite
def draw_problem(draw, with_text=True):
    """Draw columns of numbers, text and missing values, with labels and their type."""
    row_count, label = draw(st.integers(2, 12)), draw(st.sampled_from(list(LABEL_STRATEGIES)))
    numbers = st.floats(-1e6, 1e6) | st.integers(0, 2).map(float)
    cell_strategies = (
        [numbers, numbers | st.none(), st.sampled_from(["赤", "青", "緑", "", None])] if with_text else [numbers]
    )
    names = draw(st.lists(texts, min_size=1, max_size=3, unique=True))
    x = {
        name: draw(st.lists(draw(st.sampled_from(cell_strategies)), min_size=row_count, max_size=row_count))
        for name in names
    }
    classes = draw(st.lists(LABEL_STRATEGIES[label], min_size=2, max_size=3, unique=True))
    return (
        x,
        classes[:2] + draw(st.lists(st.sampled_from(classes), min_size=row_count - 2, max_size=row_count - 2)),
        label,
    )


def assert_same_predictions(loaded, fitted, x):
    actual, expected = expect(loaded(x)), expect(fitted(x))
    assert [(type(label), label) for label in actual] == [(type(label), label) for label in expected]
    assert loaded.probabilities(x) == fitted.probabilities(x)
    assert expect(loaded.one({name: cells[0] for name, cells in x.items()})) == expected[0]


@pytest.mark.parametrize("name", build_examples())
def test_each_kind_round_trips_to_an_equal_value_and_the_same_bytes(name, path):
    model, kind = build_examples()[name]
    loaded = round_trip(model, kind, path)
    first = path.read_bytes()
    assert collect_predictions(loaded) == collect_predictions(model)
    assert expect(store.save(loaded, path)).read_bytes() == first
    assert pickle.loads(pickle.dumps(loaded)) == model
    assert expect(store.inspect(path)).kind == repr(kind)


@given(draw_problem(), st.booleans())
@settings(max_examples=60)
def test_trees_and_forests_round_trip_with_any_names_and_labels(path, problem, per_tree):
    x, t, label = problem
    small_forest = forest.Settings(n_trees=3, features=forest.PerTree(1) if per_tree else forest.PerSplit())
    for classifier, kind in ((tree.classifier(), store.tree), (forest.classifier(small_forest), store.forest)):
        fitted = expect(classifier(x, t))
        assert_same_predictions(round_trip(fitted, store.fitted(kind(label)), path), fitted, x)
        round_trip(fitted.model, kind(label), path)
    round_trip(expect(tree.fit_distribution(x, t)), store.distribution_tree(label), path)


@given(draw_problem(), st.data())
@settings(max_examples=40)
def test_regressors_round_trip_with_any_targets(path, problem, data):
    x, labels, _ = problem
    t = data.draw(st.lists(st.floats(-1e100, 1e100), min_size=len(labels), max_size=len(labels)))
    for regressor in (tree.regressor(), forest.regressor(forest.Settings(n_trees=3))):
        fitted = expect(regressor(x, t))
        assert_same_predictions(round_trip(fitted, store.fitted(float), path), fitted, x)


@given(draw_problem())
@settings(max_examples=40)
def test_pipelines_and_thresholds_round_trip_with_any_names_and_labels(path, problem):
    x, t, label = problem
    steps = [prepare.flag_gaps(), prepare.standardize(), prepare.one_hot(max_categories=2), prepare.impute(fill=FILL)]
    fitted = expect(prepare.pipeline(steps, logistic.classifier())(x, t))
    fitted = selection.with_threshold(fitted, t[0], 0.3).value_or(fitted)
    assert_same_predictions(round_trip(fitted, store.fitted(label), path), fitted, x)


missing_sides = st.sampled_from([None, *Side])
splits = st.builds(Split, st.sampled_from(["幅", "age"]), finite, finite, missing_sides) | st.builds(
    CategorySplit, st.just("色"), st.just(frozenset({"赤"})), st.frozensets(texts, min_size=1), finite, missing_sides
)


def build_tree_strategy(leaves):
    return st.recursive(st.builds(Leaf, leaves), lambda sub: st.builds(Branch, splits, sub, sub, st.sampled_from(Side)))


@given(
    st.sampled_from(list(LABEL_STRATEGIES)).flatmap(
        lambda label: st.tuples(st.just(label), build_tree_strategy(LABEL_STRATEGIES[label]))
    )
)
@settings(max_examples=50)
def test_hand_built_trees_round_trip(path, drawn):
    label, model = drawn
    assert tree.predict(round_trip(model, store.tree(label), path), NEW_ROWS) == tree.predict(model, NEW_ROWS)


def test_tree_of_depth_10000_round_trips(path):
    model = Leaf(Size.大)
    for level in range(10_000):
        model = Branch(Split("深さ", -float(level), 0.5), Leaf(list(Size)[level % 2]), model)
    loaded, x = round_trip(model, store.tree(Size), path), {"深さ": np.arange(-10_000.0, 2.0, 7.0)}
    assert tree.depth(loaded) == 10_000
    assert expect(tree.predict(loaded, x)) == expect(tree.predict(model, x))


def test_indices_wider_than_one_and_two_bytes_round_trip(path):
    x, t = np.random.default_rng(0).normal(size=(600, 300)), np.arange(600) % 300
    fitted = expect(forest.classifier(forest.Settings(n_trees=2))(x, t))
    assert expect(round_trip(fitted, store.fitted(int), path)(x)) == expect(fitted(x))
    codes = [str(n) for n in range(40_000)]
    wide = Branch(CategorySplit("zip", frozenset(codes[::2]), frozenset(codes[1::2]), 0.0), Leaf(0), Leaf(1))
    assert expect(tree.predict(round_trip(wide, store.tree(int), path), {"zip": ["39998", "39999"]})) == [0, 1]


def test_forest_keeps_every_attribute_except_threads(path):
    model = expect(
        forest.fit(MIXED_ROWS, TEXT_LABELS, forest.Settings(n_trees=np.int64(9), threads=1), weights=[0] + [1] * 39)
    )
    loaded = round_trip(model, store.forest(str), path)
    assert (loaded.trees, loaded.samples, loaded.importances) == (model.trees, model.samples, model.importances)
    assert expect(forest.out_of_bag_score(loaded, MIXED_ROWS, TEXT_LABELS)) == expect(
        forest.out_of_bag_score(model, MIXED_ROWS, TEXT_LABELS)
    )
    assert loaded.settings.threads is None


def test_loaded_model_rejects_an_array_with_another_column_count(path):
    loaded = round_trip(expect(linear.regressor()(np.eye(3), [1, 2, 3])), store.fitted(store.linear()), path)
    assert_fails(loaded(np.eye(4)), "4 columns")


def test_pickled_tree_classifier_keeps_its_probabilities(path):
    for t in (TEXT_LABELS, list(map(float, BOOLEAN_LABELS))):
        fitted = expect(tree.classifier(tree.Settings(max_depth=3))(MIXED_ROWS, t))
        loaded = round_trip(pickle.loads(pickle.dumps(fitted)), store.fitted(type(t[0])), path)
        assert expect(loaded.probabilities(NEW_ROWS)) == expect(fitted.probabilities(NEW_ROWS))


def test_pruned_trees_round_trip(path):
    for strength in (0.01, 0.03, 0.1, 1.0):
        fitted = expect(tree.classifier(tree.Settings(pruning=strength))(MIXED_ROWS, TEXT_LABELS))
        assert collect_predictions(round_trip(fitted, store.fitted(str), path)) == collect_predictions(fitted)


def test_regression_forest_is_under_a_quarter_of_the_scikit_learn_pickle(path):
    x = np.random.default_rng(0).normal(size=(1_000, 5))
    model, peer = (
        forest.fit_regression(x, x[:, 0], forest.Settings(n_trees=5)),
        RandomForestRegressor(5, random_state=0),
    )
    assert expect(store.save(expect(model), path)).stat().st_size < len(pickle.dumps(peer.fit(x, x[:, 0]))) / 4


def test_numpy_scalars_mixed_labels_and_numeric_threshold_label_round_trip(path):
    split = Split("age", np.float32(0.5), 0)
    round_trip(Branch(split, Leaf(np.float64(1.5)), Leaf(2)), store.tree(float), path)
    round_trip(Branch(split, Leaf(np.str_("a")), Leaf(np.int8(2))), store.tree(object), path)
    fitted = expect(logistic.classifier()(NUMERIC_ROWS, BOOLEAN_LABELS))
    round_trip(expect(selection.with_threshold(fitted, 1, 0.25)), store.fitted(bool), path)


def test_empty_models_round_trip(path):
    round_trip(expect(prepare.fit([], MIXED_ROWS)), store.preparation(), path)
    round_trip(expect(prepare.fit([prepare.one_hot(), prepare.dates()], NUMERIC_ROWS)), store.preparation(), path)
    round_trip(expect(forest.fit({"a": [None], "b": ["x"]}, ["only"])), store.forest(str), path)
    constant = logistic.LogisticModel((), ("a", "b"), np.zeros((0, 2)), np.array([0.0, 1.0]))
    assert logistic.predict(round_trip(constant, store.logistic(str), path), NEW_ROWS) == logistic.predict(
        constant, NEW_ROWS
    )
    round_trip(Fitted(Leaf(1), (), tree.predict), store.fitted(int), path)


def test_format_covers_every_model_field():
    """A new field must be serialized, which needs a new format version."""
    saved_fields = {
        Fitted: "model columns predict predict_one predict_probabilities",
        Branch: "split left right larger",
        Split: "feature threshold impurity gaps dates",
        CategorySplit: "feature left right impurity gaps domain",
        forest.Forest: "settings classes packed shares lottery skipped fingerprint impure_leaves",
        forest.Settings: "n_trees features max_depth min_leaf balanced seed threads",
        logistic.LogisticModel: "columns classes weights bias losses",
        linear.LinearModel: "intercept columns coefficients rank",
        prepare.Pipeline: "preparation inner",
        prepare.Preparation: "columns steps outputs",
        selection.Thresholded: "inner label threshold",
        prepare.Kept: "columns",
        prepare.GapsFlagged: "columns",
        prepare.Imputed: "columns fills coerced_columns",
        prepare.Standardized: "columns means deviations coerced_columns",
        prepare.OneHotEncoded: "columns categories pooled exact pooled_variants",
        prepare.Expanded: "columns degree coerced_columns",
        prepare.DatesRead: "columns parts orders time_zones aware",
    }
    assert {kind: " ".join(field.name for field in dataclasses.fields(kind)) for kind in saved_fields} == saved_fields
    steps = {step for step in prepare.FittedStep.__subclasses__() if step.__module__.startswith("foldml.")}
    assert steps == set(map(type, build_examples()["preparation"][0].steps))


def test_notes_round_trip_and_must_be_text(tmp_path):
    path = expect(store.save(Leaf("a"), tmp_path / "noted", notes={"source": "売上.csv"}))
    assert expect(store.inspect(path)).notes == {"source": "売上.csv"}
    assert "notes" in store.save(Leaf("a"), path, notes={"rows": 3}).failure()


@pytest.mark.parametrize("value", [1, "x"])
def test_split_on_missing_values_round_trips(value, tmp_path):
    model = expect(tree.fit({"box": [value, None]}, ["a", "b"]))
    assert expect(store.load(expect(store.save(model, tmp_path / "box")), store.tree(str))) == model


@pytest.mark.parametrize("name", build_examples())
def test_memory_mapped_model_predicts_the_same(name, tmp_path):
    model, _ = build_examples()[name]
    joblib.dump(model, tmp_path / "model")
    assert collect_predictions(joblib.load(tmp_path / "model", mmap_mode="r")) == collect_predictions(model)
