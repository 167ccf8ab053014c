"""Reports on raw tables, with identifiers, missing values, text and dates."""

import json
import pickle
from dataclasses import replace
from enum import Enum

import numpy as np
import pytest
from pytest import approx
from returns.result import Success

from foldml import expect, files, forest, holdout, linear, logistic, of_model, prepare, reports, selection, table, tree
from foldml._base.messages import Argument, Parameter, get_segments
from foldml.cli._flags import format_message
from foldml.reports import Kind, Setup
from tests.support import ROOT, assert_fails, shared

ROW_COUNT = 60
ANALYSES = [reports.depths, reports.compare, reports.regularize, reports.fit]


@pytest.fixture(scope="module")
def penguins():
    return expect(files.read_csv(ROOT / "data" / "penguins.csv"))


@pytest.fixture
def sales():
    rng = np.random.default_rng(0)
    size = rng.normal(10, 2, ROW_COUNT)
    return {
        "row": range(1, ROW_COUNT + 1),
        "customer_id": rng.permutation(10_000)[:ROW_COUNT],
        "receipt": [f"R{number}" for number in range(ROW_COUNT)],
        "blank": [None] * ROW_COUNT,
        "day": [f"{1 + number % 28}/{1 + number // 28}/2024" for number in range(ROW_COUNT)],
        "town": [None, *rng.choice(["a", "b", "c"], ROW_COUNT - 1).tolist()],
        "size": [*size[:-1], None],
        "price": 3 * size + rng.normal(0, 0.1, ROW_COUNT),
    }


@pytest.mark.parametrize("analyze", ANALYSES)
def test_identifiers_and_empty_columns_are_excluded_with_a_note(analyze, sales):
    report = expect(analyze(sales, "price"))
    assert report.subject.features == ("day", "town", "size")
    assert all(name in " ".join(report.notes) for name in ("'row'", "'customer_id'", "'receipt'", "'blank'"))
    assert json.loads(json.dumps(report.to_dict(), allow_nan=False))["kind"] == "numbers"


def test_named_features_are_all_used(sales):
    assert expect(reports.fit(sales, "price", Setup(features=["row", "receipt"]))).fitted.columns == ("row", "receipt")


def test_distinct_quantities_are_not_identifiers():
    data = {"day": range(40), "dose": range(40), "paid": [n * n for n in range(40)], "y": [0, 1] * 20}
    assert expect(reports.depths(data, "y")).subject.features == ("day", "dose", "paid")


def test_categories_beyond_the_tree_limit_are_pooled():
    data = {"town": [f"t{n % 1500}" for n in range(3000)], "y": ["a", "b"] * 1500}
    report = expect(reports.fit(data, "y", model=tree.Settings(max_depth=2)))
    assert report.notes[0] == "Over 1,024 categories in 'town'; all but the most frequent are pooled."
    assert len(report.fitted.model.inner.columns) == 64
    (encoding,) = (step for step in report.fitted.model.steps if isinstance(step, prepare.OneHotEncoded))
    pooled_town = min(set(data["town"]).difference(*encoding.categories))
    assert expect(report.fitted.one({"town": "new"})) == expect(report.fitted.one({"town": pooled_town}))


@pytest.mark.parametrize(
    ("target", "kind"),
    [
        (["a", "b", "c"] * 20, Kind.CLASSES),
        ([1, 2, 3] * 20, Kind.CLASSES),
        ([0.5, 1.5] * 30, Kind.CLASSES),
        ([0.5, 1.5, 2.5] * 20, Kind.NUMBERS),
        (list(range(30)) * 2, Kind.NUMBERS),
    ],
)
def test_target_kind_is_inferred(target, kind):
    assert expect(reports.depths({"x": np.sqrt(range(60)), "y": target}, "y")).subject.kind is kind


def test_rows_with_a_missing_target_are_excluded_and_counted(penguins):
    report = expect(reports.fit(penguins, "sex"))
    assert report.notes == ("Excluded 11 rows with a missing target.",)
    assert report.subject.train_rows + report.subject.test_rows == 333


@pytest.mark.parametrize(
    "model",
    [
        forest.Settings(n_trees=10),
        tree.Settings(),
        linear.LeastSquares(),
        linear.Lasso(alpha=0.1),
        reports.TunedRidge(),
        reports.TunedLasso(),
    ],
)
def test_each_regressor_handles_missing_values_text_and_dates(model, sales):
    report = expect(reports.fit(sales, "price", model=model))
    assert report.held_out.scores["r2"] > 0.6
    assert expect(report.fitted.one({"day": "2/3/2024", "town": "new", "size": 10})) == approx(30, abs=2)
    assert 15 < expect(report.fitted.one(dict.fromkeys(report.fitted.columns))) < 45


