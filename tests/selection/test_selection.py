import json
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from returns.result import Success
from sklearn import model_selection
from sklearn.linear_model import Ridge

from foldml import datasets, expect, files, forest, holdout, linear, logistic, metrics, prepare, selection, table, tree
from foldml._base.messages import Parameter
from foldml.selection import Experiment
from tests.support import GOLDEN, assert_fails, golden, shared


def fit_first_label(x, t):
    return Success(lambda new: Success([t[0]] * len(new)))


def build_ridge(alpha):
    return linear.regressor(linear.Ridge(alpha=alpha))


@pytest.mark.parametrize("name", ["iris_ja_gaps", "wine"])
def test_evaluate_matches_the_haskell_edition(name):
    golden_data = golden(f"{name}.seed0.json")
    split = expect(
        holdout.train_test(
            *expect(table.labels(expect(files.read_csv(GOLDEN / golden_data["file"])), golden_data["target"]))
        )
    )
    for reference in golden_data["trees"]:
        classifier = prepare.pipeline(
            [prepare.impute()], tree.classifier(tree.Settings(max_depth=reference["max_depth"]))
        )
        assert selection.evaluate(classifier, split) == Success(
            selection.Score(reference["train_accuracy"], reference["test_accuracy"])
        )


def test_evaluate_and_compare_accept_built_in_classifiers_and_functions():
    split = expect(holdout.train_test(*datasets.iris()))
    classifiers = [tree.classifier(), logistic.classifier(), forest.classifier(), fit_first_label]
    assert [expect(selection.evaluate(classifier, split)).test > 0.9 for classifier in classifiers] == [
        True,
        True,
        True,
        False,
    ]
    comparison = expect(selection.compare(classifiers, split))
    assert comparison.scores == tuple(expect(selection.evaluate(classifier, split)) for classifier in classifiers)
    assert_fails(selection.compare({"custom": fit_first_label}, split, metrics.log_loss), "Classifier custom")
    assert expect(selection.evaluate(logistic.classifier(), split, metrics.log_loss)).test < 0.3
    assert_fails(selection.evaluate(fit_first_label, split, metrics.log_loss), "no probabilities")
    assert_fails(selection.evaluate(fit_first_label, holdout.train_test(*datasets.iris())), "TrainTest")


def test_ridge_experiments_on_diabetes_match_the_haskell_edition():
    golden_data = json.loads(shared("golden/diabetes.seed0.json").read_text())
    columns = [*golden_data["columns"], golden_data["target"]]
    data = expect(prepare.without_outliers(expect(files.read_csv(shared("golden/diabetes.csv"))), columns))
    split = expect(holdout.train_validation_test(*expect(table.targets(data, golden_data["target"]))))
    steps = [prepare.keep(golden_data["columns"]), prepare.standardize(), prepare.polynomial()]
    search = expect(
        selection.experiments(
            lambda alpha: prepare.pipeline(steps, build_ridge(alpha)),
            [reference["alpha"] for reference in golden_data["ridge"]],
            split,
            metrics.r2,
            measures={"l1_norm": lambda fitted: linear.coefficient_abs_sum(fitted.model.inner.model)},
        )
    )
    for actual, reference in zip(search.experiments, golden_data["ridge"], strict=True):
        expected = reference["train_r2"], reference["validation_r2"], reference["coefficient_abs_sum"]
        assert (actual.train, actual.validation, dict(actual.measures)["l1_norm"]) == pytest.approx(expected, rel=1e-9)
    assert search.best.settings == golden_data["chosen_alpha"]
    assert expect(metrics.score(search.fitted, split.x_test, split.t_test, metrics.r2)) == pytest.approx(
        golden_data["test_r2_chosen"]
    )


@given(st.lists(st.integers(0, 3), min_size=1), st.booleans())
def test_the_earlier_experiment_wins_a_tie(scores, higher_is_better):
    experiments = [Experiment(index, 0.0, score, higher_is_better) for index, score in enumerate(scores)]
    assert expect(selection.best(experiments)).settings == scores.index((max if higher_is_better else min)(scores))


