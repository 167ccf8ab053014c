"""Client code that test_types.py checks with mypy, which also reports an unused `type: ignore`. It is never run."""

from typing import assert_type

from returns.result import Result, Success

from foldml import (
    Column,
    Fitted,
    Predictor,
    Probabilities,
    Table,
    datasets,
    expect,
    explain,
    forest,
    holdout,
    linear,
    logistic,
    metrics,
    prepare,
    selection,
    tree,
)


def fit_first_label(x: Table, t: Column[str]) -> Result[Predictor[str], str]:
    return Success(lambda new: Success([t[0]] * len(new)))


def check_inferred_types() -> None:
    x, t = datasets.iris()
    split = expect(holdout.train_test(x, t))
    assert_type(split, holdout.TrainTest[str])
    steps = [prepare.impute(), prepare.standardize()]
    selection.evaluate(lambda x, t: Success(lambda new: Success([t[0]] * len(new))), split)
    for built_in in [tree.classifier(), logistic.classifier(), forest.classifier()]:
        assert_type(selection.evaluate(built_in, split), Result[selection.Score, str])
    selection.compare(
        [
            tree.classifier(),
            logistic.classifier(),
            forest.classifier(),
            fit_first_label,
            lambda x, t: Success(lambda new: Success([t[0]] * len(new))),
        ],
        split,
    )
    selection.compare(
        {"tree": tree.classifier(), "custom": lambda x, t: Success(lambda new: Success([t[0]] * len(new)))}, split
    )
    for tuple_item in (tree.classifier(), logistic.classifier(), fit_first_label):
        selection.evaluate(tuple_item, split)
    [
        selection.evaluate(candidate, split)
        for candidate in (
            tree.classifier(),
            logistic.classifier(),
            lambda x, t: Success(lambda new: Success([t[0]] * len(new))),
        )
    ]
    for list_item in [tree.classifier(), prepare.pipeline(steps, logistic.classifier())]:
        selection.evaluate(list_item, split)

    classifier = prepare.pipeline(steps, logistic.classifier())
    fitted = expect(classifier(x, t))
    assert_type(fitted.model.inner.model, logistic.LogisticModel[str])
    assert_type(fitted.one({}), Result[str, str])
    assert_type(expect(prepare.pipeline(steps, linear.regressor())(x, [1.0])).model.inner.model, linear.LinearModel)
    assert_type(expect(prepare.pipeline(steps, fit_first_label)(x, t)).one({}), Result[str, str])

    metric_list = [metrics.accuracy, metrics.log_loss]
    selection.cross_validate(classifier, x, t, metric_list)
    expect(selection.cross_validate(classifier, x, t, [metrics.accuracy, metrics.f1("a"), metrics.roc_auc("a")]))[
        metrics.accuracy
    ]
    selection.cross_validate(linear.regressor(), x, [1.0], [metrics.r2, metrics.mae])
    selection.evaluate(classifier, split, metrics.r2)  # type: ignore[misc]
    metrics.f1("a")([1], [1])  # type: ignore[list-item]
    metrics.accuracy(t, expect(fitted(x)))
    metrics.log_loss(t, expect(fitted.probabilities(x)))
    metrics.roc_auc("a")(t, [0.5])
    metrics.roc_curve(t, expect(fitted.probabilities(x)), "a")
    assert_type(expect(selection.out_of_fold_probabilities(classifier, x, t)).predicted, Probabilities[str])

    tree_search = expect(selection.search(tree.classifier, [tree.Settings()], x, t))
    assert_type(tree_search.best.settings, tree.Settings)
    assert_type(tree_search.fitted, Fitted[tree.Tree[str], str])
    pipeline_search = expect(
        selection.search(
            lambda settings: prepare.pipeline(steps, logistic.classifier(settings)), [logistic.Settings()], x, t
        )
    )
    assert_type(pipeline_search.fitted.model.inner.model, logistic.LogisticModel[str])
    ridge_search = expect(
        selection.search(lambda alpha: linear.regressor(linear.Ridge(alpha=alpha)), [0.1], x, [1.0], metrics.r2)
    )
    assert_type(ridge_search.fitted.model, linear.LinearModel)

    tuned = expect(selection.tuned_threshold(classifier, "setosa")(x, t))
    assert_type(tuned.model.inner.model.inner.model, logistic.LogisticModel[str])
    assert_type(expect(explain.permutation(tuned, x, t, metrics.roc_auc("setosa")))["a"], float)
