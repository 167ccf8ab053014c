"""Reports state their numbers with the context that is needed to interpret them."""

import json
import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from foldml import expect, forest, holdout, linear, logistic, prepare, reports, store, tree
from foldml.reports import Setup
from tests.support import assert_fails

NO_HOLDOUT = Setup(test_size=0)


@pytest.fixture(scope="module")
def customers():
    """Income has the smallest coefficient per unit, and the largest effect."""
    rng = np.random.default_rng(0)
    income, ratio, plan = rng.normal(5e4, 1e4, 400), rng.normal(0, 0.01, 400), rng.choice(["basic", "plus"], 400)
    score = (income - 5e4) / 5e3 + 50 * ratio + (plan == "plus")
    return {"ratio": ratio, "income": income, "plan": plan, "score": score + rng.logistic(size=400)}


def describe_fit(report):
    return expect(reports.describe(report.fitted, summary=report.summary))


def test_two_classes_are_described_by_the_log_odds_of_the_probabilities(customers):
    x = {name: customers[name] for name in ("ratio", "income")}
    fitted = expect(logistic.classifier()(x, np.where(customers["score"] > 0, "yes", "no")))
    description = expect(reports.describe(fitted))
    log_odds = description.to_dict()["log_odds"]
    no, yes = expect(fitted.probabilities(x)).values.T
    predicted = log_odds["intercept"] + sum(log_odds["coefficients"][name] * values for name, values in x.items())
    assert (log_odds["class"], log_odds["against"], predicted) == ("yes", "no", approx(np.log(yes / no)))
    assert "log-odds of yes against no" in str(description)
    assert f"{log_odds['coefficients']['ratio']:.6g}" in str(description)
    assert description.to_dict()["weights"]["ratio"]["yes"] == fitted.model.weights[0, 1]


@pytest.mark.parametrize("model", [linear.LeastSquares(), linear.Ridge(), logistic.Settings()])
def test_effects_do_not_depend_on_the_units_of_the_columns(model, customers):
    data = customers | ({"score": customers["score"] > 0} if model == logistic.Settings() else {})
    original, rescaled = (
        describe_fit(expect(reports.fit(data | {"income": data["income"] * scale}, "score", NO_HOLDOUT, model=model)))
        for scale in (1, 1e-7)
    )
    assert original.to_dict()["effects"] == approx(rescaled.to_dict()["effects"], rel=1e-3)
    assert original.to_dict()["spreads"]["plan=plus"] == 1
    assert str(original).split("Effects on")[1].splitlines()[2].split()[0] == "income"


def test_spreads_come_from_the_steps_or_are_stated_to_be_unknown(customers):
    def describe_pipeline(*steps):
        x = {name: customers[name] for name in ("ratio", "income", "plan")}
        return expect(reports.describe(expect(prepare.pipeline(steps, linear.regressor())(x, customers["score"]))))

    standardized = describe_pipeline(prepare.standardize(), prepare.one_hot()).to_dict()
    assert standardized["effects"] == standardized["coefficients"]
    assert (standardized["units"]["income"], standardized["units"]["plan=plus"]) == ("standard deviation", "0 to 1")
    partial = describe_pipeline(prepare.standardize(["ratio"]), prepare.one_hot())
    assert partial.to_dict()["effects"] is None
    assert "not comparable" in str(partial)


@pytest.mark.parametrize(
    "summary",
    [
        None,
        reports.TrainingSummary({"x": math.nan}),
        reports.TrainingSummary([1]),
        reports.TrainingSummary({}, {"": -1}),
    ],
)
def test_invalid_summary_fails(summary):
    assert_fails(reports.describe(expect(tree.classifier()({"x": [1]}, ["a"])), summary=summary), "summary")


def test_baseline_is_fitted_on_the_training_rows_if_they_are_known():
    training, data = {"x": [1, 2, 3, 4], "y": list("aaab")}, {"x": [1, 4, 9], "y": list("abb")}
    fitted = expect(tree.classifier()({"x": training["x"]}, training["y"]))
    report = expect(reports.evaluate(fitted, data, "y", training_data=training))
    assert (report.baseline["accuracy"], report.duplicate_rows, report.notes) == (approx(1 / 3), 2, ())
    assert report.baseline["log_loss"] == approx(-(math.log(0.75) + 2 * math.log(0.25)) / 3)
    assert report.scores["log_loss"] == 0
    report = expect(reports.evaluate(fitted, data, "y"))
    assert (report.baseline["accuracy"], report.duplicate_rows) == (approx(2 / 3), None)
    assert "of the scored rows" in str(report)
    assert_fails(reports.evaluate(fitted, data, "y", training_data={"y": ["a"]}), "training_data", "'x'")


def test_regression_baseline_is_the_weighted_mean():
    training, data = {"x": [1, 2], "y": [0, 4], "w": [3, 1]}, {"x": [5, 6], "y": [2.1, 4], "w": [1, 1]}
    fitted = expect(tree.regressor()({"x": training["x"]}, training["y"]))
    assert expect(reports.evaluate(fitted, data, "y", weights="w", training_data=training)).baseline["mae"] == approx(
        2.05
    )
    assert expect(reports.evaluate(fitted, data, "y")).baseline == approx({"r2": 0, "rmse": 0.95, "mae": 0.95})


ROWS = st.lists(
    st.tuples(
        st.sampled_from([0.0, -0.0, 1.0, 2.0, None]), st.sampled_from(["p", "q", "r", None]), st.sampled_from("ab")
    ),
    min_size=1,
    max_size=12,
)