def test_the_earlier_candidate_wins_a_tie_and_its_model_is_kept():
    def build_tree(depth):
        return tree.classifier(tree.Settings(max_depth=depth))

    x, t = datasets.iris()
    holdout_search = selection.experiments(build_tree, [1, 40, 30, 50], expect(holdout.train_validation_test(x, t)))
    for search in map(expect, (holdout_search, selection.search(build_tree, [1, 40, 30, 50], x, t))):
        assert len({experiment.validation for experiment in search.experiments[1:]}) == 1
        assert search.best.settings == 40 and tree.depth(search.fitted.model) > 1


def test_best_rejects_incomparable_experiments():
    assert_fails(selection.best([]), "at least one")
    assert_fails(selection.best([Experiment(0, 0, np.nan)]), "experiments[0].validation is nan")
    assert_fails(selection.best([Experiment(0, 0, 0), Experiment(0, 0, 0, False)]), "one metric")


RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(40, 12))
Y = X[:, 0] + RANDOM.normal(size=40)
FOLD_INDICES = [(fold.train, fold.test) for fold in expect(holdout.folds(X, Y))]


def test_fold_scores_and_predictions_match_scikit_learn():
    actual = expect(selection.cross_validate(build_ridge(3), X, Y, [metrics.r2, metrics.mae]))
    expected = model_selection.cross_validate(
        Ridge(3), X, Y, cv=FOLD_INDICES, scoring=["r2", "neg_mean_absolute_error"]
    )
    assert actual[metrics.mae].folds == pytest.approx(-expected["test_neg_mean_absolute_error"])
    assert (actual.mean, actual.spread) == pytest.approx((expected["test_r2"].mean(), expected["test_r2"].std()))
    out_of_fold = expect(selection.out_of_fold(build_ridge(3), X, Y))
    assert list(out_of_fold.predicted) == pytest.approx(
        model_selection.cross_val_predict(Ridge(3), X, Y, cv=FOLD_INDICES)
    )
    assert (out_of_fold.rows, out_of_fold.actual) == (list(range(40)), list(Y))


def test_search_minimizes_an_error_metric_like_grid_search():
    alphas, progress_calls = [1e4, 0.1, 20], []
    actual = expect(
        selection.search(build_ridge, alphas, X, Y, metrics.rmse, progress=lambda *step: progress_calls.append(step))
    )
    expected = model_selection.GridSearchCV(
        Ridge(), {"alpha": alphas}, cv=FOLD_INDICES, scoring="neg_root_mean_squared_error", return_train_score=True
    ).fit(X, Y)
    assert [experiment.validation for experiment in actual.experiments] == pytest.approx(
        -expected.cv_results_["mean_test_score"]
    )
    assert [experiment.train for experiment in actual.experiments] == pytest.approx(
        -expected.cv_results_["mean_train_score"]
    )
    assert actual.best.settings == expected.best_params_["alpha"]
    assert actual.fitted == expect(build_ridge(actual.best.settings)(X, Y))
    assert progress_calls == [(count, 15) for count in range(1, 16)]
    assert pickle.loads(pickle.dumps(actual)) == actual


def test_weights_apply_to_fitting_and_scoring_in_each_fold():
    weights = RANDOM.integers(1, 4, 40)
    actual = expect(selection.cross_validate(build_ridge(3), X, expect(table.weighted(Y, weights)), metrics.r2))
    expected = [
        Ridge(3).fit(X[train], Y[train], weights[train]).score(X[test], Y[test], weights[test])
        for train, test in FOLD_INDICES
    ]
    assert actual[metrics.r2].folds == pytest.approx(expected)


