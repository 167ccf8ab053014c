"""Common inputs either work or fail with a message that states the remedy."""

from itertools import count

import numpy as np
import pytest
from returns.result import Success
from sklearn.model_selection import KFold
from sklearn.svm import SVC

from foldml import expect, explain, forest, holdout, interop, linear, logistic, metrics, prepare, selection, table, tree
from foldml._model import classifier
from tests.support import assert_fails

X, TARGETS = {"a": np.arange(40.0)}, np.arange(40.0) * 10
FLOAT_CLASSES = (np.arange(40) >= 20).astype(float)


@pytest.mark.parametrize("metric", [metrics.accuracy, metrics.macro_f1, metrics.log_loss])
@pytest.mark.parametrize(
    "regressor",
    [tree.regressor(), forest.regressor(), linear.regressor(), prepare.pipeline([prepare.impute()], tree.regressor())],
)
def test_classification_metric_rejects_a_built_in_regressor(regressor, metric):
    fitted = expect(regressor(X, TARGETS))
    for result in (
        selection.cross_validate(regressor, X, TARGETS, metric),
        selection.evaluate(regressor, expect(holdout.train_test(X, TARGETS)), metric),
        selection.search(lambda _: regressor, [1], X, TARGETS, metric),
        metrics.score(fitted, X, TARGETS, metric),
        explain.permutation(fitted, X, TARGETS, metric),
    ):
        assert_fails(result, "regressor", "metrics.r2")


def build_median_model(label_type):
    return lambda x, t: Success(lambda new: Success([label_type(sorted(t)[len(t) // 2])] * len(new)))


@pytest.mark.parametrize(
    "regressor",
    [
        build_median_model(float),
        build_median_model(int),
        prepare.pipeline([prepare.impute()], build_median_model(float)),
        classifier.of_model(build_median_model(float), lambda predictor, x: predictor(x)),
        lambda x, t: tree.regressor()(x, t).map(lambda fitted: lambda new: fitted(new)),
    ],
)
@pytest.mark.parametrize("label_type", [float, int])
def test_classification_metric_rejects_a_custom_regressor_with_integer_predictions(regressor, label_type):
    x, t = {"a": np.arange(200.0)}, np.arange(200).astype(label_type)
    assert_fails(selection.cross_validate(regressor, x, t), "regressor", "metrics.r2")
    features, targets = expect(table.of(x)), expect(table.column(t))

    def compute_mean_absolute_error(fold):
        predictor = expect(regressor(features.take(fold.train), targets.take(fold.train)))
        return np.abs(t[fold.test] - np.array(expect(predictor(features.take(fold.test))))).mean()

    errors = list(map(compute_mean_absolute_error, expect(holdout.folds(x, t))))
    assert expect(selection.cross_validate(regressor, x, t, metrics.mae))[metrics.mae].folds == pytest.approx(errors)


@pytest.mark.parametrize(
    ("model", "label_type"),
    [(build_median_model(int), int), (build_median_model(str), str), (interop.from_sklearn(SVC()), float)],
)
def test_many_classes_are_not_mistaken_for_regression_targets(model, label_type):
    x, t = {"a": np.arange(600.0)}, [label_type(row // 20) for row in range(600)]
    predicted = expect(selection.out_of_fold(model, x, t)).predicted
    expected_accuracy = np.mean([label == actual for label, actual in zip(predicted, t, strict=True)])
    assert expect(selection.cross_validate(model, x, t)).mean == pytest.approx(expected_accuracy)


def fit_step_function(x, t):
    return Success(lambda new: Success([float(value >= 20) for value in new["a"]]))


@pytest.mark.parametrize(
    "model",
    [
        tree.classifier(),
        interop.from_sklearn(SVC()),
        fit_step_function,
        prepare.pipeline([prepare.impute()], fit_step_function),
        classifier.of_model(fit_step_function, lambda predictor, x: predictor(x)),
    ],
)
def test_classes_may_be_floats(model):
    assert expect(selection.cross_validate(model, X, FLOAT_CLASSES)).mean > 0.9


def test_candidates_may_be_an_array_or_a_generator():
    def build_ridge(alpha):
        return linear.regressor(linear.Ridge(alpha=alpha))

    def search_alphas(candidates):
        return selection.search(build_ridge, candidates, X, TARGETS, metrics.r2)

    alphas = np.logspace(-1, 1, 3)
    assert (
        expect(search_alphas(alphas))
        == expect(search_alphas(iter(alphas.tolist())))
        == expect(search_alphas(alphas.tolist()))
    )
    for unordered_or_infinite in {1.0, 2.0}, count():
        assert_fails(search_alphas(unordered_or_infinite), "candidates is", "a list, array or generator")


def test_given_folds_may_be_a_generator():
    folds_from_generator = holdout.Given(KFold(3).split(TARGETS))
    assert folds_from_generator == holdout.Given(list(KFold(3).split(TARGETS)))
    assert (
        len(expect(holdout.folds(X, TARGETS, folds_from_generator)))
        == len(expect(holdout.folds(X, TARGETS, folds_from_generator)))
        == 3
    )


@pytest.mark.parametrize("times", [["2024-03", "2023-12", "2024-01"], ["2025", "2023", "2024"]])
def test_month_and_year_texts_are_valid_times(times):
    split = holdout.train_test({"a": [0, 1, 2]}, [0, 1, 2], test_size=0.3, by=holdout.ByTime(times=times))
    assert expect(split).t_test == [0]


def test_per_row_groups_in_nested_folds_fail_and_suggest_a_column_name():
    tuned = selection.tuned_threshold(logistic.classifier(), 1.0, folds=holdout.Grouped(groups=np.arange(40) % 8))
    assert_fails(selection.cross_validate(tuned, X, FLOAT_CLASSES), "groups has 40 values", "pass its name")


@pytest.mark.parametrize(
    "folds",
    [
        lambda rows: holdout.Stratified(),
        lambda rows: holdout.Grouped(groups=rows % 7),
        lambda rows: holdout.TimeOrdered(k=2, times=-rows),
        lambda rows: holdout.Given([(np.flatnonzero(rows % 3 != k), np.flatnonzero(rows % 3 == k)) for k in range(3)]),
    ],
)
def test_tuned_threshold_ignores_rows_of_weight_zero(folds):
    rows = np.arange(60)
    x, t = np.random.default_rng(0).normal(size=(60, 1)) + rows[:, None] % 2, np.where(rows % 5, rows % 2, 2)
    has_weight = t != 2

    def tune_threshold(rows, *data):
        return expect(selection.tuned_threshold(logistic.classifier(), 1, folds=folds(rows))(*data)).model.threshold

    assert tune_threshold(rows, x, expect(table.weighted(t, has_weight))) == pytest.approx(
        tune_threshold(rows[has_weight], x[has_weight], t[has_weight])
    )


@pytest.mark.parametrize(("weight", "outputs"), [(0.01, ("k=a", "k.other")), (7, ("k=a", "k=b"))])
def test_row_counts_as_its_weight_and_at_least_one_for_min_count(weight, outputs):
    model = prepare.pipeline([prepare.one_hot(min_count=20)], logistic.classifier())
    t = expect(table.weighted([0, 1] * 14, [weight] * 28))
    assert expect(model({"k": ["a"] * 25 + ["b"] * 3}, t)).model.preparation.outputs == outputs
