import pickle
import subprocess
import sys
from enum import Enum, IntEnum

import numpy as np
import pytest
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_diabetes, load_iris
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from foldml import expect, holdout, selection, table
from foldml.interop import _conversion, from_sklearn
from tests.support import assert_fails

X, T = load_iris(return_X_y=True)
PETS = {"pet": ["cat", "dog", None, "cat", "dog", "12"], "age": [1, 2, 3, None, 5, 6]}
SOUNDS = ["meow", "woof", "none", "meow", "woof", "beep"]


class Size(Enum):
    SMALL = "z"
    LARGE = "a"


class Level(IntEnum):
    LOW = 1
    HIGH = 5


def test_predictions_equal_the_estimators():
    fitted, reference = expect(from_sklearn(LinearSVC())(X, T)), LinearSVC().fit(X, T)
    assert expect(fitted(X)) == reference.predict(X).tolist()
    assert expect(fitted.one(X[60])) == reference.predict(X[60:61])[0]
    assert expect(fitted(X[:0])) == []
    assert_fails(fitted.probabilities(X), "no probabilities")
    assert pickle.loads(pickle.dumps(fitted))(X) == fitted(X)


def test_adapter_works_with_selection_evaluate():
    score = expect(selection.evaluate(from_sklearn(KNeighborsClassifier(1)), expect(holdout.train_test(X, T))))
    assert (score.train, score.test > 0.9) == (1.0, True)


def test_regressor_receives_the_weights():
    x, t = load_diabetes(return_X_y=True)
    weights = np.arange(len(t)) % 3
    fitted = expect(from_sklearn(Ridge())(x, expect(table.weighted(t, weights))))
    np.testing.assert_allclose(expect(fitted(x)), Ridge().fit(x, t, weights).predict(x))


@pytest.mark.parametrize(
    "labels",
    [("b", "a"), (7, -1), (True, False), (2.0, 1.0), (2**70, 1), ("a\0", "a"), (1, "1"), ((1, 2), (0, 1)), Size, Level],
    ids=str,
)
def test_labels_keep_their_value_and_type(labels):
    labels = list(labels)
    fitted = expect(from_sklearn(DecisionTreeClassifier())([[0], [1]], labels))
    predicted = list(expect(fitted([[0], [1]])))
    assert [(label, type(label)) for label in predicted] == [(label, type(label)) for label in labels]
    assert [dict(row) for row in expect(fitted.probabilities([[0]]))] == [{labels[0]: 1.0, labels[1]: 0.0}]


@pytest.mark.parametrize("labels", [["a", "b"], list(Level)])
def test_class_weight_can_refer_to_a_label(labels):
    classifier = from_sklearn(LogisticRegression(class_weight={labels[1]: 9, labels[0]: 1}))
    assert expect(expect(classifier([[0], [0]], labels)).one([0])) is labels[1]


def test_estimator_and_data_are_neither_mutated_nor_shared():
    estimator, x = make_pipeline(StandardScaler(copy=False), KNeighborsClassifier(1)), X.copy()
    classifier = from_sklearn(estimator)
    estimator.set_params(kneighborsclassifier__n_neighbors=150)
    fitted = expect(classifier(x, T))
    assert expect(fitted(x)) == T.tolist()
    assert (x == X).all()
    assert not hasattr(estimator[0], "mean_")


def test_weights_are_passed_to_every_step_that_supports_them():
    counts = np.arange(150) % 4
    classifier = from_sklearn(make_pipeline(StandardScaler(), LogisticRegression(tol=1e-10, solver="newton-cholesky")))
    weighted = expect(classifier(X, expect(table.weighted(T, counts))))
    repeated = expect(classifier(X.repeat(counts, axis=0), T.repeat(counts)))
    np.testing.assert_allclose(expect(weighted.probabilities(X)), expect(repeated.probabilities(X)), atol=1e-8)


def test_weights_follow_metadata_routing_when_it_is_enabled():
    with config_context(enable_metadata_routing=True):
        classifier = from_sklearn(make_pipeline(DummyClassifier().set_fit_request(sample_weight=True)))
        fitted = expect(classifier([[0]] * 3, expect(table.weighted([0, 0, 1], [1, 1, 8]))))
        assert expect(fitted.one([0])) == 1