@given(ROWS, ROWS)
def test_duplicate_count_equals_set_membership(training_rows, rows):
    training, data = (
        dict(zip(("x", "c", "y"), zip(*part, strict=True), strict=True)) for part in (training_rows, rows)
    )
    fitted = expect(tree.classifier()({"x": [0, 1], "c": ["p", "q"]}, ["a", "b"]))
    report = expect(reports.evaluate(fitted, data, "y", training_data=training))
    assert report.duplicate_rows == sum(row in training_rows for row in rows)


def test_fit_counts_duplicates_across_the_holdout_and_ignores_identifiers():
    values = np.sqrt(np.arange(200) % 100 + 2)
    data = {"id": range(200), "x": values, "y": -values}
    report = expect(reports.fit(data, "y", Setup(by=holdout.ByTime()), model=tree.Settings()))
    assert "60 of 60 scored rows (100%)" in str(report)
    grouped = expect(reports.fit(data, "y", Setup(by=holdout.ByGroup(np.arange(200) % 100)), model=tree.Settings()))
    assert json.loads(json.dumps(grouped.to_dict()))["held_out"]["duplicate_rows"] == 0


@pytest.mark.parametrize("features", [None, ["patient", "x"]])
@pytest.mark.parametrize("model", [tree.Settings(), reports.TunedRidge(threads=1)])
def test_group_column_is_never_needed_to_predict(model, features):
    data = {"patient": np.repeat(list("abcdefgh"), 5), "x": np.sqrt(range(40)), "y": np.sqrt(range(40))}
    report = expect(reports.fit(data, "y", Setup(features=features, by=holdout.ByGroup("patient")), model=model))
    assert report.subject.features == report.fitted.columns == ("x",)
    assert any("identifies the groups" in note for note in report.notes) == (features is not None)


@pytest.mark.parametrize("model_type", [reports.TunedRidge, reports.TunedLasso])
def test_threads_reaches_the_tuning_and_changes_no_result(model_type, customers):
    first, second = (expect(reports.fit(customers, "score", model=model_type(threads=count))) for count in (1, None))
    assert first.to_dict() == second.to_dict()
    assert_fails(reports.fit(customers, "score", model=model_type(threads=0)), "threads is 0")


@pytest.mark.parametrize(("zone", "threshold"), [(None, "2024-01-20 12:00"), ("Asia/Tokyo", "2024-01-20 12:00+09:00")])
def test_split_on_elapsed_time_is_printed_as_a_date(zone, threshold):
    data = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=60, tz=zone), "y": ["a"] * 20 + ["b"] * 40})
    report = expect(reports.fit(data, "y", NO_HOLDOUT, model=tree.Settings()))
    assert f"day <= {threshold}\n" in str(describe_fit(report))
    assert report.summary.node_rows == {"": 60, "L": 20, "R": 40}
    assert "day <= 2024-01-" in str(expect(reports.depths(data, "y")))


@pytest.mark.parametrize("learner", [tree.classifier(), forest.classifier()])
def test_bare_model_reads_dates_as_text_and_accepts_any_type_in_an_empty_column(learner):
    x = {"day": [f"2024-01-{day:02}" for day in range(1, 21)], "blank": [None] * 20}
    fitted = expect(learner(x, ["a"] * 10 + ["b"] * 10))
    data = {"day": ["2025-06-01"], "blank": ["text"]}
    assert expect(reports.column_kinds(fitted)) == {"day": (), "blank": ()}
    assert expect(reports.unseen_categories(fitted, data)) == ()
    assert expect(reports.predictions(fitted, data))["prediction"] == ["b"]


@pytest.mark.parametrize("learner", [forest.classifier(), prepare.pipeline([prepare.one_hot()], logistic.classifier())])
def test_categories_that_the_model_matches_are_not_unseen(learner, tmp_path):
    fitted = expect(learner({"c": ["Red", "2", "blue"]}, list("abc")))
    loaded = expect(store.load(expect(store.save(fitted, tmp_path / "model.foldml")), store.fitted(str)))
    assert expect(reports.unseen_categories(loaded, {"c": [" red", "2.0", "BLUE", "green"]})) == (
        "The model never saw 'green' in column 'c'.",
    )
    assert expect(reports.unseen_categories(loaded, {"c": [2, 3, None]})) == ("The model never saw '3' in column 'c'.",)


def test_model_that_matches_exactly_reports_other_spellings():
    fitted = expect(forest.classifier()({"c": ["Red", "blue"]}, list("ab")))
    exact = replace(fitted, model=replace(fitted.model, packed=replace(fitted.model.packed, exact_categories=True)))
    assert expect(reports.unseen_categories(exact, {"c": ["red", "blue"]})) == (
        "The model never saw 'red' in column 'c'.",
    )


@pytest.mark.parametrize("field", ["packed", "settings", "shares"])
def test_ill_formed_forest_fails(field):
    data = {"x": [1, 2], "y": ["a", "b"]}
    fitted = expect(forest.classifier()({"x": data["x"]}, data["y"]))
    broken = replace(fitted, model=replace(fitted.model, **{field: None}))
    for result in (
        reports.describe(broken),
        reports.column_kinds(broken),
        reports.predictions(broken, data, probabilities=True),
        reports.unseen_categories(broken, data),
        reports.evaluate(broken, data, "y"),
    ):
        assert_fails(result, "ill-formed")
