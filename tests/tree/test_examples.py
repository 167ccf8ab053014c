"""Chapter 3's examples, and small inputs that other libraries handle incorrectly."""

import copy
import gc
import pickle
from dataclasses import replace
from enum import Enum

import numpy as np
import pytest
from returns.maybe import Nothing, Some
from returns.result import Success

from foldml import expect, limits, table, tree
from foldml.tree import Branch, CategorySplit, Leaf, Settings, Side, Split, Tree
from tests.support import assert_fails


def make_rows(*values):
    return [{"幅": value} for value in values]


def test_gini_impurity():
    assert tree.gini(["a", "a", "a"]) == tree.gini([]) == 0.0
    assert tree.gini(["a", "a", "b", "b"]) == tree.gini([None, "a"]) == 0.5
    assert tree.gini(["a", "b", "c"]) == 2 / 3


def test_majority_label():
    assert tree.majority(["a", "b", "a"]) == Success("a")
    assert tree.majority(["b", "a", "a", "b"]) == Success("b")
    assert_fails(tree.majority([]), "labels is empty")


def test_best_split_separates_the_labels():
    assert tree.best_split(make_rows(0.1, 0.2, 0.8, 0.9), list("aabb")) == Success(Some(Split("幅", 0.5, 0.0)))


@pytest.mark.parametrize(
    ("x", "t"), [(make_rows(0.1, 0.2), "aa"), (make_rows(0.5, 0.5), "ab"), (make_rows(None, None), "ab"), ([], "")]
)
def test_best_split_is_nothing_without_a_candidate(x, t):
    assert tree.best_split(x, list(t)) == Success(Nothing)


@pytest.mark.parametrize("names", [("左", "右"), ("右", "左")])
def test_column_order_breaks_ties(names):
    x = [dict.fromkeys(names, 0.1), dict.fromkeys(names, 0.9)]
    assert expect(tree.best_split(x, ["a", "b"])).unwrap().feature == names[0]


def test_pure_node_is_a_leaf():
    assert tree.fit(make_rows(0.1, 0.2), ["a", "a"]) == Success(Leaf("a"))


def test_value_at_threshold_goes_left():
    model = Branch(Split("幅", 0.5, 0.0), Leaf("左"), Leaf("右"))
    assert [expect(tree.predict_one(model, row)) for row in make_rows(0.5, 0.5000001)] == ["左", "右"]


@pytest.mark.parametrize(("max_depth", "depth"), [(0, 0), (1, 1), (None, 3)])
def test_depth_is_limited(max_depth, depth):
    model = expect(tree.fit(make_rows(0.1, 0.4, 0.6, 0.9), list("abcd"), Settings(max_depth=max_depth)))
    assert tree.depth(model) == depth


def test_importances_of_chapter_10():
    x = {"length": [0.1, 0.2, 0.3, 0.8, 0.7, 0.9], "width": [0.1, 0.1, 0.2, 0.2, 0.9, 0.9]}
    t = list("aaabcc")
    assert expect(tree.importances(expect(tree.fit(x, t)), x, t)) == pytest.approx({"length": 7 / 11, "width": 4 / 11})
    assert expect(tree.importances(Leaf("a"), x, t)) == {"length": 0.0, "width": 0.0}
    x_head = {name: cells[:4] for name, cells in x.items()}
    assert expect(tree.importances(expect(tree.fit(x_head, t[:4])), x_head, t[:4])) == {"length": 1.0, "width": 0.0}


@pytest.mark.parametrize("t", [[0, 1, 0, 0, 0, 1, 0, 0], [0, 0, 1, 0, 0, 0, 1, 0]])
def test_rounding_does_not_decide_a_tie(t):
    assert expect(tree.best_split({"x": range(8)}, t)) == Some(Split("x", 1.5, 1 / 3))


