import csv
import json
import pickle
import statistics

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler

from foldml import expect, limits, prepare, table
from tests.support import GOLDEN, assert_fails, golden, shared


def fit_and_apply(steps, x, new_rows=None):
    return expect(prepare.apply(expect(prepare.fit(steps, x)), x if new_rows is None else new_rows))


def read_numeric_columns(path, columns):
    with path.open(encoding="utf-8-sig") as file:
        return expect(table.of([{name: float(row[name] or "nan") for name in columns} for row in csv.DictReader(file)]))


@pytest.mark.parametrize("name", ["iris", "iris_ja_gaps", "wine"])
@pytest.mark.parametrize("layout", "CF")
def test_means_match_the_haskell_edition_exactly(name, layout):
    expected = golden(f"{name}.seed0.json")
    x = read_numeric_columns(GOLDEN / expected["file"], expected["columns"]).take(np.array(expected["train_rows"]))
    (step,) = expect(prepare.fit([prepare.impute()], x.values.copy(layout))).steps
    assert dict(zip(x.columns, step.fills, strict=True)) == expected["fill_means"]


def test_outliers_and_polynomial_terms_match_the_haskell_edition():
    expected = json.loads(shared("golden/diabetes.seed0.json").read_text())
    x = read_numeric_columns(shared("golden/diabetes.csv"), [*expected["columns"], expected["target"]])
    assert expect(prepare.outlier_rows(x, x.columns)) == expected["removed_rows"]
    assert len(expect(prepare.without_outliers(x, x.columns))) == expected["rows_kept"]
    assert (
        list(fit_and_apply([prepare.keep(expected["columns"]), prepare.polynomial()], x).columns)
        == expected["feature_names"]
    )


def test_z_score_cannot_exceed_three_in_ten_rows():
    assert len(expect(prepare.without_outliers({"v": [1] * 9 + [1000], "c": [0.1] * 10}, ["v", "c"]))) == 10
    assert expect(prepare.without_outliers({"v": [1] * 19 + [1000]}, ["v"]))["v"] == [1] * 19


def test_invalid_outlier_input_fails():
    assert_fails(prepare.without_outliers({"v": [1, None, 2]}, ["v"]), "row 1", "missing value")
    assert_fails(prepare.without_outliers({"v": [1]}, ["v"]), "two rows")
    assert_fails(prepare.without_outliers({"v": [1, 2]}, ["v"], 0), "threshold is 0")


@pytest.mark.parametrize("layout", "CF")
@pytest.mark.parametrize(
    ("step", "reference"),
    [
        (prepare.standardize(), StandardScaler()),
        (prepare.impute(), SimpleImputer()),
        (prepare.impute(fill=prepare.Median()), SimpleImputer(strategy="median")),
        (prepare.impute(fill=prepare.MostFrequent()), SimpleImputer(strategy="most_frequent")),
        (prepare.impute(fill=prepare.Fixed(7)), SimpleImputer(strategy="constant", fill_value=7)),
    ],
)
def test_steps_match_scikit_learn(step, reference, layout):
    random = np.random.default_rng(0)
    x = np.where(random.random((60, 11)) < 0.2, np.nan, random.normal(size=(60, 11)))
    x[:3] = np.arange(11)
    np.testing.assert_allclose(fit_and_apply([step], x.copy(layout)).values, reference.fit_transform(x), atol=1e-14)


@pytest.mark.parametrize(("column_count", "degree"), [(1, 5), (3, 1), (3, 4), (5, 2)])
def test_polynomial_terms_match_scikit_learn(column_count, degree):
    x, reference = (
        np.random.default_rng(0).normal(size=(7, column_count)),
        PolynomialFeatures(degree, include_bias=False),
    )
    actual = fit_and_apply([prepare.polynomial(degree=degree)], x)
    np.testing.assert_allclose(actual.values, reference.fit_transform(x))
    assert list(actual.columns) == list(reference.get_feature_names_out())


def test_polynomial_of_named_columns_preserves_the_other_columns():
    x = fit_and_apply([prepare.polynomial(["c", "a"], degree=3)], {"a": [2], "b": ["text"], "c": [3]})
    cubes = {"c^3": 27, "c^2 a": 18, "c a^2": 12, "a^3": 8}
    assert x.rows() == [{"a": 2, "b": "text", "c": 3, "c^2": 9, "c a": 6, "a^2": 4, **cubes}]


@pytest.mark.parametrize(
    ("options", "sklearn_options"), [({}, {}), ({"min_count": 12}, {"min_frequency": 12}), ({"max_categories": 3},) * 2]
)
def test_one_hot_matches_scikit_learn(options, sklearn_options):
    x = np.random.default_rng(0).geometric(0.4, (200, 3))
    expected = OneHotEncoder(sparse_output=False, **sklearn_options).fit_transform(x)
    assert (fit_and_apply([prepare.one_hot(["x0", "x1", "x2"], **options)], x).values == expected).all()


