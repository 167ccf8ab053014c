"""Predictions from float32 and integer arrays equal those from the same numbers as float64."""

import numpy as np
import pytest

from foldml import expect, forest, linear, logistic, of_model, prepare, table, tree
from tests.support import assert_fails

X = np.random.default_rng(0).uniform(0, 200, (9_001, 21))
T = X[:, 0] + X[:, 20]
MODELS = {
    "tree": (tree.regressor(), T),
    "forest": (forest.classifier(forest.Settings(n_trees=3)), T > 200),
    "linear": (linear.regressor(), T),
    "logistic": (logistic.classifier(), T > 200),
    "pipeline": (prepare.pipeline([prepare.standardize()], linear.regressor()), T),
}


def fit_model(name):
    classifier, t = MODELS[name]
    return expect(classifier(X[:300], t[:300]))


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("dtype", [np.float32, np.uint8, np.int32, np.int64, ">f4"])
@pytest.mark.parametrize("apply_layout", [np.ascontiguousarray, np.asfortranarray, lambda x: x[::-2], lambda x: x[:0]])
def test_predictions_equal_those_from_float64(name, dtype, apply_layout):
    model, x = fit_model(name), apply_layout(X.astype(dtype))
    assert model(x) == model(x.astype(np.float64))
    assert model.probabilities(x) == model.probabilities(x.astype(np.float64))


@pytest.mark.parametrize("name", MODELS)
def test_failure_has_the_row_index_in_the_array_not_in_the_block(name):
    x = X.astype(np.float32)
    x[8_500, 20] = np.inf
    assert_fails(fit_model(name)(x), "x['x20'], row 8500: infinite value")


def test_linear_models_reject_a_missing_value_in_a_later_block():
    x = X.astype(np.float32)
    x[8_500, 3] = np.nan
    assert_fails(linear.predict(fit_model("linear").model, x), "x['x3'], row 8500: missing value")
    assert_fails(logistic.predict(fit_model("logistic").model, x), "x['x3'], row 8500: missing value")


def test_custom_predict_function_receives_float64():
    x = X[:4].astype(np.float32)

    def predict(_, rows):
        assert rows == expect(table.of(x)) and rows.values.dtype == rows.take([1]).values.dtype == np.float64
        return table.column(rows["x0"])

    assert expect(expect(of_model(lambda *_: table.of(x), predict)(X[:4], T[:4]))(x)) == x[:, 0].tolist()


def test_integer_that_float64_cannot_represent_fails():
    x = X.astype(np.int64)
    x[5, 0] = 2**53 + 1
    assert_fails(fit_model("tree")(x), "x['x0'], row 5: float64 cannot represent")