@pytest.mark.parametrize(
    ("x", "threshold"),
    [
        ([1700000010, 1700000020], 1700000015),
        ([1 + 2**-52, 1 + 2**-51], 1 + 2**-52),
        ([1.5e308, 1.7e308], 1.6e308),
        ([-1.7e308, 1.7e308], 0),
        ([0.0, 5e-324], 0),
        ([1e-20, 2e-20], (1e-20 + 2e-20) / 2),
        ([2.0**60, 2.0**60 + 256], 2.0**60),
    ],
)
def test_threshold_separates_any_two_floats(x, threshold):
    model = expect(tree.fit({"x": x}, [0, 1]))
    assert model.split.threshold == threshold
    assert expect(tree.predict(model, {"x": x})) == [0, 1]


@pytest.mark.parametrize(
    "t", [[1e-9, 1e-9, 3e-9, 3e-9], [1e15, 1e15, 1e15 + 1, 1e15 + 1], [1e-3, 2e-3, 2e-3, 1e90], [0, 0, 5e-324, 5e-324]]
)
def test_splits_are_found_at_any_target_scale_offset_or_outlier(t):
    model = expect(tree.fit_regression({"x": range(4)}, t))
    assert expect(tree.predict(model, {"x": range(4)})) == t
    assert tree.leaf_count(model) == len(set(t))


def test_splits_are_found_despite_a_dominant_weight():
    model = expect(tree.fit({"x": range(5)}, list("abbbc"), weights=[1e30, 0.3, 0.2, 0.7, 0.11]))
    assert expect(tree.predict(model, {"x": range(5)})) == list("abbbc")


def test_summation_order_does_not_affect_the_split_column():
    split = expect(tree.fit_regression([(0, 2), (1, 1), (2, 0), (3, 3)], [0.1, 0.2, 0.3, 0.9])).split
    assert (split.feature, split.threshold) == ("x0", 2.5)


def test_xor_is_learned_through_a_split_of_zero_gain():
    x, t = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    assert expect(tree.predict(expect(tree.fit(x, t)), x)) == t
    stump = expect(tree.fit(x, t, Settings(max_depth=1)))
    assert expect(tree.importances(stump, x, t)) == {"x0": 0.0, "x1": 0.0}


def test_categories_split_into_sets():
    split = CategorySplit("x", frozenset("ac"), frozenset("b"), 0.0)
    assert expect(tree.fit({"x": ["a", "b", "c"]}, [0, 1, 0])) == Branch(split, Leaf(0), Leaf(1))


def test_category_limit_is_inclusive():
    names = [f"id{index}" for index in range(limits.CATEGORIES + 1)]
    t = [index % 3 for index in range(len(names))]
    assert_fails(tree.fit({"id": names}, t), "'id'", "1,025 categories", "table.drop")
    x_at_limit = expect(table.of({"id": names})).take(np.arange(limits.CATEGORIES))
    assert expect(tree.predict(expect(tree.fit(x_at_limit, t[:-1])), x_at_limit)) == t[:-1]


@pytest.mark.parametrize(("value", "condition"), [(1, "is present"), ("x", "in {x}")])
def test_single_value_is_split_from_missing_values(value, condition):
    model = expect(tree.fit({"box": [value, None, value, None]}, list("abab")))
    assert tree.render(model) == f"box {condition}\n  a\nbox is missing\n  b\n"
    assert [str(rule) for rule in tree.rules(model)] == [f"if box {condition} then a", "if box is missing then b"]
    assert expect(tree.predict(model, {"box": [None, value]})) == ["b", "a"]


def test_missingness_is_learned():
    x, t = {"x": [1, 2, 3, None, None]}, [0, 0, 0, 1, 1]
    assert expect(tree.predict(expect(tree.fit(x, t)), x)) == t


def test_result_passed_as_a_tree_raises_type_error():
    for function in (tree.render, tree.rules, tree.depth, tree.to_dot):
        with pytest.raises(TypeError, match="expect"):
            function(Success(Leaf("a")))


def test_balanced_weights_tie():
    assert tree.fit([[0]] * 8, [0] * 7 + [1], Settings(balanced=True)) == Success(Leaf(0))


def test_min_leaf_counts_rows_not_weight():
    assert tree.fit([[0], [1]], ["a", "b"], Settings(min_leaf=2), weights=[5, 9]) == Success(Leaf("b"))


