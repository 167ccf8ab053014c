"""Properties of every linear fit, then least squares, ridge and standard errors."""

import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st

from foldml import expect, linear, table
from tests.linear.oracle import (
    ALL_SETTINGS,
    TRANSFORMS,
    generate_data,
    generate_problems,
    generate_transformed_data,
    get_parameters,
    solve_ridge_exactly,
)
from tests.support import assert_fails

for_all_settings = pytest.mark.parametrize("settings", ALL_SETTINGS, ids=repr)
SHAPES = [(7, 2), (12, 40), (1_500, 9), (2_500, 270), (40_000, 30)]


def test_alpha_zero_is_least_squares():
    x, t = generate_transformed_data("duplicates", 20, 3)
    assert linear.ridge(x, t, 0) == linear.lasso(x, t, 0) == linear.fit(x, t)


@pytest.mark.parametrize("fit", [linear.ridge, linear.lasso])
@pytest.mark.parametrize("alpha", [1e12, 1e308])
@pytest.mark.parametrize("shape", SHAPES[:2])
def test_huge_alpha_predicts_the_mean(fit, alpha, shape):
    x, t = generate_data(*shape)
    assert list(expect(linear.predict(expect(fit(x, t, alpha)), x))) == pytest.approx([t.mean()] * len(t))


@for_all_settings
@pytest.mark.parametrize("shape", SHAPES)
def test_constant_column_has_coefficient_zero_and_no_effect(settings, shape):
    x, t = generate_data(*shape)
    weights = np.random.default_rng(0).random(len(t))
    model = expect(linear.fit(np.insert(x, 1, 0.1, axis=1), t, settings, weights=weights))
    expected = expect(linear.fit(x, t, settings, weights=weights))
    assert (model.coefficients[1], model.rank) == (0.0, expected.rank)
    assert np.delete(get_parameters(model), 2) == pytest.approx(get_parameters(expected), abs=1e-9)


@for_all_settings
@pytest.mark.parametrize(
    ("x", "t"), [([[1, 2]], [3]), ([[1, 2]] * 4, [2, 4, 1, 5]), ([[1, 2], [2, 7], [4, 1]], [3] * 3)]
)
def test_constant_features_or_target_fit_the_mean(settings, x, t):
    assert get_parameters(expect(linear.fit(x, t, settings))).tolist() == [3, 0, 0]


@for_all_settings
@given(problem=generate_problems(("none", "constants", "duplicates", "mixed units")), seed=st.integers(0, 99))
def test_integer_weight_equals_repeated_rows(settings, problem, seed):
    x, t = problem
    counts = np.random.default_rng(seed).integers(0, 4, len(t))
    counts[0] += 1
    weighted = expect(linear.fit(x, t, settings, weights=counts))
    repeated = expect(linear.fit(x.repeat(counts, axis=0), t.repeat(counts), settings))
    assert get_parameters(weighted) == pytest.approx(get_parameters(repeated), 1e-6, 1e-8)
    assert weighted.rank == repeated.rank
    assert weighted == expect(linear.regressor(settings)(x, expect(table.weighted(t, counts)))).model


@for_all_settings
@pytest.mark.parametrize("shape", SHAPES)
def test_fit_is_independent_of_layout_and_cpu_count_and_preserves_its_input(settings, shape, monkeypatch):
    x, t = generate_data(*shape)
    model = expect(linear.fit(x, t, settings))
    monkeypatch.setattr("foldml._runtime.cpu.get_cpu_count", lambda: 1)
    assert model == expect(linear.fit(x, t, settings))
    assert get_parameters(model) == pytest.approx(
        get_parameters(expect(linear.fit(np.asfortranarray(x), t, settings))), 1e-11
    )
    assert all(map(np.array_equal, (x, t), generate_data(*shape), strict=True))
    assert x.flags.writeable