@pytest.mark.parametrize("estimator", [KNeighborsClassifier(), make_pipeline(StandardScaler(), KNeighborsClassifier())])
def test_weights_fail_if_the_estimator_does_not_support_them(estimator):
    assert_fails(
        from_sklearn(estimator)(X, expect(table.weighted(T, T + 1))),
        "KNeighborsClassifier.fit has no sample_weight parameter",
    )


@pytest.mark.parametrize("frame_library", ["pandas", "polars"])
def test_pipeline_receives_text_and_missing_values_by_column_name(frame_library, monkeypatch):
    if frame_library == "polars":
        monkeypatch.setattr(_conversion, "find_spec", lambda _: None)
    steps = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["pet"]), (SimpleImputer(), ["age"]))
    fitted = expect(from_sklearn(make_pipeline(steps, LogisticRegression(alpha=0.01)))(PETS, SOUNDS))
    assert expect(fitted(PETS)) == SOUNDS
    assert expect(fitted.one({"age": 3, "pet": None, "extra": 1})) == "none"
    assert expect(fitted.one({"age": 6, "pet": 12})) == "beep"
    assert fitted.probabilities([{"age": 2, "pet": "yak"}]) == fitted.probabilities([{"age": 2, "pet": 99}])
    assert_fails(
        fitted.one({"age": "old", "pet": "cat"}), "x['age'], row 0: text 'old' in a column that was fitted as numbers"
    )


def test_unseen_text_is_passed_unchanged():
    estimator = make_pipeline(make_column_transformer((CountVectorizer(), "note")), LogisticRegression())
    fitted = expect(from_sklearn(estimator)({"note": ["good film", "bad film"]}, [True, False]))
    assert expect(fitted({"note": ["so good", "too bad"]})) == [True, False]


def test_unnamed_rows_may_contain_text():
    rows = [["a", 1], ["b", 1]]
    assert expect(expect(from_sklearn(make_pipeline(OneHotEncoder(), LinearSVC()))(rows, [0, 1]))(rows)) == [0, 1]


def test_estimator_exceptions_become_failures():
    assert_fails(from_sklearn(LinearSVC())(PETS, SOUNDS), "LinearSVC.fit raised ValueError", "cat")
    assert_fails(from_sklearn(LinearSVC(C=-1))(X, T), "LinearSVC.fit raised InvalidParameterError", "'C'")
    assert_fails(expect(from_sklearn(LinearSVC())(X, T)).one([1, 2, 3, None]), "LinearSVC.predict", "NaN")
    assert_fails(from_sklearn(Ridge())([[1]], ["a"]), "t contains text")


@pytest.mark.parametrize("estimator", [None, "svc", LinearSVC, StandardScaler(), [LinearSVC()]], ids=str)
def test_non_estimator_fails(estimator):
    assert_fails(from_sklearn(estimator)(X, T), "estimator is ", "expected a scikit-learn classifier or regressor")


class NanEstimator(BaseEstimator):
    def fit(self, x, t):
        self.classes_ = np.unique(t)
        return self

    def predict(self, x):
        return np.full(len(x), np.nan)

    def predict_proba(self, x):
        return np.full((len(x), len(self.classes_)), np.nan)


class NanClassifier(ClassifierMixin, NanEstimator): ...


class MisshapenClassifier(NanClassifier):
    def predict_proba(self, x):
        return np.ones(len(x))


class NanRegressor(RegressorMixin, NanEstimator): ...


def test_invalid_estimator_output_fails():
    fitted = expect(from_sklearn(NanClassifier())(X, T))
    assert_fails(fitted(X), "NanClassifier.predict(x) is", "one of 0, 1, 2")
    assert_fails(fitted.probabilities(X), "NanClassifier.predict_proba returned NaN")
    assert_fails(expect(from_sklearn(NanRegressor())(X, T))(X), "NanRegressor.predict(x), row 0: missing value")
    misshapen = expect(from_sklearn(MisshapenClassifier())(X, T))
    assert_fails(misshapen.probabilities(X), "shape (150,); expected (150, 3)")


def test_each_adapter_names_the_extra_if_scikit_learn_is_not_installed():
    program = """
import sys
sys.modules["sklearn"] = None
from foldml import interop
print(interop.from_sklearn(None)([[1]], [1]).failure())
interop.to_sklearn(None)
"""
    process = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert 'pip install ".[sklearn]"' in process.stdout
    assert "ModuleNotFoundError: " + process.stdout in process.stderr