class Size(Enum):
    SMALL = 1
    LARGE = 2


@pytest.mark.parametrize(
    "t", [["a", "b"], [3, 7], [True, False], list(Size), np.array([3, 7]), np.array([True, False])]
)
def test_labels_keep_their_python_type(t):
    model, expected = expect(tree.fit([[0], [1]], t)), t[0].item() if isinstance(t, np.ndarray) else t[0]
    for label in (
        expect(tree.predict(model, [[0]]))[0],
        expect(tree.predict_one(model, np.zeros(1))),
        model.left.label,
    ):
        assert (type(label), label) == (type(expected), expected)


def test_distributions_and_probabilities_are_class_fractions():
    x, t = {"x": [0, 0, 0, 1]}, expect(table.weighted(list("abbc"), [2, 1, 5, 1]))
    expected = [{"a": 0.25, "b": 0.75, "c": 0.0}, {"a": 0.0, "b": 0.0, "c": 1.0}]
    assert list(expect(tree.predict(expect(tree.fit_distribution(x, t)), {"x": [0, 1]}))) == expected
    assert list(expect(expect(tree.classifier()(x, t)).probabilities({"x": [0, 1]}))) == expected


def test_tree_of_depth_10000_needs_no_recursion():
    x, t = {"x": range(10_001)}, [row % 2 for row in range(10_001)]
    model = expect(tree.fit(x, t))
    assert tree.depth(model) == 10_000
    for duplicate in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model), copy.copy(model), tree.simplify(model)):
        assert duplicate == model and hash(duplicate) == hash(model)
        assert expect(tree.predict(duplicate, x)) == t
    assert model != model.right
    assert repr(model).count("Branch(") == tree.to_dot(model).count("->") / 2 == len(tree.rules(model)) - 1 == 10_000
    assert tree.render(model).count("\n") == 30_001
    assert expect(tree.predict_one(model, {"x": 9_999})) == 1
    assert expect(tree.importances(model, x, t)) == {"x": 1.0}


STUMP = Branch(Split("幅", 0.5, 0.0), Leaf("a"), Leaf("b"))
CATEGORY_STUMP = replace(STUMP, split=CategorySplit("幅", frozenset("a"), frozenset("b"), 0.0))
OVERLAPPING_SPLIT = CategorySplit("幅", frozenset("ab"), frozenset("b"), 0.0)