@for_all_settings
@pytest.mark.parametrize("shape", SHAPES[:3])
def test_large_offset_does_not_reduce_accuracy(settings, shape):
    x, t = (np.round(64 * array) for array in generate_data(*shape))
    shifted = expect(linear.fit(x + 2.0**50, t + 2.0**50, settings))
    assert shifted.coefficients == pytest.approx(expect(linear.fit(x, t, settings)).coefficients, abs=1e-11)


@pytest.mark.parametrize("shape", SHAPES[:3])
@pytest.mark.parametrize("scale", [1e-250, 1e-160, 1e160, 1e250])
@pytest.mark.parametrize("transform", ["none", "duplicates"])
def test_coefficients_scale_with_extreme_magnitudes(shape, scale, transform):
    x, t = generate_transformed_data(transform, *shape)
    assert expect(linear.fit(x * scale, t)).vector * scale == pytest.approx(expect(linear.fit(x, t)).vector)
    assert expect(linear.lasso(x * scale, t, scale)).vector * scale == pytest.approx(
        expect(linear.lasso(x, t, 1)).vector
    )
    ridge_scale = scale**0.6
    assert expect(linear.ridge(x * ridge_scale, t, ridge_scale**2)).vector * ridge_scale == pytest.approx(
        expect(linear.ridge(x, t, 1)).vector
    )
    target_scale = min(scale, 1 / scale)
    assert expect(linear.fit(x, t * target_scale)).vector / target_scale == pytest.approx(
        expect(linear.fit(x, t)).vector
    )


@pytest.mark.parametrize("shape", SHAPES[:3])
def test_ridge_is_accurate_when_squares_overflow_or_underflow(shape):
    x, t = generate_data(*shape)
    x, t = x - x.mean(axis=0), t - t.mean()
    assert expect(linear.ridge(x * 1e200, t, 1)).vector * 1e200 == pytest.approx(np.linalg.pinv(x, 1e-10) @ t)
    assert expect(linear.ridge(x * 1e-200, t, 1)).vector * 1e200 == pytest.approx(x.T @ t)


@pytest.mark.parametrize("alpha", [1e-6, 1.0])
@pytest.mark.parametrize("shift", [lambda x: x - x.mean(axis=0), lambda x: x + 30, lambda x: x + 1e7])
def test_wide_ridge_matches_exact_arithmetic_at_any_offset(alpha, shift):
    x, t = generate_data(6, 15)
    assert expect(linear.ridge(shift(x), t, alpha)).vector == pytest.approx(
        solve_ridge_exactly(shift(x), t, alpha)[1:], 1e-9
    )


@for_all_settings
@pytest.mark.parametrize("shape", SHAPES[:3])
def test_column_that_varies_only_in_zero_weight_rows_is_constant(settings, shape):
    x, t = generate_data(*shape)
    x[1:, 0] = 0.1
    assert expect(linear.fit(x, t, settings, weights=np.arange(len(t)))).coefficients[0] == 0.0


def test_column_in_small_units_is_not_truncated():
    model = expect(linear.fit({"a": [1e6, 2e6, 3e6, 4e6, 5e6], "b": [0.01, 0.04, 0.02, 0.05, 0.03]}, [2, 6, 5, 9, 8]))
    assert model.coefficients == pytest.approx((1e-6, 100), 1e-12, 0)


def test_columns_that_differ_only_by_rounding_share_the_coefficient():
    celsius = np.array([20.1, 20.7, 21.3, 22.9])
    model = expect(linear.fit({"celsius": celsius, "kelvin": celsius + 273.15}, [1, 3, 2, 5]))
    assert (model.coefficients, model.rank) == (pytest.approx((37 / 58, 37 / 58), 1e-12), 1)


@given(generate_problems(sorted(set(TRANSFORMS) - {"near duplicates", "powers"})))
def test_least_squares_is_the_minimum_norm_solution_on_scaled_columns(problem):
    x, t = problem
    centered = (x - x[0]) - (x - x[0]).mean(axis=0)
    norms = np.where(centered.any(axis=0), np.linalg.norm(centered, axis=0), 1)
    scaled, _, rank, _ = np.linalg.lstsq(centered / norms, t - t.mean(), 1e-10)
    model = expect(linear.fit(x, t))
    assert (model.vector * norms, model.rank) == (pytest.approx(scaled, 1e-7, 1e-8), rank)


