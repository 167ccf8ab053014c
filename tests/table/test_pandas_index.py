"""Inputs that are paired by position must not have different pandas indexes."""

import pickle

import numpy as np
import pandas as pd
import pytest
from returns.result import Success

from foldml import (
    FoldmlError,
    expect,
    explain,
    forest,
    holdout,
    linear,
    logistic,
    metrics,
    of_model,
    plot,
    prepare,
    selection,
    table,
    tree,
)
from tests.support import assert_fails

X = pd.DataFrame({"size": np.arange(20.0), "noise": np.arange(20.0) % 3}, index=np.arange(20) + 100)
T = pd.Series([0] * 10 + [1] * 10, X.index)
ONES = pd.Series(1.0, X.index)
CUSTOM_CLASSIFIER = of_model(lambda x, t: Success(t[0]), lambda label, x: Success([label] * len(x)))
CUSTOM_METRIC = metrics.of_predictions("zero", lambda actual, predicted: Success(0.0), higher_is_better=True)


def fit_tree():
    return expect(tree.classifier()(X, T))


def weight_labels(weights):
    return expect(table.weighted(T.tolist(), weights))


# Each function pairs its argument, a series of 0 and 1, with another input that has the index of X.
PAIRINGS = {
    "tree.fit": lambda t: tree.fit(X, t),
    "tree.fit_regression": lambda t: tree.fit_regression(X, t),
    "tree.best_split": lambda t: tree.best_split(X, t),
    "tree weights": lambda t: tree.fit(X, T.tolist(), weights=t + 1),
    "forest.fit": lambda t: forest.fit(X, t),
    "forest.out_of_bag_score": lambda t: forest.out_of_bag_score(expect(forest.fit(X, T)), X, t),
    "linear.fit": lambda t: linear.fit(X, t),
    "linear weights": lambda t: linear.fit(X, T.tolist(), weights=t + 1),
    "linear.fit_chunks": lambda t: linear.fit_chunks([(X, t)]),
    "logistic.fit": lambda t: logistic.fit(X, t),
    "table.weighted": lambda t: table.weighted(T, t),
    "weighted list": lambda t: tree.fit(X, weight_labels(t + 1)),
    "table.of and table.column": lambda t: tree.fit(expect(table.of(X)), expect(table.column(t))),
    "table.targets": lambda t: linear.fit(X, expect(table.targets(t.to_frame("t"), "t"))[1]),
    "table.labels": lambda t: tree.fit(X, expect(table.labels(t.to_frame("t"), "t"))[1]),
    "table.drop": lambda t: tree.fit(expect(table.drop(X, ["noise"])), t),
    "column of a table": lambda t: tree.fit(X, expect(table.of({"t": t}))["t"]),
    "pickled table": lambda t: tree.fit(pickle.loads(pickle.dumps(expect(table.of(X)))), t),
    "mapping of series": lambda t: table.of({"a": X["size"], "b": list(t), "c": t}),
    "mapping and labels": lambda t: tree.fit({"a": list(t), "b": X["size"]}, t),
    "of_model": lambda t: CUSTOM_CLASSIFIER(X, t),
    "prepare.fit": lambda t: prepare.fit([prepare.standardize()], X, weights=t + 1),
    "prepare.pipeline": lambda t: prepare.pipeline([prepare.standardize()], tree.classifier())(X, t),
    "holdout.train_test": lambda t: holdout.train_test(X, t),
    "selection.cross_validate": lambda t: selection.cross_validate(tree.classifier(), X, t, [metrics.accuracy]),
    "explain.permutation": lambda t: explain.permutation(fit_tree(), X, t),
    "metrics.score": lambda t: metrics.score(fit_tree(), X, t),
    "metrics.accuracy": lambda t: metrics.accuracy(T, t),
    "metrics.rmse": lambda t: metrics.rmse(T, t),
    "metrics.roc_auc": lambda t: metrics.roc_auc(1)(T, t),
    "metrics.roc_curve": lambda t: metrics.roc_curve(T, t, 1),
    "metrics.confusion_matrix": lambda t: metrics.confusion_matrix(T, t),
    "custom metric": lambda t: CUSTOM_METRIC(T, t),
    "predictions": lambda t: metrics.accuracy(t, expect(fit_tree()(X))),
    "probabilities": lambda t: metrics.log_loss(t, expect(fit_tree().probabilities(X))),
    "probabilities of a class": lambda t: metrics.roc_auc(1)(t, expect(expect(fit_tree().probabilities(X)).of(1))),
    "plot.predicted": lambda t: plot.predicted(T, t),
    "groups": lambda t: holdout.train_test(X, T, by=holdout.ByGroup(t), test_size=0.5),
    "times": lambda t: selection.cross_validate(
        tree.classifier(), X, T, [metrics.accuracy], folds=holdout.TimeOrdered(times=t + X["size"].loc[t.index])
    ),
    "forest.majority_vote": lambda t: forest.majority_vote([T, t]),
    "tree.predict": lambda t: metrics.accuracy(t, expect(tree.predict(fit_tree().model, X))),
    "forest.predict": lambda t: metrics.accuracy(t, expect(forest.predict(expect(forest.fit(X, T)), X))),
    "forest.probabilities": lambda t: metrics.log_loss(t, expect(forest.probabilities(expect(forest.fit(X, T)), X))),
    "linear.predict": lambda t: metrics.r2(t, expect(linear.predict(expect(linear.fit(X, T)), X))),
    "logistic.predict": lambda t: metrics.accuracy(t, expect(logistic.predict(expect(logistic.fit(X, T)), X))),
    "logistic.probabilities": lambda t: logistic.cross_entropy(
        t, expect(logistic.probabilities(expect(logistic.fit(X, T)), X))
    ),
}