@pytest.mark.parametrize(
    ("call", "expected_words"),
    [
        (lambda: tree.fit({"x": range(3_000)}, range(3_000)), ["3,000 classes", "fit_regression"]),
        (
            lambda: tree.predict(Branch(Split("幅", 10**400, 0.0), Leaf(0), Leaf(1)), make_rows(1)),
            ["Split.threshold", "finite"],
        ),
        (lambda: tree.fit([], []), ["empty", "at least one row"]),
        (lambda: tree.fit(make_rows(1, 2), ["a"]), ["2 rows", "1 label;"]),
        (lambda: tree.best_split(make_rows(1, 2), ["a"]), ["2 rows", "1 label;"]),
        (lambda: tree.fit(make_rows(1, np.inf), ["a", "b"]), ["x['幅'], row 1", "infinite"]),
        (lambda: tree.fit(make_rows(1, 2), ["a", None]), ["t, row 1", "missing value"]),
        (lambda: tree.fit(make_rows(1, 2), [0.5, 0.7]), ["continuous", "regression"]),
        (lambda: tree.fit(make_rows(1, 2), ["a", "b"], Settings(max_depth=-1)), ["max_depth", "at least 0"]),
        (lambda: tree.fit(make_rows(1, 2), ["a", "b"], Settings(min_leaf=0)), ["min_leaf", "at least 1"]),
        (lambda: tree.fit(make_rows(1, 2), ["a", "b"], Settings(pruning=-1)), ["pruning is -1", "at least 0"]),
        (lambda: tree.fit(make_rows(1, 2), ["a", "b"], weights=[0, 0]), ["Every weight is zero"]),
        (
            lambda: tree.fit_regression(make_rows(1, 2), [1, 2], Settings(balanced=True)),
            ["balanced is True", "regression has no classes"],
        ),
        (lambda: tree.predict(STUMP, {"高さ": [1]}), ["幅", "missing"]),
        (lambda: tree.predict(STUMP, make_rows("wide")), ["幅", "wide"]),
        (lambda: tree.predict_one(STUMP, {"高さ": 1}), ["幅", "missing"]),
        (lambda: tree.predict_one(STUMP, {"幅": np.inf}), ["infinite"]),
        (lambda: tree.predict_one(STUMP, {"幅": 2**53 + 1}), ["float64"]),
        (
            lambda: tree.predict(Branch(Split("幅", np.nan, 0.0), Leaf(0), Leaf(1)), make_rows(1)),
            ["Split.threshold", "finite"],
        ),
        (lambda: tree.predict(Branch(STUMP.split, Leaf(0), "b"), make_rows(1)), ["Leaf and Branch"]),
        (lambda: tree.predict_one(Branch(STUMP.split, Leaf(0), "b"), {"幅": 1}), ["'b'", "Leaf and Branch"]),
        (lambda: tree.predict(replace(STUMP, larger="left"), make_rows(1)), ["larger='left'", "Side"]),
        (lambda: tree.predict(replace(STUMP, split=OVERLAPPING_SPLIT), make_rows("a")), ["'幅'", "disjoint"]),
        (lambda: tree.predict(replace(STUMP, left=CATEGORY_STUMP), make_rows(1)), ["both a Split and a CategorySplit"]),
        (lambda: expect(tree.classifier()([[1], [2]], ["a", "b"]))([[1, 2]]), ["2 columns", "fitted on 1"]),
    ],
)
def test_bad_input_fails_with_cause_and_remedy(call, expected_words):
    assert_fails(call(), *expected_words)


def test_render_shows_sets_missing_values_and_small_thresholds():
    inner = Branch(Split("dose", 3e-7, 0.0, Side.RIGHT), Leaf(0.5), Leaf(2.0))
    model = Branch(CategorySplit("kind", frozenset({"b", "a,c"}), frozenset("d"), 0.0, Side.LEFT), inner, Leaf(1e-9))
    assert tree.render(model).splitlines() == [
        "kind in {'a,c', b} or missing",
        "  dose <= 3e-07",
        "    0.5000",
        "  dose > 3e-07 or missing",
        "    2.0000",
        "kind in {d}",
        "  1e-09",
    ]


def test_user_text_is_escaped():
    model = Branch(Split('<b>"$x$\\N', 0.5, 0.0), Leaf("\x1b[31m\nred"), Leaf("&lt;"))
    assert "\x1b" not in tree.render(model) and tree.render(model).count("\n") == 4
    assert "<b>" not in model._repr_html_() and "$x$" not in model._repr_html_()
    assert r'label="<b>\"$x$\\N"' in tree.to_dot(model) and "&amp;lt;" in tree.to_dot(model)


def test_subscripted_node_class_is_callable():
    assert Branch[int](Split("x", 0.5, 0.0), Leaf[int](1), Leaf[int](2)).right == pickle.loads(pickle.dumps(Leaf(2)))


def test_probabilities_reject_another_tree():
    x = make_rows(1, 2, 3)
    small, large = (expect(tree.classifier(Settings(max_depth=depth))(x, ["a", "b", "a"])) for depth in (1, 2))
    assert_fails(replace(small, model=large.model).probabilities(x), "another tree")


def test_isinstance_accepts_the_node_classes_and_rejects_the_generic_alias():
    assert isinstance(STUMP, Leaf | Branch)
    with pytest.raises(TypeError):
        isinstance(STUMP, Tree)


def test_fit_does_not_disable_the_garbage_collector(monkeypatch):
    monkeypatch.setattr(gc, "disable", lambda: pytest.fail("gc.disable affects the whole process"))
    assert tree.fit(make_rows(0, 1), ["a", "b"]) == Success(STUMP)