def test_held_out_rows_are_not_used_to_fit_the_scored_model():
    rng = np.random.default_rng(0)
    noise = {"x": rng.random(400), "y": rng.choice(["a", "b"], 400)}
    report = expect(reports.fit(noise, "y", model=tree.Settings()))
    assert report.held_out.scores["accuracy"] < 0.65
    assert expect(reports.evaluate(report.fitted, noise, "y")).scores["accuracy"] == 1


def test_time_holdout_parses_day_first_dates(sales):
    report = expect(reports.fit(sales, "price", Setup(by=holdout.ByTime(times="day"))))
    assert list(report.held_out.outcome.actual) == list(sales["price"][42:])


def test_group_column_is_no_feature_and_folds_keep_groups_intact():
    data = {
        "patient": np.repeat(list("abcdefghijkl"), 5),
        "x": np.repeat(range(12), 5) + 0.5,
        "y": np.repeat([0, 1] * 6, 5),
    }
    report = expect(reports.compare(data, "y", Setup(by=holdout.ByGroup("patient")), folds=12))
    assert report.subject.features == ("x",)
    assert report.standings[2].folds.mean < 0.2


def test_weight_column_weights_rows_and_is_no_feature():
    data = {"x": [0.5] * 4, "w": [1, 1, 1, 9], "y": list("aaab")}
    report = expect(reports.fit(data, "y", Setup(weights="w", test_size=0), model=tree.Settings()))
    assert (report.fitted.columns, expect(report.fitted.one({"x": 0})), report.held_out) == (("x",), "b", None)


def test_rare_binary_value_is_not_an_outlier():
    data = {"x": np.sqrt(range(100)), "flag": [1] * 3 + [0] * 97, "y": np.linspace(0, 1, 100)}
    assert expect(reports.regularize(data, "y")).outliers == 0


@pytest.mark.parametrize("target", ["species", "body_mass_g"])
def test_compare_includes_scikit_learn_and_reports_progress(target, penguins):
    pytest.importorskip("sklearn")
    updates = []
    report = expect(
        reports.compare(penguins, target, sklearn=True, folds=2, progress=lambda *update: updates.append(update))
    )
    foldml_standings, sklearn_standings = report.standings[:4], report.standings[4:]
    expected = [standing.folds.mean for standing in sklearn_standings]
    assert [standing.folds.mean for standing in foldml_standings] == approx(expected, abs=0.05)
    assert updates == sorted(updates)
    assert updates[-1][0] == updates[-1][1]


def test_evaluate_agrees_with_scikit_learn(penguins):
    sklearn_metrics = pytest.importorskip("sklearn.metrics")
    fitted = expect(reports.fit(penguins, "island", model=logistic.Settings())).fitted
    report = expect(reports.evaluate(fitted, penguins, "island"))
    actual, predicted = list(penguins["island"]), list(expect(fitted(penguins)))
    area = sklearn_metrics.roc_auc_score(actual, expect(fitted.probabilities(penguins)).values, multi_class="ovr")
    assert report.scores["macro_roc_auc"] == approx(area)
    by_class = [(scores.precision, scores.recall, scores.f1, scores.rows) for scores in report.outcome.by_class]
    assert (
        approx(np.array(sklearn_metrics.precision_recall_fscore_support(actual, predicted, average=None)))
        == np.array(by_class).T
    )


class Response(Enum):
    NO = 0
    YES = 1


@pytest.mark.parametrize(
    ("labels", "file_labels"),
    [([0, 1], ["0.0", "1"]), ([False, True], ["FALSE", "true"]), (list(Response), ["NO", "YES"]), (["0", "1"], [0, 1])],
)
@pytest.mark.parametrize("learner", [tree.classifier(), logistic.classifier()])
def test_evaluate_matches_labels_to_classes_by_value(learner, labels, file_labels):
    fitted = expect(learner({"x": [1, 2]}, labels))
    assert expect(reports.evaluate(fitted, {"x": [1, 2], "y": file_labels}, "y")).scores["accuracy"] == 1


def test_unknown_class_and_undefined_score_are_noted():
    fitted = expect(tree.classifier()({"x": [1, 2]}, ["a", "b"]))
    report = expect(reports.evaluate(fitted, {"x": [1], "y": ["c"]}, "y"))
    assert report.notes[:2] == ("The model never learned the class 'c'.", "Undefined on these rows: roc_auc.")


def test_column_kinds_resolve_through_pipelines_and_thresholds():
    data = {"zip": ["007", "12"], "code": [1, 2], "day": ["2024-01-31", "2024-02-01"], "size": [1, 2]}
    learner = prepare.pipeline([prepare.dates(), prepare.one_hot(["zip", "code"])], logistic.classifier())
    fitted = expect(selection.with_threshold(expect(learner(data, ["a", "b"])), "b", 0.3))
    assert expect(reports.column_kinds(fitted)) == {"zip": ("007", "12"), "code": None, "day": (), "size": None}
    assert "Threshold: b from 0.3000" in str(expect(reports.describe(fitted)))


