import pickle

import numpy as np
import pytest

from foldml import datasets, expect, forest, holdout, linear, logistic, metrics, prepare, selection, store, table, tree
from tests.support import assert_fails

RANDOM = np.random.default_rng(0)
SIZES = RANDOM.normal(size=300)
X = expect(table.of({"size": SIZES, "shop": RANDOM.choice(["a", "b", None], 300)}))
T = np.where(SIZES + RANDOM.normal(size=300) > 1.8, "alarm", "fine").tolist()
CLASSIFIER = prepare.pipeline([prepare.one_hot()], logistic.classifier())


@pytest.mark.parametrize("label", ["alarm", "fine"])
@pytest.mark.parametrize("metric", [metrics.f1("alarm"), metrics.cost("alarm", false_positive=1, false_negative=9)])
def test_tuned_threshold_is_optimal_out_of_fold(label, metric):
    fitted = expect(selection.tuned_threshold(CLASSIFIER, label, metric)(X, T))
    out_of_fold = expect(selection.out_of_fold_probabilities(CLASSIFIER, X, T, folds=holdout.Stratified()))
    (other_label,) = set(T) - {label}

    def apply_threshold(probabilities, threshold):
        return np.where(expect(probabilities.of(label)).array >= threshold, label, other_label).tolist()

    scores = [
        expect(metric(T, apply_threshold(out_of_fold.predicted, threshold)))
        for threshold in expect(out_of_fold.predicted.of(label))
    ]
    best_score = (max if metric.higher_is_better else min)(scores)
    assert expect(metric(T, apply_threshold(out_of_fold.predicted, fitted.model.threshold))) == pytest.approx(
        best_score
    )
    assert fitted.model.inner == expect(CLASSIFIER(X, T))
    assert expect(fitted(X)) == apply_threshold(expect(fitted.probabilities(X)), fitted.model.threshold)
    assert expect(fitted(X)) == [expect(fitted.one(row)) for row in X.rows()]
    assert pickle.loads(pickle.dumps(fitted)) == fitted


def test_tuning_improves_the_cross_validated_f1_score():
    untuned, tuned = (
        expect(selection.cross_validate(classifier, X, T, metrics.f1("alarm"), folds=holdout.Stratified())).mean
        for classifier in (CLASSIFIER, selection.tuned_threshold(CLASSIFIER, "alarm"))
    )
    assert tuned > untuned


@pytest.mark.parametrize("classifier", [CLASSIFIER, tree.classifier(), forest.classifier(forest.Settings(n_trees=3))])
def test_probability_equal_to_the_threshold_predicts_the_label(classifier):
    fitted = expect(classifier(X, T))
    probability = expect(fitted.probabilities(X))[0]["alarm"]
    assert expect(expect(selection.with_threshold(fitted, "alarm", probability))(X))[0] == "alarm"


def test_threshold_above_every_probability_can_be_saved_and_set(tmp_path):
    cost_metric = metrics.cost("alarm", false_positive=100, false_negative=1)
    fitted = expect(selection.tuned_threshold(tree.classifier(), "alarm", cost_metric)(X, T))
    assert fitted.model.threshold > 1 and set(expect(fitted(X))) == {"fine"}
    assert expect(store.load(expect(store.save(fitted, tmp_path / "model")), store.fitted(str))) == fitted
    assert expect(selection.with_threshold(fitted.model.inner, "alarm", fitted.model.threshold)) == fitted


def test_invalid_threshold_arguments_fail():
    fitted = expect(CLASSIFIER(X, T))
    assert_fails(selection.with_threshold(fitted, "alert", 0.5), "'alert' is not a class")
    assert_fails(selection.with_threshold(fitted, np.array(T), 0.5), "is not a class")
    assert_fails(selection.with_threshold(fitted, "alarm", 2), "threshold is 2")
    assert_fails(selection.with_threshold(expect(linear.regressor()([[1], [2]], [1, 2])), 1, 0.5), "no probabilities")
    assert_fails(selection.tuned_threshold(CLASSIFIER, "setosa")(*datasets.iris()), "two classes")
    assert_fails(selection.tuned_threshold(CLASSIFIER, "alarm", metrics.log_loss)(X, T), "PredictionMetric")