@pytest.mark.parametrize("transform", ["duplicates", "one-hot", "constants"])
def test_rank_is_detected_on_a_large_table(transform):
    x, t = generate_transformed_data(transform, 60_000, 20)
    model = expect(linear.fit(x, t))
    assert model.rank == 20 + 2 * (transform == "one-hot")
    residual = t - expect(linear.predict(model, x)).array
    assert np.abs(x.T @ residual).max() < 1e-7


@pytest.mark.parametrize("perturbation", [1e-2, 1e-3, 1e-5, 1e-8])
def test_nearly_dependent_columns_match_exact_arithmetic(perturbation):
    x, t = generate_data(600, 4)
    x[:, 3] = x[:, 0] - x[:, 1] + perturbation * x[:, 3]
    assert expect(linear.fit(x, t)).vector == pytest.approx(solve_ridge_exactly(x, t)[1:], 1e-9)


@given(generate_problems(), st.sampled_from([1e-2, 1.0, 1e3]))
def test_ridge_matches_lapack(problem, alpha):
    x, t = problem
    augmented = np.vstack([x - x.mean(axis=0), alpha**0.5 * np.eye(x.shape[1])])
    expected = scipy.linalg.lstsq(augmented, np.append(t - t.mean(), np.zeros(x.shape[1])))[0]
    model = expect(linear.ridge(x, t, alpha))
    assert get_parameters(model) == pytest.approx([t.mean() - x.mean(axis=0) @ expected, *expected], 1e-9, 1e-9)


@pytest.mark.parametrize("shape", [(30, 6), (5, 12)])
@pytest.mark.parametrize("alpha", [1e-12, 1.0, 1e9])
def test_ridge_on_badly_scaled_columns_matches_exact_arithmetic(shape, alpha):
    x, t = generate_data(*shape)
    x *= np.resize([1e-6, 1e9, 1.0, 1e4], shape[1])
    assert get_parameters(expect(linear.ridge(x, t, alpha))) == pytest.approx(solve_ridge_exactly(x, t, alpha), 1e-8, 0)


def test_ridge_gives_large_duplicate_columns_equal_coefficients():
    x, t = generate_data(50, 2)
    x = 1e9 * x[:, [0, 1, 0]]
    assert get_parameters(expect(linear.ridge(x, t, 1))) == pytest.approx(solve_ridge_exactly(x, t, 1), 1e-9, 0)


@for_all_settings
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("value", "words"), [(np.nan, "prepare.impute"), (np.inf, "infinite"), (-np.inf, "infinite")])
def test_failure_locates_a_missing_or_infinite_value(settings, shape, value, words):
    x, t = generate_data(*shape)
    for row in (0, len(t) - 1):
        invalid_x = x.copy()
        invalid_x[row, 1] = value
        assert_fails(linear.fit(invalid_x, t, settings), f"x['x1'], row {row}:", words)
    assert_fails(linear.fit(invalid_x, t, settings, weights=np.arange(len(t))[::-1]), words)


@for_all_settings
def test_invalid_data_fails(settings):
    assert_fails(linear.fit({"kind": ["a", "b"]}, [1, 2], settings), "'kind'", "prepare.one_hot")
    assert_fails(linear.fit([], [], settings), "empty")
    assert_fails(linear.fit([[1], [2]], [1], settings), "2 rows", "1 label")
    assert_fails(linear.fit([[1], [2]], [1, 2], settings, weights=[0, 0]), "zero")
    assert_fails(linear.fit([[1.7e308], [-1.7e308], [0]], [1, 2, 4], settings), "rescale")


def test_coefficient_overflow_fails():
    assert_fails(linear.fit([[0], [1e-290]], [0, 1e90]), "rescale")


