"""Dtypes, column names, weights and groups pass through both adapters."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from returns.result import Success
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from foldml import expect, holdout, metrics, selection, table, tree
from foldml.interop import _conversion, from_sklearn, to_sklearn

COLORS = ["red", "green", "blue"] * 40
IS_GREEN = [color == "green" for color in COLORS]
GENERATOR = np.random.default_rng(0)
X, WEIGHTS, GROUPS = GENERATOR.normal(size=(120, 2)), GENERATOR.random(120), np.arange(120) // 10
T = X[:, 0] + GENERATOR.normal(size=120) > 0


class RecordingClassifier(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.inputs_, self.classes_ = [X], np.unique(y)
        return self

    def predict(self, X):
        self.inputs_.append(X)
        return np.repeat(self.classes_[0], len(X))


@pytest.mark.parametrize(
    "x",
    [
        pd.DataFrame({"color": pd.Categorical(COLORS), "note": COLORS}),
        pl.DataFrame({"color": pl.Series(COLORS, dtype=pl.Categorical), "note": COLORS}),
        pl.DataFrame({"color": pl.Series(COLORS, dtype=pl.Enum(["red", "green", "blue"])), "note": COLORS}),
        pa.table({"color": pa.array(COLORS).dictionary_encode(), "note": COLORS}),
    ],
    ids=["pandas", "Polars", "Polars Enum", "Arrow"],
)
def test_categorical_dtype_survives_a_holdout_and_keeps_its_codes(x):
    split = expect(holdout.train_test(x, IS_GREEN))
    fitted = expect(from_sklearn(RecordingClassifier())(split.x_train, split.t_train))
    expect(fitted({"note": ["a"] * 4, "color": [" RED", "amber", None, "green"]}))
    training_frame, new_frame = fitted.model.estimator.inputs_
    assert [isinstance(dtype, pd.CategoricalDtype) for dtype in training_frame.dtypes] == [True, False]
    assert list(new_frame["color"].cat.categories) == ["blue", "green", "red", "amber"]
    assert new_frame["color"].cat.codes.tolist() == [2, 3, -1, 1]


@pytest.mark.parametrize("has_pandas", [True, False])
@pytest.mark.parametrize(
    "estimator",
    [
        HistGradientBoostingClassifier(max_iter=20),
        DecisionTreeClassifier(max_depth=1, categorical_features="from_dtype"),
    ],
)
def test_estimator_that_reads_dtypes_receives_text_as_categories(estimator, has_pandas, monkeypatch):
    monkeypatch.setattr(_conversion, "find_spec", lambda _: has_pandas)
    fitted = expect(from_sklearn(estimator)({"color": COLORS}, IS_GREEN))
    assert list(expect(fitted({"color": ["green", "red", "unseen"]}))) == [True, False, False]


def test_group_column_is_not_passed_to_the_estimator():
    split = expect(holdout.train_test({"patient": GROUPS, "age": X[:, 0]}, T, by=holdout.ByGroup("patient")))
    fitted = expect(from_sklearn(RecordingClassifier())(split.x_train, split.t_train))
    assert list(fitted.model.estimator.inputs_[0].columns) == ["age"]
    assert to_sklearn(tree.classifier()).fit(split.x_train, list(split.t_train)).fitted_.columns == ("age",)


@pytest.mark.parametrize("has_routing", [True, False])
def test_weights_reach_every_step_of_a_pipeline(has_routing):
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    with config_context(enable_metadata_routing=has_routing):
        fitted = expect(from_sklearn(pipeline)(X, expect(table.weighted(T, WEIGHTS))))
    pipeline.fit(X, T, standardscaler__sample_weight=WEIGHTS, logisticregression__sample_weight=WEIGHTS)
    assert expect(fitted.probabilities(X)).values == pytest.approx(pipeline.predict_proba(X))


def test_routing_follows_a_declined_request_and_an_alias():
    with config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(
            StandardScaler().set_fit_request(sample_weight=False),
            LogisticRegression().set_fit_request(sample_weight="cost"),
        )
        fitted = expect(from_sklearn(pipeline)(X, expect(table.weighted(T, WEIGHTS))))
        pipeline.fit(X, T, cost=WEIGHTS)
    assert expect(fitted.probabilities(X)).values == pytest.approx(pipeline.predict_proba(X))


@pytest.mark.parametrize("has_routing", [True, False])
def test_outer_groups_and_weights_reach_a_grid_search(has_routing):
    search = GridSearchCV(LogisticRegression(), {"alpha": [0.1, 10.0]}, cv=GroupKFold(3))
    folds, t = holdout.Grouped(groups=GROUPS, k=3), expect(table.weighted(T, WEIGHTS))
    with config_context(enable_metadata_routing=has_routing):
        scores = expect(selection.cross_validate(from_sklearn(search), X, t, [metrics.accuracy], folds=folds))
    assert scores.mean > 0.65


def test_routed_weights_and_groups_reach_a_foldml_classifier():
    received = []

    def record_fit(x, t):
        received.append((x.row_keys.values, t.weights))
        return Success(lambda rows: Success([True] * len(rows)))

    with config_context(enable_metadata_routing=True):
        estimator = to_sklearn(record_fit).set_fit_request(sample_weight=True, groups=True)
        pipeline = make_pipeline(estimator.set_score_request(sample_weight=False))
        cross_validate(pipeline, X, T, cv=GroupKFold(2), params={"sample_weight": WEIGHTS, "groups": GROUPS})
    for (rows, _), (codes, weights) in zip(GroupKFold(2).split(X, T, GROUPS), received, strict=True):
        assert np.array_equal(weights, WEIGHTS[rows]) and np.array_equal(codes, pd.factorize(GROUPS[rows])[0])


def test_column_names_of_a_table_are_recorded_and_checked():
    x = expect(table.of({"a": X[:, 0], "b": X[:, 1]}))
    estimator = to_sklearn(tree.classifier()).fit(x, T)
    assert list(estimator.feature_names_in_) == ["a", "b"]
    assert np.array_equal(estimator.predict(x.pick([1, 0])), T) and np.array_equal(estimator.predict(x.to_pandas()), T)
    with pytest.raises(ValueError, match="same order"):
        estimator.predict(x.pick([1, 0]).to_pandas())
