"""The types as a user sees them: `mypy --strict`, with no plugin."""

import pytest

from tests.support import user_mypy

PRELUDE = """
from enum import Enum
from typing import assert_type

import numpy as np
import pandas as pd
import polars as pl
from numpy.typing import NDArray
from returns.result import Failure, Result, Success

from foldml import Classifier, Column, Distribution, cases, datasets, expect, forest, holdout, logistic, selection, tree
from foldml import Features, linear, metrics, prepare, table
from foldml.tree import Branch, CategorySplit, Leaf, Split, Tree

class Size(Enum):
    SMALL = 1
    LARGE = 2

x, t = datasets.iris()
"""
ACCEPTED = """
assert_type(tree.fit(x, t).bind(lambda model: tree.predict(model, x)), Result[Column[str], str])
assert_type(expect(tree.predict(expect(tree.fit([[1], [2]], [1, 2])), [[1]]))[0], int)
assert_type(expect(tree.predict_one(expect(tree.fit({"a": [1]}, [True])), {"a": 1})), bool)
assert_type(expect(forest.predict_one(expect(forest.fit([{"a": 1}], [Size.SMALL])), [1])), Size)
assert_type(expect(tree.fit_distribution(x, t)), Tree[Distribution[str]])
assert_type(expect(forest.fit_regression(np.ones((2, 1)), np.ones(2))).trees[0], Tree[float])
assert_type(expect(expect(logistic.classifier()(x, t)).one({})), str)

def fit_arrays(labels: NDArray[np.int64], names: "pd.Series[str]") -> None:
    assert_type(expect(tree.fit(pl.DataFrame(), labels)), Tree[int])
    assert_type(expect(tree.fit(pd.DataFrame(), names)), Tree[str])

match cases(tree.fit(x, t)):
    case Success(model):
        assert_type(model, Tree[str])
    case Failure(message):
        assert_type(message, str)

split = expect(holdout.train_test(x, t))
for classifier in [tree.classifier(), forest.classifier(), logistic.classifier()]:
    assert_type(expect(selection.evaluate(classifier, split)).test, float)
selection.compare([tree.classifier(), lambda x, t: Success(lambda new: Success([t[0]] * len(new)))], split)

def use_common_inputs(frame: pd.DataFrame, integers: NDArray[np.int64]) -> None:
    assert_type(expect(selection.cross_validate(linear.regressor(), x, integers, [metrics.r2])).mean, float)
    selection.cross_validate(linear.regressor(), x, [1, 2], metrics.r2)
    integer_split = expect(holdout.train_test(x, integers))
    selection.evaluate(linear.regressor(), integer_split, metrics.r2)
    requested: list[metrics.Metric[int]] = [metrics.accuracy, metrics.f1(1), metrics.roc_auc(1)]
    selection.cross_validate(tree.classifier(), x, integers, requested)
    selection.search(linear.regressor, [linear.Ridge(), linear.Lasso()], x, [1.0], metrics.r2)
    selection.search(lambda a: linear.regressor(linear.Ridge(alpha=a)), np.logspace(-1, 1, 3), x, [1.0], metrics.r2)
    assert_type(expect(table.weighted(t, x["w"])), Column[str])
    fitted = expect(tree.classifier()(x.take([0, 1]), t.take(np.array([True]))))
    fitted.one(frame.iloc[0].to_dict())
    fitted.one(frame.iloc[0])
    fitted(frame.to_dict("records"))
    table.select(frame, frame.columns[:2])
    prepare.standardize(frame.columns[:2])
    columns: Features = {"a": [1, 2], "b": ["x", "y"]}
    fitted(columns)

is_correct = t == t
assert_type(x.take(~is_correct & (t != "setosa")).shape, tuple[int, int])
t.take(is_correct | (t == ["a"]))
accuracy: float = float(np.mean(is_correct)) + int(is_correct.sum())
mask: NDArray[np.bool_] = is_correct
assert t == ["a"] and t != "a"

custom: Classifier[str] = lambda x, t: Success(lambda new: Success(["a"] * len(new)))
"""
REJECTED = {
    "unmatched_branch": (
        "def print_node(node: Tree[str]) -> None:\n    match node:\n        case Leaf(label): print(label)",
        "exhaustive-match",
    ),
    "unmatched_branch_that_returns": (
        "def count_nodes(node: Tree[str]) -> int:\n    match node:\n        case Leaf(): return 1",
        "return",
    ),
    "unmatched_category_split": (
        "def print_node(node: Branch[str]) -> None:\n    match node.split:\n        case Split(): pass",
        "exhaustive-match",
    ),
    "unmatched_failure": ("match cases(tree.fit(x, t)):\n    case Success(): pass", "exhaustive-match"),
    "result_used_as_its_value": ("tree.predict(tree.fit(x, t), x)", "arg-type"),
    "wrong_label_type": ("number: int = expect(tree.predict(expect(tree.fit(x, t)), x))[0]", "assignment"),
    "text_targets": ("tree.fit_regression(x, t)", "arg-type"),
    "text_targets_in_folds": ("selection.cross_validate(linear.regressor(), x, t, metrics.r2)", "misc"),
    "other_settings": ("linear.regressor(tree.Settings())", "arg-type"),
    "choice_as_a_string": ("forest.Settings(features='sqrt')", "arg-type"),
    "mutated_leaf": ("Leaf('a').label = 'b'", "misc"),
}


@pytest.fixture(scope="module")
def errors(tmp_path_factory):
    sources = {"accepted": ACCEPTED} | {name: source for name, (source, _) in REJECTED.items()}
    return user_mypy({name: PRELUDE + source for name, source in sources.items()}, tmp_path_factory.mktemp("user"))


def test_label_types_are_inferred_without_annotations(errors):
    assert [error for error in errors if error.startswith("accepted.py")] == []


@pytest.mark.parametrize("name", REJECTED)
def test_misuse_is_a_type_error(errors, name):
    assert any(error.startswith(f"{name}.py") and error.endswith(f"[{REJECTED[name][1]}]") for error in errors)
