"""Comparisons with published results."""

import csv
import json

import numpy as np
import pytest

from foldml import expect, files, holdout, linear, metrics, prepare, table
from tests.linear.oracle import get_parameters
from tests.support import book, shared

NIST_DATASETS = ["Norris", "Pontius", "Filip", "Longley", "Wampler1", "Wampler2", "Wampler3", "Wampler4", "Wampler5"]


def read_json(path):
    return json.loads(shared(path).read_text(encoding="utf-8"))


def read_numeric_csv(path):
    with shared(path).open(encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    return header, np.array(rows, float)


def load_nist(name):
    certified = read_json("data/certified/nist_certified.json")["datasets"][name]
    _, data = read_numeric_csv(f"data/certified/{certified['file']}")
    x = data[:, 1:] if name == "Longley" else data[:, 1:] ** np.arange(1, certified["polynomial_degree"] + 1)
    return certified, x, data[:, 0]


@pytest.mark.parametrize("name", NIST_DATASETS)
def test_nist_coefficients_have_seven_digits_in_any_row_order(name):
    certified, x, t = load_nist(name)
    for seed in range(10):
        order = np.random.default_rng(seed).permutation(len(t)) if seed else np.arange(len(t))
        model = expect(linear.fit(x[order], t[order]))
        assert model.rank == x.shape[1]
        np.testing.assert_allclose(get_parameters(model), np.array(certified["estimates"], float), rtol=1e-7)


@pytest.mark.parametrize("name", NIST_DATASETS)
def test_chunked_fit_has_the_accuracy_of_qr(name):
    certified, x, t = load_nist(name)
    model = expect(linear.fit_chunks(zip(np.array_split(x, 3), np.array_split(t, 3), strict=True)))
    tolerance = {"Wampler5": 1e-5, "Filip": 1e-6}.get(name, 1e-7)
    np.testing.assert_allclose(get_parameters(model), np.array(certified["estimates"], float), rtol=tolerance)


@pytest.mark.parametrize("name", [name for name in NIST_DATASETS if name not in ("Wampler1", "Wampler2")])  # exact fits
def test_standard_errors_match_nist(name):
    certified, x, t = load_nist(name)
    result = expect(linear.standard_errors(x, t))
    assert [result.intercept, *result.coefficients] == pytest.approx(list(map(float, certified["std_errors"])), 1e-6, 0)
    assert result.residual_deviation == pytest.approx(float(certified["residual_sd"]), 1e-6, 0)
    assert result.degrees_of_freedom == certified["residual_df"]


def test_standard_errors_match_elements_of_statistical_learning_table_3_2():
    published = read_json("data/certified/esl_prostate.json")["published"]["table_3_2"]
    _, data = read_numeric_csv("data/certified/prostate.csv")
    x, train = data[:, :8], data[:, 9] == 1
    result = expect(linear.standard_errors(((x - x.mean(axis=0)) / x.std(axis=0, ddof=1))[train], data[train, 8]))
    errors = np.array([result.intercept, *result.coefficients])
    assert get_parameters(result.model).round(2).tolist() == published["coefficient"]
    assert errors.round(2).tolist() == published["std_error"]
    assert (get_parameters(result.model) / errors).round(2).tolist() == published["z_score"]


def test_lasso_path_matches_lars():
    published = read_json("data/certified/lars_diabetes.json")
    _, data = read_numeric_csv("data/certified/diabetes.csv")
    x = data[:, :-1] - data[:, :-1].mean(axis=0)
    alphas = [*np.geomspace(1_000, 0.1, 2_000), 0]
    path = expect(linear.lasso_path(x / np.linalg.norm(x, axis=0), data[:, -1], alphas)).coefficients
    changes = np.diff((path != 0).astype(int), axis=0)
    assert [changes[row, column] * (column + 1) for row, column in np.argwhere(changes)] == published["lasso_moves"]
    norms = np.abs(path).sum(axis=1)
    assert norms[-1] == pytest.approx(published["l1_norm_full"], abs=0.05)
    assert set(np.flatnonzero(path[np.searchsorted(norms, 1_000)]) + 1) == set(published["active_at_l1_norm_1000"])


def test_diabetes_models_match_the_haskell_edition():
    golden = read_json("golden/diabetes.seed0.json")
    header, data = read_numeric_csv("golden/diabetes.csv")
    raw, t = data[golden["train_rows"]][:, list(map(header.index, golden["columns"]))], data[golden["train_rows"], -1]
    z = ((raw - raw.mean(axis=0)) / raw.std(axis=0)).T
    x = dict(zip(golden["feature_names"], [*z, *(z[i] * z[j] for i in range(3) for j in range(i, 3))], strict=True))
    for function_name in ("ridge", "lasso"):
        for expected in golden[function_name]:
            model = expect(getattr(linear, function_name)(x, t, expected["alpha"]))
            assert get_parameters(model) == pytest.approx([expected["intercept"], *expected["coefficients"]], abs=1e-8)
            assert list(linear.zero_coefficients(model)) == expected.get("zero_names", [])
            if function_name == "ridge":
                assert linear.coefficient_abs_sum(model) == pytest.approx(expected["coefficient_abs_sum"], abs=1e-9)


def prepare_chapter_12(path, target, columns):
    """Return the chapter's three-way split, and a function that fits its pipeline with some settings."""
    data = expect(prepare.without_outliers(expect(files.read_csv(path)), [*columns, target]))
    split = expect(holdout.train_validation_test(*expect(table.targets(data, target))))
    steps = [prepare.keep(columns), prepare.standardize(), prepare.polynomial()]
    return split, lambda settings: expect(
        prepare.pipeline(steps, linear.regressor(settings))(split.x_train, split.t_train)
    )


def compute_test_r2(fitted, split):
    return expect(metrics.r2(split.t_test, expect(fitted(split.x_test))))


def test_diabetes_pipeline_matches_the_haskell_edition():
    golden = read_json("golden/diabetes.seed0.json")
    split, fit_pipeline = prepare_chapter_12(shared("golden/diabetes.csv"), golden["target"], golden["columns"])
    assert compute_test_r2(fit_pipeline(linear.LeastSquares()), split) == pytest.approx(golden["test_r2_alpha0"], 1e-10)
    for expected in golden["lasso"]:
        model = fit_pipeline(linear.Lasso(alpha=expected["alpha"])).model.inner.model
        assert list(linear.zero_coefficients(model)) == expected["zero_names"]


def test_boston_results_match_the_book():
    split, fit_pipeline = prepare_chapter_12(book("Boston.csv"), "PRICE", ["RM", "PTRATIO", "LSTAT"])
    ridges = [fit_pipeline(linear.Ridge(alpha=alpha)) for alpha in (0, 0.1, 1, 10, 100)]
    l1_norms = [round(linear.coefficient_abs_sum(ridge.model.inner.model), 3) for ridge in ridges]
    assert l1_norms == [14.187, 14.104, 13.594, 11.573, 5.684]
    assert [round(compute_test_r2(ridges[index], split), 4) for index in (0, 3)] == [0.5224, 0.6243]
    lasso = fit_pipeline(linear.Lasso(alpha=23.5)).model.inner.model
    assert linear.zero_coefficients(lasso) == ("PTRATIO^2", "PTRATIO LSTAT", "LSTAT^2")
