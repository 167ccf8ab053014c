import numpy as np
import pytest
from returns.result import Failure, Success
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LinearRegression

from foldml import datasets, expect, explain, forest, holdout, linear, logistic, metrics, prepare, rng, table
from foldml._base.messages import Parameter, build_message
from tests.support import assert_fails


def test_row_identifier_has_no_importance_on_held_out_rows():
    random = np.random.default_rng(0)
    signal = random.integers(0, 2, 2000)
    t = np.where(random.random(2000) < 0.2, 1 - signal, signal)
    split = expect(holdout.train_test({"signal": signal, "row": random.permutation(2000)}, t))
    fitted = expect(forest.classifier(forest.Settings(n_trees=20))(split.x_train, split.t_train))
    importances = expect(explain.permutation(fitted, split.x_test, split.t_test))
    assert abs(importances["row"]) < 0.03 < 0.1 < importances["signal"]


def test_losses_match_a_manual_permutation_and_scikit_learn():
    x = np.random.default_rng(0).normal(size=(500, 3))
    t, original = x @ [3, 1, 0], x.copy()
    fitted = expect(linear.regressor()(x, t))
    importances = expect(explain.permutation(fitted, x, t, metrics.mae, repeats=20, seed=4))
    order = expect(rng.permutation(expect(rng.seeded(4)), 500))[0]
    assert [losses[0] for losses in importances.losses] == pytest.approx(
        np.abs(x[order] - x).mean(axis=0) * [3, 1, 0], abs=1e-9
    )
    expected = permutation_importance(
        LinearRegression().fit(x, t), x, t, scoring="neg_mean_absolute_error", random_state=0
    )
    assert list(importances.values()) == pytest.approx(expected.importances_mean, rel=0.05, abs=1e-9)
    assert (x == original).all()


def test_pipeline_importances_refer_to_its_input_columns():
    x, t = datasets.penguins()
    fitted = expect(prepare.pipeline([prepare.impute(), prepare.one_hot()], logistic.classifier())(x, t))
    progress_calls = []
    importances = expect(
        explain.permutation(
            fitted,
            x.to_pandas().assign(extra=1),
            t,
            metrics.log_loss,
            progress=lambda *counts: progress_calls.append(counts),
        )
    )
    assert tuple(importances) == x.columns
    assert importances.ranked()[0][0] == str(importances).splitlines()[1].split()[0] == "bill_length_mm"
    assert progress_calls[-1] == (5 * len(x.columns),) * 2
    assert (
        expect(explain.permutation(fitted, x, t, metrics.log_loss, columns=["island"]))["island"]
        == importances["island"]
    )


def predict_identity(x):
    return Success(x["<a>"])


def test_rows_of_weight_zero_are_ignored_and_names_are_escaped():
    weighted = explain.permutation(
        predict_identity, {"<a>": [1, 2, 3, 99]}, expect(table.weighted([1, 2, 3, 4], [1, 1, 1, 0])), metrics.mae
    )
    assert weighted == explain.permutation(predict_identity, {"<a>": [1, 2, 3]}, [1, 2, 3], metrics.mae)
    assert "&lt;a&gt;" in expect(weighted)._repr_html_()


def test_failure_on_a_shuffled_column_names_it_and_keeps_its_segments():
    def predict_if_sorted(x):
        return (
            predict_identity(x)
            if x["<a>"] == sorted(x["<a>"])
            else Failure(build_message(t"{Parameter('seed')} is invalid."))
        )

    result = explain.permutation(predict_if_sorted, {"<a>": range(9)}, range(9), metrics.mae)
    assert_fails(result, "column '<a>' shuffled", "seed is invalid")
    assert Parameter("seed") in result.failure().segments


@pytest.mark.parametrize(
    ("options", "fragment"),
    [
        ({"repeats": 0}, "repeats is 0"),
        ({"columns": ["b"]}, "'b' is missing"),
        ({"t": [1]}, "t has 1 label"),
        ({"predictor": 1}, "predictor is 1"),
    ],
)
def test_invalid_arguments_fail(options, fragment):
    assert_fails(
        explain.permutation(**{"predictor": predict_identity, "x": {"<a>": [1, 2]}, "t": [1, 2], **options}), fragment
    )