def test_unseen_or_missing_category_sets_no_training_category_indicator():
    x, new_rows = {"pet": ["cat", "cat", "dog"]}, {"pet": ["eel", None, "dog"]}
    assert fit_and_apply([prepare.one_hot()], x, new_rows).to_dict() == {"pet=cat": [0, 0, 0], "pet=dog": [0, 0, 1]}
    assert fit_and_apply([prepare.one_hot(min_count=2)], x, new_rows).to_dict() == {
        "pet=cat": [0, 0, 0],
        "pet.other": [1, 0, 1],
    }


def test_unseen_integer_code_sets_no_indicator():
    x = fit_and_apply([prepare.one_hot(["n"])], {"n": [1, 3, 5]}, {"n": [0, 2, 6, None, 5]})
    assert x.to_dict() == {"n=1": [0] * 5, "n=3": [0] * 5, "n=5": [0, 0, 0, 0, 1]}


def test_constant_huge_and_offset_columns_standardize():
    x = {
        "constant": [0.1] * 3,
        "huge": [-1e308, 0, 1e308],
        "tiny": [-1e-200, 0, 1e-200],
        "offset": 1.7e15 + np.arange(3),
    }
    scaled = fit_and_apply([prepare.standardize()], x)
    np.testing.assert_allclose(scaled.values.T, [[0, 0, 0]] + [[-(1.5**0.5), 0, 1.5**0.5]] * 3)
    assert fit_and_apply([prepare.standardize()], {"constant": [0.1] * 3}, {"constant": [5, None]})["constant"] == [
        0,
        None,
    ]
    assert fit_and_apply([prepare.impute()], {"constant": [0.1, 0.1, 0.1, None]})["constant"] == [0.1] * 4


def test_imputation_uses_the_first_tied_mode_or_the_fixed_text():
    x = {"pet": ["eel", "dog", "cat", "cat", "dog", None], "n": [None, 9, 1, 2, 3, 4]}
    assert fit_and_apply([prepare.impute(fill=prepare.MostFrequent())], x)["pet"][5] == "dog"
    assert fit_and_apply([prepare.impute(fill=prepare.MostFrequent())], x)["n"][0] == 9
    assert fit_and_apply([prepare.impute(fill=prepare.Fixed("a"))], x)["pet"] == [*x["pet"][:5], "a"]


def test_indicators_record_missing_values_before_imputation():
    x = fit_and_apply([prepare.flag_gaps(), prepare.impute()], {"a": [1, None], "b": [2, 3], "c": [None, "z"]})
    assert x.to_dict() == {"a": [1, 1], "b": [2, 3], "c": [None, "z"], "a.gap": [0, 1], "c.gap": [1, 0]}


def test_steps_and_preparations_are_hashable_and_picklable():
    steps = [prepare.dates(parts=[prepare.Part.DAY]), prepare.one_hot(["b"]), prepare.polynomial(), prepare.drop(["a"])]
    fitted = expect(prepare.fit(steps, {"a": [1], "b": ["x"], "c": ["31/1/2024"]}))
    for value in (*steps, fitted):
        assert {pickle.loads(pickle.dumps(value))} == {value}


def test_fill_supports_isinstance():
    assert isinstance(prepare.Median(), prepare.Fill)
    assert not isinstance("median", prepare.Fill)


def test_results_share_no_memory_with_the_input():
    x = np.ones((3, 2))
    for steps in [], [prepare.impute()], [prepare.keep(["x0", "x1"])]:
        assert not np.shares_memory(fit_and_apply(steps, x).values, x)
        assert not np.shares_memory(expect(prepare.fit_apply(steps, x))[1].values, x)