def test_names_are_escaped_in_text_and_html():
    data = {"<b>$x$\x1b[2J": np.sqrt(range(30)), "<i>\n": ["<script>\x07"] * 15 + ["$y$"] * 15}
    fit = expect(reports.fit(data, "<i>\n", model=tree.Settings()))
    for report in (fit, expect(reports.describe(fit.fitted)), expect(reports.depths(data, "<i>\n"))):
        assert str(report).replace("\n", "").isprintable()
        assert not any(raw in report._repr_html_() for raw in ("<b>", "<i>", "<script>", "\x1b"))


@pytest.mark.parametrize("analyze", ANALYSES)
@pytest.mark.parametrize(
    ("target", "setup", "message"),
    [
        ("prise", Setup(), "did you mean 'price'"),
        (None, Setup(), "missing"),
        ("blank", Setup(), "No row has a value"),
        ("price", Setup(features=["size", "price"]), "leaks it"),
        ("price", Setup(features="size"), "list of str"),
        ("price", Setup(features=[]), "no column to learn from"),
        ("price", Setup(drop=["nope"]), "'nope' is missing"),
        ("price", Setup(test_size=2), "test_size is 2"),
        ("price", Setup(kind="numbers"), "kind is 'numbers'"),
        ("price", Setup(by=None), "by is None"),
        ("price", Setup(weights="town"), "text"),
        ("price", None, "setup is None"),
    ],
)
def test_invalid_input_fails(analyze, target, setup, message, sales):
    assert_fails(analyze(sales, target, setup), message)


def test_custom_model_without_classes_is_rejected():
    custom = expect(of_model(lambda x, t: Success(t[0]), lambda label, x: Success([label] * len(x)))({"x": [1]}, [1]))
    assert_fails(reports.evaluate(custom, {"x": [1, 2], "y": [1, 0]}, "y"), "built-in")
    assert_fails(reports.describe(None), "Fitted")


def test_model_for_the_other_target_kind_fails(sales):
    assert_fails(reports.fit(sales, "price", model=logistic.Settings()), "predicts classes")
    assert_fails(reports.fit(sales, "town", model=linear.Ridge()), "text")
    assert_fails(reports.regularize(sales, "town"), "holds text")


def test_forest_reaches_the_published_accuracy_on_raw_adult():
    data = expect(files.read_csv(shared("data/bench/adult.csv.gz")))
    report = expect(reports.fit(expect(table.drop(data, ["fnlwgt"])), "income", model=forest.Settings(n_trees=10)))
    assert report.held_out.scores["accuracy"] > 0.83


@pytest.mark.parametrize("by_name", [True, False])
@pytest.mark.parametrize("model", [reports.TunedRidge(), reports.TunedLasso()])
def test_alpha_is_tuned_on_grouped_folds(model, by_name):
    """The features only identify the group, so a small alpha scores well only if a group is split across folds."""
    rng, groups = np.random.default_rng(0), np.arange(200) // 10
    data = {f"x{index}": rng.normal(size=20)[groups] for index in range(25)} | {"y": rng.normal(size=20)[groups]}
    grouped = Setup(by=holdout.ByGroup("group" if by_name else groups))
    grouped_report = expect(reports.fit(data | ({"group": groups} if by_name else {}), "y", grouped, model=model))
    assert grouped_report.alpha > 20 * expect(reports.fit(data, "y", model=model)).alpha


@pytest.mark.parametrize("by", [holdout.ByTime(times="day"), holdout.ByTime(gap=2), holdout.ByGroup("half")])
def test_alpha_is_tuned_with_any_holdout_strategy(by, sales):
    data = sales | {"half": np.arange(ROW_COUNT) % 2}
    report = expect(reports.fit(data, "price", Setup(by=by, features=["size"]), model=reports.TunedRidge()))
    assert report.held_out.scores["r2"] > 0.8


@pytest.mark.parametrize("by", [holdout.AtRandom(), holdout.ByTime(), holdout.ByGroup("group")])
def test_alpha_tuning_ignores_zero_weight_rows(by):
    rng, groups = np.random.default_rng(0), np.arange(120) // 30
    x = rng.normal(size=120)
    data = {"x": x, "y": x + rng.normal(size=120), "group": groups, "w": np.minimum(groups, 1)}
    setup = Setup(by=by, features=["x"], weights="w", test_size=0)
    weighted, filtered = (
        expect(
            reports.fit({name: values[start:] for name, values in data.items()}, "y", setup, model=reports.TunedRidge())
        )
        for start in (0, 30)
    )
    assert weighted.alpha == approx(filtered.alpha)