@pytest.mark.parametrize("name", PAIRINGS)
def test_different_indexes_are_a_failure(name):
    expect(PAIRINGS[name](T))
    assert_fails(PAIRINGS[name](T[::-1]), "pandas index", "row 0", "119", "100", ".loc[")


DAYS = pd.date_range("2024-01-01", periods=3)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (pd.RangeIndex(3), pd.Index([0, 1, 2])),
        (pd.RangeIndex(3), pd.Index([0, 1, 2], dtype="Int64", name="row")),
        (pd.Index([0.0, 1.0, np.nan]), pd.Index([0, 1, None], dtype="Int64")),
        (pd.Index([5, 5, 1]), pd.Index([5, 5, 1])),
        (pd.Index(["a", "b", None]), pd.CategoricalIndex(["a", "b", None], ["b", "a"])),
        (pd.Index(["a", "b", "c"], dtype=object), pd.Index(["a", "b", "c"], dtype="string")),
        (
            pd.MultiIndex.from_arrays([[1, 1, np.nan], list("abc")]),
            pd.MultiIndex.from_arrays([[1, 1, None], list("abc")]),
        ),
        (DAYS.as_unit("s"), DAYS.as_unit("ns")),
        (DAYS.tz_localize("UTC"), DAYS.tz_localize("UTC").tz_convert("Asia/Tokyo")),
    ],
)
def test_indexes_are_compared_by_their_labels(first, second):
    assert metrics.mae(pd.Series(1.0, first), pd.Series(3.0, second)) == Success(2.0)
    assert_fails(metrics.mae(pd.Series(1.0, first), pd.Series(3.0, second[::-1])), "pandas index")
    assert_fails(metrics.mae(pd.Series(1.0, first), pd.Series(3.0, list("xyz"))), "pandas index")


def test_length_is_reported_before_the_index():
    assert_fails(tree.fit(X, T[1:]), "x has 20 rows but t has 19 labels")


def test_input_without_an_index_is_paired_by_position():
    assert tree.fit(X, T[::-1].to_numpy()) == tree.fit(X.to_dict("list"), T[::-1]) != tree.fit(X, T)
    reversed_rows = np.arange(20)[::-1]
    assert tree.fit(expect(table.of(X[::-1])).take(reversed_rows), T) == tree.fit(X, T)


def test_column_that_a_model_does_not_read_may_have_another_index():
    assert expect(fit_tree()({"size": X["size"], "noise": ONES, "unused": T[::-1]})) == T


def test_custom_classifier_may_build_a_frame_with_a_new_index():
    def fit_rebuilt_frame(x, t):
        return tree.classifier()(pd.DataFrame(x.to_dict()), t)

    assert expect(expect(prepare.pipeline([], fit_rebuilt_frame)(X, T))(X)) == T


def test_index_is_restored_on_export_and_ignored_by_equality():
    x = expect(table.of(X.assign(kind="a")))
    assert x.to_pandas().index.equals(X.index) and expect(table.of(X)).to_pandas().equals(X)
    assert expect(fit_tree()(X)).to_pandas().equals(T)
    assert x == expect(table.of(x.to_dict())) and x["size"] == X["size"].reset_index(drop=True)


def test_mask_with_another_index_raises():
    column = expect(table.column(T))
    with pytest.raises(FoldmlError, match="pandas index"):
        np.mean(column == T[::-1])
    with pytest.raises(FoldmlError, match="pandas index"):
        expect(table.of(X)).take(T[::-1] == 1)
    assert column.take(T == 1) == [1] * 10