@pytest.mark.parametrize("alpha", [-1, np.nan, np.inf, "1", None, True])
def test_invalid_alpha_or_settings_fail(alpha):
    assert_fails(linear.ridge([[1], [2]], [1, 2], alpha), "alpha is", "a finite number of at least 0")
    assert_fails(linear.lasso([[1], [2]], [1, 2], alpha), "alpha is", "a finite number of at least 0")
    assert_fails(linear.fit([[1], [2]], [1, 2], alpha), "settings", "Ridge")


def test_standard_errors_count_weights_as_rows():
    x, t = generate_data(9, 2)
    counts = np.arange(9)
    errors = expect(linear.standard_errors(x, t, weights=counts))
    repeated = expect(linear.standard_errors(x.repeat(counts, axis=0), t.repeat(counts)))
    assert (errors.intercept, *errors.coefficients) == pytest.approx((repeated.intercept, *repeated.coefficients))
    assert errors.model == expect(linear.fit(x, t, weights=counts))


def test_tiny_residual_deviation_is_accurate():
    x, noise = generate_data(2_000, 3)
    unscaled = expect(linear.standard_errors(x, noise)).residual_deviation
    assert expect(linear.standard_errors(x, x.sum(axis=1) + 1e-9 * noise)).residual_deviation / 1e-9 == pytest.approx(
        unscaled
    )


def test_undefined_standard_errors_fail():
    assert_fails(linear.standard_errors(*generate_data(3, 2)), "more than 3 rows")
    x, t = generate_data(9, 3)
    assert_fails(linear.standard_errors(x[:, [0, 1, 2, 1]], t), "linearly dependent", ": 'x1', 'x3';", "remove 1")
    assert_fails(linear.standard_errors(x * [1, 0, 1], t), "constant", ": 'x1';")


@pytest.mark.parametrize("row", [0, 100_000, -1])
def test_dependency_is_detected_with_an_outlier_in_any_row(row):
    generator = np.random.default_rng(0)
    a, b = generator.normal(size=(2, 400_000))
    a[row], b[row] = 1e3, 1.1e3
    x = np.column_stack([a, b, a + b])
    t = a + generator.normal(size=len(a))
    chunks = zip(np.array_split(x, 3), np.array_split(t, 3), strict=True)
    for model in (expect(linear.fit(x, t)), expect(linear.fit_chunks(chunks))):
        assert model.rank == 2
        assert np.abs(model.vector).max() < 1


def test_large_one_hot_table_has_the_minimum_norm_solution():
    generator = np.random.default_rng(0)
    x = np.hstack([np.eye(size)[generator.integers(size, size=9_000)] for size in (2, 7, 30)])
    t = x @ generator.normal(size=39) + generator.normal(size=len(x))
    model = expect(linear.fit(x, t))
    minimum_norm = np.linalg.lstsq((x - x.mean(axis=0)) / x.std(axis=0), t - t.mean(), rcond=1e-10)[0]
    assert model.rank == 36
    assert model.vector == pytest.approx(minimum_norm / x.std(axis=0), abs=1e-11)


@pytest.mark.parametrize("shape", [(7, 5), (9, 3), (9, 4), (393, 7), (801, 259), (13, 517)])
def test_statistics_are_identical_in_both_layouts_at_tile_boundaries(shape):
    x, t = generate_data(*shape)
    weights = np.resize([1.0, 2.0, 1.0, 0.0, 1.0, 0.5, 1.0], len(t))
    for counts in (None, weights):
        row_major, column_major = (
            expect(linear.statistics(np.asarray(x, order=order), t, weights=counts)) for order in "CF"
        )
        assert row_major == column_major
        gram = np.cov(np.column_stack([x, t]).T, aweights=counts, ddof=0) * row_major.weight
        np.testing.assert_allclose(row_major.root @ row_major.root.T, gram, atol=1e-11 * np.abs(gram).max())