@pytest.mark.parametrize("tree_count", [2, 6])
def test_predictions_keep_the_tie_breaking_of_the_forest(tree_count):
    rng = np.random.default_rng(0)
    x, t = {"a": rng.random(200)}, rng.choice(["p", "q", "r"], 200).tolist()
    fitted = expect(prepare.pipeline([prepare.impute()], forest.classifier(forest.Settings(n_trees=tree_count)))(x, t))
    probabilities, predicted = expect(fitted.probabilities(x)), list(expect(fitted(x)))
    assert predicted != [probabilities.classes[index] for index in probabilities.values.argmax(axis=1)]
    assert expect(reports.predictions(fitted, x, probabilities=True))["prediction"] == predicted
    constant = replace(fitted, predict=lambda _, rows: Success(["p"] * len(rows)))
    assert set(expect(reports.predictions(constant, x, probabilities=True))["prediction"]) == {"p"}


def test_missing_value_sentinel_and_constant_target_are_noted():
    data = {"level": [3, -999, 4, 5] * 5, "change": [-12, -12, -1, 5] * 5, "ticked": [True, True, None, True] * 5}
    notes = expect(reports.depths(data, "ticked")).notes
    assert "only one value" in notes[0]
    assert notes[1].startswith("-999 is the only negative number in 'level';")


def test_unseen_categories_ignores_levels_that_no_row_uses():
    fitted = expect(forest.classifier()({"pet": ["cat", "dog"]}, ["meow", "woof"]))
    pets = expect(table.of({"pet": ["cat", "eel", "hound", None]}))
    assert expect(reports.unseen_categories(fitted, pets.take([0, 2, 3]))) == (
        "The model never saw 'hound' in column 'pet'.",
    )


def test_long_identifiers_with_equal_float_values_are_different_classes():
    fitted = expect(tree.classifier()({"a": [1, 2]}, ["12345678901234567890", "7"]))
    report = expect(reports.evaluate(fitted, {"a": [1, 2], "y": ["12345678901234567891", "7.0"]}, "y"))
    assert report.scores["accuracy"] == 0.5


@pytest.mark.parametrize(
    ("data", "python_text", "command_line_text"),
    [
        ({"x": np.sqrt(range(30)), "y": range(30)}, "pass kind=reports.Kind.CLASSES if", "pass --kind classes if"),
        ({"x": np.sqrt(range(30)), "y": [1, 2, 3] * 10}, "pass kind=reports.Kind.NUMBERS if", "pass --kind numbers if"),
        ({"x": [-999, 1] * 15, "y": ["a", "b"] * 15}, "with missing=['-999'].", "with --missing -999."),
        ({"id": range(30), "x": [0, 1] * 15, "y": ["a", "b"] * 15}, "set features to", "set --features to"),
        (
            {"sold on": [f"2024-01-{day:02}" for day in range(1, 31)], "y": ["a", "b"] * 15},
            "pass by=holdout.ByTime(times='sold on') to",
            "pass --time 'sold on' to",
        ),
    ],
)
def test_notes_format_parameters_for_each_interface(data, python_text, command_line_text):
    report = expect(reports.fit(data, "y", model=tree.Settings()))
    (note,) = report.notes
    assert python_text in note
    assert command_line_text in format_message(note)
    assert [(type(text), text) for text in report.to_dict()["notes"]] == [(str, note)]


def test_degree_note_keeps_its_argument():
    rng = np.random.default_rng(0)
    data = {f"x{index}": rng.random(100) for index in range(32)}
    (note,) = expect(reports.regularize(data, "x0")).notes
    assert Argument("degree", 2) in get_segments(note)


def test_wrapped_failures_keep_their_parameters(sales):
    failure = reports.fit({"id": range(30), "y": ["a", "b"] * 15}, "y").failure()
    assert failure.startswith("There is no column to learn from")
    assert Parameter("features") in get_segments(failure)
    assert format_message(reports.regularize(sales, "town").failure()).endswith("run foldml compare for classes.")


def test_predictions_rejects_duplicate_columns_and_regression_probabilities():
    data = {"x": [1, 2], "prediction": [0, 0]}
    classifier, regressor = expect(tree.classifier()(data, ["a", "b"])), expect(tree.regressor()(data, [1, 2]))
    assert_fails(reports.predictions(classifier, data, keep=["prediction"]), "'prediction' would be written twice")
    assert_fails(reports.predictions(classifier, data, probabilities=True, name="probability_a"), "'probability_a'")
    assert_fails(reports.predictions(regressor, data, probabilities=True), "omit probabilities")


def test_reports_pickle(sales):
    fit = expect(reports.fit(sales, "price", model=linear.Ridge()))
    for report in fit, expect(reports.describe(fit.fitted)):
        restored = pickle.loads(pickle.dumps(report))
        assert (str(restored), restored.to_dict()) == (str(report), report.to_dict())
