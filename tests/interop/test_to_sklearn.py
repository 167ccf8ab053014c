import numpy as np
import pandas as pd
import pytest
from returns.result import Success
from sklearn.base import clone
from sklearn.datasets import load_diabetes, load_wine
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from foldml import FoldmlError, datasets, expect, forest, linear, logistic, prepare, tree
from foldml.interop import from_sklearn, to_sklearn, to_sklearn_regressor

X, T = load_wine(return_X_y=True)
SMALL_FOREST = forest.Settings(n_trees=10)
BOOTSTRAP_FAILURES = {"check_sample_weight_equivalence_on_dense_data"}


@pytest.mark.parametrize(
    ("estimator", "expected_failures"),
    [
        (to_sklearn(tree.classifier()), set()),
        (to_sklearn(logistic.classifier()), set()),
        (to_sklearn(forest.classifier(SMALL_FOREST)), BOOTSTRAP_FAILURES),
        (to_sklearn_regressor(tree.regressor()), set()),
        (to_sklearn_regressor(forest.regressor(SMALL_FOREST)), BOOTSTRAP_FAILURES),
        (to_sklearn_regressor(linear.regressor()), set()),
        (to_sklearn_regressor(linear.regressor(linear.Ridge())), set()),
        (to_sklearn_regressor(linear.regressor(linear.Lasso())), set()),
    ],
    ids=["tree", "logistic", "forest", "regression tree", "regression forest", "least squares", "ridge", "lasso"],
)
def test_check_estimator_passes(estimator, expected_failures):
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    failed = {result["check_name"]: result["exception"] for result in results if result["status"] == "failed"}
    assert set(failed) == expected_failures, failed
    assert len(results) > 40


def test_estimator_works_in_a_pipeline_and_cross_val_score():
    folds, settings = KFold(3, shuffle=True, random_state=0), logistic.Settings(l2=30)
    estimator = make_pipeline(StandardScaler(), to_sklearn(logistic.classifier(settings)))

    def compute_negative_loss(train, test):
        probabilities = expect(logistic.probabilities(expect(logistic.fit(X[train], T[train], settings)), X[test]))
        return -expect(logistic.cross_entropy(T[test], probabilities))

    scores = cross_val_score(estimator, X, T, cv=folds, scoring="neg_log_loss", error_score="raise")
    assert scores == pytest.approx([compute_negative_loss(*rows) for rows in folds.split(X)])


def test_grid_search_sets_the_fields_of_the_settings():
    estimator = to_sklearn(tree.classifier(tree.Settings(min_leaf=2)))
    search = GridSearchCV(estimator, {"max_depth": np.array([0, 1, 3])}, error_score="raise").fit(X, T)
    assert search.best_estimator_.classifier == tree.classifier(tree.Settings(min_leaf=2, max_depth=3))
    assert search.best_estimator_.fitted_.model == expect(tree.fit(X, T, tree.Settings(min_leaf=2, max_depth=3)))
    assert estimator.get_params()["max_depth"] is None


def test_grid_search_replaces_the_settings_inside_a_pipeline():
    regressor = prepare.pipeline([prepare.standardize()], linear.regressor())
    grid = {"settings": [linear.Lasso()], "alpha": [1e9, 2.0]}
    search = GridSearchCV(to_sklearn_regressor(regressor), grid, error_score="raise")
    best = search.fit(*load_diabetes(return_X_y=True)).best_estimator_
    assert clone(best).get_params()["settings"] == linear.Lasso(alpha=2.0)


def test_unknown_parameter_error_lists_the_valid_names():
    with pytest.raises(ValueError, match=r"'depth'.*'max_depth'"):
        to_sklearn(tree.classifier()).set_params(depth=1)


def test_text_and_missing_values_are_accepted_in_frames_lists_and_tables():
    x, t = datasets.penguins()
    expected = expect(expect(tree.classifier()(x, t))(x))
    for rows in (x.to_pandas(), x.to_polars(), x, x.to_numpy().tolist()):
        assert expected == to_sklearn(tree.classifier()).fit(rows, list(t)).predict(rows).tolist()


def test_array_is_accepted_after_fitting_on_a_frame():
    estimator = to_sklearn(tree.classifier()).fit(pd.DataFrame(X).add_prefix("c"), T)
    with pytest.warns(UserWarning, match="feature names"):
        assert (estimator.predict(X) == T).all()


def test_class_with_zero_weight_keeps_its_probability_column():
    probabilities = to_sklearn(logistic.classifier()).fit(X, T, sample_weight=T != 1).predict_proba(X)
    assert probabilities.shape == (len(X), 3)
    assert (probabilities[:, 1] == 0).all()
    assert (probabilities[T == 2, 2] > 0.5).all()


def test_custom_classifier_function_is_accepted():
    estimator = to_sklearn(lambda x, t: Success(lambda rows: Success([t[0]] * len(rows)))).fit(X, T)
    assert estimator.score(X, T) == np.mean(T[0] == T)
    assert not hasattr(estimator, "predict_proba")


def test_failures_are_raised_with_their_message():
    with pytest.raises(FoldmlError, match="separable"):
        to_sklearn(logistic.classifier(logistic.Settings(l2=0))).fit(X, T)
    with pytest.raises(FoldmlError, match=r"contains the continuous value .* Use a regression model"):
        to_sklearn(linear.regressor()).fit(X, T).predict(X)


def test_round_trip_through_both_adapters_preserves_predictions():
    x, t = datasets.penguins()
    direct, round_tripped = (
        expect(classifier(x, t)) for classifier in (tree.classifier(), from_sklearn(to_sklearn(tree.classifier())))
    )
    assert (round_tripped(x), round_tripped.probabilities(x)) == (direct(x), direct.probabilities(x))
