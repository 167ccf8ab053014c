"""What a user's fit, predict and probabilities functions receive, and what they may return."""

import numpy as np
import pytest
from returns.result import Success

from foldml import Probabilities, expect, holdout, metrics, of_model, selection, table, tree
from tests.support import assert_fails

X, T = {"patient": [1, 1, 2, 2, 3, 3, 4, 5], "age": list(range(8))}, ["a", "b"] * 4


def fit_columns(x, t):
    return Success(x.columns)


def predict_if_same_columns(columns, x):
    assert x.columns == columns
    return Success(["a"] * len(x))


def test_group_column_reaches_neither_fit_nor_predict():
    split = expect(holdout.train_test(X, T, by=holdout.ByGroup("patient")))
    fitted = expect(of_model(fit_columns, predict_if_same_columns)(split.x_train, split.t_train))
    assert fitted.model == fitted.columns == ("age",)
    for x in (split.x_test, expect(table.of(X)), X, {"age": [1]}):
        assert set(expect(fitted(x))) == {"a"}


def test_classifier_may_drop_the_hidden_group_column():
    def fit_without_groups(x, t):
        return table.drop(x, ["patient"]).bind(lambda features: tree.classifier()(features, t))

    folds = holdout.Grouped(groups="patient")
    assert selection.cross_validate(fit_without_groups, X, T, [metrics.accuracy], folds=folds) == (
        selection.cross_validate(tree.classifier(), X, T, [metrics.accuracy], folds=folds)
    )


def test_array_may_keep_its_group_column_at_prediction():
    x = np.column_stack(list(X.values()))
    split = expect(holdout.train_test(x, T, by=holdout.ByGroup("x0")))
    fitted = expect(tree.classifier()(split.x_train, split.t_train))
    assert fitted(x) == fitted({"x1": X["age"]})
    assert_fails(fitted(np.zeros((1, 3))), "x has 3 columns but the model was fitted on 1")


def test_public_function_with_another_signature_is_a_failure():
    expected = "cannot be called with these arguments"
    assert_fails(selection.cross_validate(table.of, X, T, [metrics.accuracy]), "classifier", expected)
    assert_fails(metrics.of_predictions("m", table.column, higher_is_better=True)(T, T), "metric", expected)
    assert_fails(metrics.score(tree.classifier(), X, T), "predictor", expected)
    assert_fails(of_model(table.of, tree.predict)(X, T), "fit function", expected)
    assert_fails(expect(of_model(tree.fit, table.of)(X, T))(X), "predict function", expected)


def test_type_error_inside_a_function_propagates():
    with pytest.raises(TypeError, match="has no len"):
        of_model(lambda x, t: len(1), tree.predict)(X, T)


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        (np.ones((8, 1)), "expected Probabilities"),
        (Probabilities(("a",), np.ones((1, 1))), "returned 1 row but x has 8"),
        (Probabilities(("a", "a"), np.ones((8, 2))), "distinct, hashable"),
        (Probabilities(("a", "b"), np.ones((8, 1))), "shape (8, 1)"),
        (Probabilities(("a",), [[1.0]] * 8), "type list"),
    ],
)
def test_ill_formed_probabilities_are_a_failure(output, expected):
    fitted = expect(of_model(fit_columns, predict_if_same_columns, lambda model, x: Success(output))(X, T))
    assert_fails(fitted.probabilities(X), expected)