@pytest.mark.parametrize(
    ("steps", "x", "fragments"),
    [
        ([prepare.polynomial()], {"a": [1], "a^2": [1]}, ["two columns", "'a^2'"]),
        ([prepare.polynomial()], {"a": [1], "b c": [1], "a b": [1], "c": [1]}, ["'a b c'"]),
        ([prepare.one_hot()], {"a": ["b=c"], "a=b": ["c"]}, ["'a=b=c'"]),
        ([prepare.flag_gaps()], {"a": [None], "a.gap": [1]}, ["'a.gap'"]),
        ([prepare.dates()], {"a": ["2024-01-01"], "a.year": [1]}, ["'a.year'"]),
        ([prepare.polynomial(degree=9)], np.ones((2, 1000)), [f"{limits.POLYNOMIAL_TERMS:,}"]),
        ([prepare.polynomial(degree=0)], [[1]], ["degree is 0"]),
        ([prepare.polynomial()], {"a": [1, 1e200]}, ["too large", "row 1", "'a'"]),
        ([prepare.one_hot()], {"id": [f"n{row}" for row in range(2000)]}, ["'id'", "max_categories"]),
        ([prepare.one_hot(["a"])], {"a": [0.5]}, ["integer code"]),
        ([prepare.one_hot(max_categories=1)], [[1]], ["max_categories is 1"]),
        ([prepare.impute()], {"a": [None]}, ["'a' has only missing values", "prepare.Fixed"]),
        ([prepare.impute(fill=prepare.Median())], {"a": [None]}, ["'a' has only missing values", "prepare.Fixed"]),
        ([prepare.impute(fill="mean")], [[1]], ["fill is 'mean'", "prepare.Mean"]),
        ([prepare.impute(["a"], fill=prepare.Fixed("z"))], {"a": [1]}, ["holds numbers"]),
        ([prepare.impute(fill=prepare.Fixed(np.nan))], [[1]], ["fill.value is nan", "finite"]),
        ([prepare.standardize(["a"])], {"a": ["z"]}, ["holds text"]),
        ([prepare.standardize("age")], {"age": [1]}, ["list of str"]),
        ([prepare.drop(["b"])], {"a": [1]}, ["'b' is missing"]),
        ([prepare.impute], [[1]], ["prepare.impute()"]),
        (prepare.impute(), [[1]], ["a list"]),
        ([prepare.impute()], [], ["empty"]),
    ],
)
def test_invalid_steps_fail(steps, x, fragments):
    assert_fails(prepare.fit_apply(steps, x), *fragments)


STEPS = st.lists(
    st.sampled_from(
        [
            prepare.impute(),
            prepare.impute(fill=prepare.Median()),
            prepare.impute(fill=prepare.MostFrequent()),
            prepare.standardize(),
            prepare.polynomial(["a", "code"], degree=3),
            prepare.one_hot(),
            prepare.one_hot(["code"], min_count=3),
            prepare.one_hot(max_categories=2),
            prepare.flag_gaps(),
            prepare.dates(),
            prepare.drop(["pet"]),
        ]
    ),
    max_size=4,
    unique=True,
)
CELLS = {
    "a": st.sampled_from([0.5, -2.0, 3, 4, None]),
    "code": st.sampled_from([1, 2, 3, None]),
    "pet": st.sampled_from(["cat", "dog", "7", None]),
    "day": st.sampled_from(["2024-02-29", "31/1/2024", "3 May 2021 6:00", None]),
}
ROWS = st.lists(st.fixed_dictionaries(CELLS), min_size=2, max_size=8)
EDGE_CASE_CELLS = st.sampled_from(
    [np.nan, np.inf, 2**60 + 1, 1e15, 1e300, True, 7, "eel", np.float32(2), np.str_("cat"), []]
)


@given(STEPS, ROWS, st.lists(st.fixed_dictionaries(CELLS), min_size=3, max_size=3), EDGE_CASE_CELLS)
def test_apply_one_equals_apply_on_a_table_of_one_row(steps, rows, new_rows, edge_case):
    fitted = prepare.fit(steps, rows).value_or(None)
    assume(fitted is not None)
    for record in (*new_rows, {}, *({**new_rows[0], name: edge_case} for name in CELLS)):
        assert prepare.apply_one(fitted, record) == prepare.apply(fitted, [record]).map(lambda x: x.rows()[0])


@given(STEPS, ROWS, st.data())
def test_integer_weight_equals_repeating_the_row(steps, rows, data):
    weights = [1] + [data.draw(st.integers(0, 3)) for _ in rows[1:]]
    x = expect(table.of(rows))
    weighted = prepare.fit(steps, x, weights=weights).value_or(None)
    repeated = prepare.fit(steps, x.take(np.repeat(np.arange(len(x)), weights))).value_or(None)
    assert (weighted is None) == (repeated is None)
    assume(weighted is not None)
    assert weighted.outputs == repeated.outputs
    actual, expected = (expect(prepare.apply(preparation, rows[:1])).values for preparation in (weighted, repeated))
    np.testing.assert_allclose(actual, expected, atol=1e-9)


@pytest.mark.parametrize("layout", "CF")
@pytest.mark.parametrize("distinct_count", [2, 40, 10**9])
def test_mode_matches_statistics_mode_including_ties(layout, distinct_count):
    random = np.random.default_rng(0)
    x = np.where(random.random((300, 150)) < 0.3, np.nan, random.integers(0, distinct_count, (300, 150)))
    expected = tuple(statistics.mode(column[~np.isnan(column)].tolist()) for column in x.T)
    step = prepare.impute(fill=prepare.MostFrequent())
    for weights in None, np.ones(300):
        assert expect(prepare.fit([step], np.asarray(x, order=layout), weights=weights)).steps[0].fills == expected