def test_out_of_fold_rows_stay_aligned_with_absent_classes_and_untested_rows():
    x, t = [[0], [1], [10], [11], [20]], ["b", "b", "c", "c", "a"]
    assert expect(selection.out_of_fold(tree.classifier(), x, t)).predicted == ["b", "b", "c", "c", "c"]
    out_of_fold = expect(selection.out_of_fold_probabilities(tree.classifier(), x, t)).predicted
    assert (out_of_fold.classes, out_of_fold.values.argmax(axis=1).tolist()) == (("a", "b", "c"), [1, 1, 2, 2, 2])
    time_ordered = expect(selection.out_of_fold(fit_first_label, x, t, folds=holdout.TimeOrdered(k=2)))
    assert (time_ordered.rows, time_ordered.actual, time_ordered.predicted) == ([3, 4], ["c", "a"], ["b", "b"])


def test_a_failure_names_its_fold_and_candidate():
    assert_fails(
        selection.cross_validate(build_ridge(1), X, np.ones(40), metrics.r2), "Fold 1 of 5", "scoring", "constant"
    )
    assert_fails(
        selection.search(build_ridge, [1, -1], X, Y, metrics.r2), "Fold 1 of 5", "candidate 2 (-1)", "training", "alpha"
    )
    assert_fails(
        selection.experiments(build_ridge, [1, -1], expect(holdout.train_validation_test(X, Y)), metrics.r2),
        "candidate -1",
        "alpha",
    )


def test_wrapped_failures_keep_their_segments():
    def fail_on_all_rows(x, t):
        return build_ridge(-1 if len(x) == len(X) else 1)(x, t)

    for result in (
        selection.cross_validate(build_ridge(-1), X, Y, metrics.r2),
        selection.out_of_fold(build_ridge(-1), X, Y),
        selection.compare([build_ridge(-1)], expect(holdout.train_test(X, Y)), metrics.r2),
        selection.search(build_ridge, [-1], X, Y, metrics.r2),
        selection.search(lambda _: fail_on_all_rows, [1], X, Y, metrics.r2),
        selection.experiments(build_ridge, [-1], expect(holdout.train_validation_test(X, Y)), metrics.r2),
    ):
        assert Parameter("alpha") in result.failure().segments


@pytest.mark.parametrize(
    ("options", "fragment"),
    [
        ({"metric": "r2"}, "metrics.accuracy"),
        ({"metric": metrics.accuracy}, "metrics.r2"),
        ({"metric": metrics.log_loss}, "metrics.r2"),
        ({"folds": 5}, "Shuffled"),
        ({"executor": 2}, "Executor"),
        ({"batches": 0}, "batches"),
        ({"progress": True}, "progress"),
        ({"candidates": []}, "at least one"),
        ({"make": None}, "tree.classifier"),
        ({"make": tree.regressor(), "candidates": [tree.Settings()]}, "tree.classifier"),
        ({"t": Y[:5]}, "5 labels"),
    ],
)
def test_invalid_search_arguments_fail(options, fragment):
    assert_fails(
        selection.search(**{"make": build_ridge, "candidates": [1], "x": X, "t": Y, "metric": metrics.r2, **options}),
        fragment,
    )


def test_passing_a_factory_as_the_classifier_fails():
    assert_fails(selection.cross_validate(tree.classifier, *datasets.iris()), "tree.classifier()")


def test_results_print_as_tables_and_escape_names_in_html():
    custom_metric = metrics.of_predictions("<b>", metrics.accuracy, higher_is_better=True)
    search = expect(
        selection.search(
            tree.classifier, [tree.Settings(max_depth=depth) for depth in (1, 3)], *datasets.iris(), custom_metric
        )
    )
    header, _, best_line = str(search).splitlines()
    assert header.split() == ["max_depth", "train", "<b>", "validation", "<b>", "spread"]
    assert best_line.startswith("3") and best_line.endswith("best")
    for result in search, expect(selection.cross_validate(fit_first_label, *datasets.iris(), custom_metric)):
        assert "&lt;b&gt;" in result._repr_html_()
