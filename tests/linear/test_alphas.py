"""Regularization paths, and the selection of alpha by cross-validation."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score

from foldml import expect, holdout, linear
from tests.linear.oracle import generate_data, generate_problems, generate_transformed_data, get_parameters
from tests.support import assert_fails

ALPHAS = [3.0, 0.0, *np.geomspace(1e-3, 1e4, 14).tolist(), 3.0]
PENALTY_FUNCTIONS = [
    (linear.ridge, linear.ridge_path, linear.ridge_cv),
    (linear.lasso, linear.lasso_path, linear.lasso_cv),
]
for_each_penalty = pytest.mark.parametrize(("fit", "path", "cross_validate"), PENALTY_FUNCTIONS, ids=["ridge", "lasso"])


def compute_fold_errors(fit, x, t, weights, alphas, folds):
    def compute_error(alpha, fold):
        model = expect(fit(x[fold.train], t[fold.train], alpha, weights=weights[fold.train]))
        return np.average(
            (expect(linear.predict(model, x[fold.test])).array - t[fold.test]) ** 2, weights=weights[fold.test]
        )

    return np.array([[compute_error(alpha, fold) for fold in expect(holdout.folds(x, t, folds))] for alpha in alphas])


@for_each_penalty
@given(problem=generate_problems(("none", "mixed units", "constants", "duplicates", "random walk")))
def test_path_equals_separate_fits(fit, path, cross_validate, problem):
    result = expect(path(*problem, ALPHAS))
    assert list(result.alphas) == ALPHAS
    for alpha, model in zip(ALPHAS, result.models, strict=True):
        assert get_parameters(model) == pytest.approx(get_parameters(expect(fit(*problem, alpha))), 1e-7, 1e-8)


def test_default_grids_range_from_full_to_negligible_shrinkage():
    x, t = generate_transformed_data("mixed units", 100, 4)
    lasso, ridge, unpenalized = (
        expect(function(x, t)) for function in (linear.lasso_path, linear.ridge_path, linear.fit)
    )
    assert lasso.alphas == pytest.approx(np.abs(x.T @ (t - t.mean())).max() * np.geomspace(1, 1e-3, 100))
    assert lasso.coefficients[1].any()
    assert ridge.coefficients[-1] == pytest.approx(unpenalized.vector, 1e-3)
    assert (x @ ridge.coefficients[0]).std() < 0.01 * t.std()


@for_each_penalty
@pytest.mark.parametrize(
    "folds",
    [
        holdout.Shuffled(),
        holdout.Shuffled(k=3, seed=4),
        holdout.TimeOrdered(k=3),
        holdout.Given([([0, 0, 2, 5, 7, 8], [1, 3, 3])]),
    ],
    ids=repr,
)
@pytest.mark.parametrize(
    ("transform", "shape"),
    [
        ("none", (40, 3)),
        ("none", (24, 60)),
        ("mixed units", (24, 60)),
        ("repeated rows", (24, 60)),
        ("one-hot", (90, 2)),
    ],
)
def test_errors_equal_separate_fits_of_each_fold(fit, path, cross_validate, folds, transform, shape):
    x, t = generate_transformed_data(transform, *shape)
    weights = np.resize([1.0, 2.5, 1.0, 1.0, 0.0, 3.0, 1.0], len(t))
    for alphas in (ALPHAS, ALPHAS[4:]):
        expected = compute_fold_errors(fit, x, t, weights, alphas, folds)
        result = expect(cross_validate(x, t, alphas, folds=folds, weights=weights))
        assert result.fold_errors == pytest.approx(expected, 1e-7)
        assert result.errors == pytest.approx(expected.mean(axis=1), 1e-7)
        assert result.alpha == alphas[np.argmin(result.errors)]
        assert result.model == expect(fit(x, t, result.alpha, weights=weights))


@for_each_penalty
@pytest.mark.parametrize("k", [2, 7, 40])
def test_pooled_folds_stay_accurate_with_an_outlier_and_a_sparse_column(fit, path, cross_validate, k, monkeypatch):
    monkeypatch.setattr("foldml.linear._fold_problems._MIN_POOLED_VALUES", 0)
    x, t = generate_transformed_data("one-hot", 1_000, 20)
    x[:, 1], x[7, 1], x[11, 2] = 0.1, 5.0, 1e9
    folds, alphas = holdout.Shuffled(k=k), [0.0, 10.0]
    expected = compute_fold_errors(fit, x, t, np.ones(len(t)), alphas, folds)
    assert expect(cross_validate(x, t, alphas, folds=folds)).fold_errors == pytest.approx(expected, 1e-7)


def test_ridge_errors_match_scikit_learn():
    x, t = generate_data(80, 5)
    folds = [(fold.train, fold.test) for fold in expect(holdout.folds(x, t))]
    expected = -cross_val_score(Ridge(2.0), x, t, cv=folds, scoring="neg_mean_squared_error")
    assert expect(linear.ridge_cv(x, t, [2.0])).fold_errors[0] == pytest.approx(expected, 1e-10)


def test_earlier_alpha_wins_a_tie():
    x, t = generate_data(30, 3)
    assert [expect(linear.lasso_cv(x, t, alphas)).alpha for alphas in ([1e8, 1e9], [1e9, 1e8])] == [1e8, 1e9]


def test_same_alpha_is_selected_when_squared_errors_underflow():
    x, t = generate_data(30, 3)
    scaled, unscaled = expect(linear.ridge_cv(x, t * 1e-200)), expect(linear.ridge_cv(x, t))
    assert not scaled.fold_errors.any()
    # The two scales take different code paths to the Gram matrix, so their grids agree only to rounding.
    assert scaled.alphas == pytest.approx(unscaled.alphas, rel=1e-13, abs=0)
    assert scaled.alphas.index(scaled.alpha) == unscaled.alphas.index(unscaled.alpha) > 0


@for_each_penalty
def test_results_pickle_and_progress_is_reported(fit, path, cross_validate):
    x, t = generate_data(30, 3)
    progress_calls = []
    for result in (
        expect(path(x, t)),
        expect(cross_validate(x, t, progress=lambda *step: progress_calls.append(step))),
    ):
        assert pickle.loads(pickle.dumps(result)) == result
    assert progress_calls == [(done, 5) for done in range(1, 6)]


@for_each_penalty
@pytest.mark.parametrize("alphas", [[], [-1], [1, np.nan], [np.inf], ["a"], 1.0, [[1]]])
def test_invalid_alphas_fail(fit, path, cross_validate, alphas):
    assert_fails(path(*generate_data(9, 2), alphas), "alphas")
    assert_fails(cross_validate(*generate_data(9, 2), alphas), "alphas")


@for_each_penalty
def test_invalid_folds_fail(fit, path, cross_validate):
    assert_fails(cross_validate(*generate_data(3, 2)), "5 folds", "3 rows")
    assert_fails(cross_validate(*generate_data(9, 2), folds=5), "folds", "Shuffled")
    assert_fails(cross_validate(*generate_data(9, 2), weights=[1] + [0] * 8), "row of fold 1 has weight 0")


@pytest.mark.parametrize("cross_validate", [linear.ridge_cv, linear.lasso_cv])
@pytest.mark.parametrize(
    ("by", "folds"),
    [
        (holdout.ByGroup("key"), holdout.Grouped(groups="key")),
        (holdout.ByTime(times="key"), holdout.TimeOrdered(times="key")),
    ],
)
def test_default_folds_follow_the_outer_groups_or_times(cross_validate, by, folds):
    x, t = generate_data(120, 2)
    split = expect(holdout.train_test({"key": np.arange(120) % 30, "a": x[:, 0], "b": x[:, 1]}, t, by=by))
    unmarked = split.x_train.to_dict()
    choice = expect(cross_validate(split.x_train, split.t_train))
    assert choice == expect(cross_validate(unmarked, split.t_train, folds=folds))
    assert choice.errors != expect(cross_validate(unmarked, split.t_train)).errors
    assert ("key" in choice.model.columns) == isinstance(by, holdout.ByTime)
