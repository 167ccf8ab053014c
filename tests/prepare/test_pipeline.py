import pickle

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from returns.result import Success

from foldml import datasets, expect, holdout, linear, logistic, prepare, table
from tests.support import assert_fails

STEPS = [prepare.flag_gaps(), prepare.impute(), prepare.standardize(), prepare.one_hot()]


def test_pipeline_equals_fitting_the_steps_and_then_the_model():
    x, t = datasets.penguins()
    classifier = prepare.pipeline(STEPS, logistic.classifier())
    fitted = expect(classifier(x, t))
    preparation, features = expect(prepare.fit_apply(STEPS, x))
    inner = expect(logistic.classifier()(features, t))
    assert fitted.model == prepare.Pipeline(preparation, inner)
    assert fitted.probabilities(x.to_pandas()) == inner.probabilities(features)
    assert expect(fitted(x)) == expect(inner(features)) == [expect(fitted.one(row)) for row in x.rows()]
    all_missing = dict.fromkeys(x.columns)
    assert expect(fitted.one(all_missing)) == expect(inner.one(expect(prepare.apply_one(preparation, all_missing))))
    assert pickle.loads(pickle.dumps((classifier, fitted))) == (classifier, fitted)
    assert_fails(fitted.one({"island": "Dream"}), "'bill_length_mm'", "missing")


@given(st.integers(0, 99), st.floats(-1e6, 1e6))
def test_test_rows_do_not_affect_the_fitted_pipeline(seed, replacement):
    x = {"a": [None if row % 5 == 0 else row * row for row in range(20)], "pet": list("abcd" * 5)}
    t, regressor = np.arange(20.0), prepare.pipeline(STEPS, linear.regressor())
    split = expect(holdout.train_test(x, t, seed=seed))
    for row in split.test_rows:
        x["a"][row], x["pet"][row] = replacement, "unseen"
    changed = expect(holdout.train_test(x, t, seed=seed))
    assert expect(regressor(changed.x_train, changed.t_train)) == expect(regressor(split.x_train, split.t_train))


def test_weights_reach_the_steps_and_the_model():
    received_labels = []
    spy = prepare.pipeline(
        [prepare.impute()], lambda x, t: received_labels.append(t) or Success(lambda new: Success(new["a"]))
    )
    fitted = expect(spy({"a": [0, 4]}, expect(table.weighted([0.0, 1.0], [1, 3]))))
    assert received_labels[0].weights.tolist() == [1, 3]
    assert fitted.one({"a": None}) == Success(3.0)
    assert_fails(fitted.probabilities({"a": [1]}), "no probabilities")


def test_dropped_column_is_optional_unless_columns_are_unnamed():
    regressor = prepare.pipeline([prepare.drop(["x0"])], linear.regressor())
    assert round(expect(expect(regressor({"x0": [5, 5], "x1": [1, 2]}, [2, 4])).one({"x1": 3}))) == 6
    fitted = expect(regressor([[5, 1], [5, 2]], [2, 4]))
    assert round(expect(fitted.one([0, 3]))) == 6
    assert_fails(fitted.one([3]), "1 column", "fitted on 2")


def test_invalid_classifier_fails():
    assert_fails(prepare.pipeline([], "tree")([[1]], [1]), "tree.classifier()")
    assert_fails(prepare.pipeline([], lambda x, t: None)([[1]], [1]), "Success")
    assert_fails(prepare.pipeline([], lambda x, t: Success(3))([[1]], [1]), "of_model")
