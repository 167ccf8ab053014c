"""A new model type needs only its own module and one entry in the table of model types."""

import pytest
from pytest import approx

from foldml import expect, forest, plot, prepare, reports, selection, store
from foldml._model.registry import MODEL_TYPE_MODULES
from tests.model import centroid_family, smoothing_wrapper
from tests.support import assert_fails

X = {"size": [0.0, 2.0, 4.0, 6.0], "age": [1.0, 1.0, 1.0, 1.0]}
RAW_X = {"size": [0.0, None, 4.0, 5.0], "pet": ["cat", "cat", "dog", "dog"]}
LABELS = ["no", "no", "yes", "yes"]


@pytest.fixture
def bare(monkeypatch):
    monkeypatch.setitem(MODEL_TYPE_MODULES, "centroid", centroid_family.__name__)
    return expect(centroid_family.fit_classifier(X, LABELS))


@pytest.fixture
def wrapped(bare):
    pipeline = prepare.pipeline([prepare.impute(), prepare.one_hot()], centroid_family.fit_classifier)
    return expect(selection.with_threshold(expect(pipeline(RAW_X, LABELS)), "yes", 0.25))


def test_unregistered_family_is_rejected(tmp_path):
    fitted = expect(centroid_family.fit_classifier(X, LABELS))
    assert_fails(store.save(fitted, tmp_path / "model.foldml"), "CentroidModel", "built-in")
    assert_fails(reports.describe(fitted), "CentroidModel", "built-in")


def test_family_is_saved_loaded_and_inspected(bare, tmp_path):
    path = expect(store.save(bare, tmp_path / "model.foldml"))
    loaded, saved = expect(store.load(path, store.fitted(str))), expect(store.inspect(path))
    assert loaded == bare
    assert list(expect(loaded(X))) == LABELS
    assert (saved.kind, saved.columns, saved.classes) == (
        "store.fitted(store.centroid(str))",
        ("size", "age"),
        ("no", "yes"),
    )
    assert expect(store.save(bare.model, path).bind(store.inspect)).fitted == bare


def test_family_is_described(bare):
    assert expect(reports.describe(bare)).to_dict() == {
        "model": "nearest of 2 centroids",
        "classes": ("no", "yes"),
        "columns": {"size": "numbers", "age": "numbers"},
        "steps": [],
        "threshold": None,
        "bias": {"no": -1.0, "yes": -13.0},
        "weights": {"size": {"no": 1.0, "yes": 5.0}, "age": {"no": 1.0, "yes": 1.0}},
        "log_odds": {"class": "yes", "against": "no", "intercept": -12.0, "coefficients": {"size": 4.0, "age": 0.0}},
        "units": {"size": "unit", "age": "unit"},
        "spreads": None,
        "effects": None,
        "notes": [],
    }


def test_family_is_evaluated_and_predicts(bare):
    evaluation = expect(reports.evaluate(bare, X | {"y": ["no", "yes", "yes", "yes"]}, "y"))
    assert (evaluation.scores["accuracy"], evaluation.scores["roc_auc"]) == (0.75, 1.0)
    (row,) = expect(reports.predictions(bare, {"size": [3], "age": [1]}, probabilities=True)).rows()
    assert row == {"prediction": "no", "probability_no": approx(0.5), "probability_yes": approx(0.5)}


def test_family_is_saved_and_described_inside_pipeline_and_threshold(wrapped, tmp_path):
    saved = expect(store.save(wrapped, tmp_path / "model.foldml").bind(store.inspect))
    assert saved.kind == "store.fitted(store.thresholded(store.pipeline(store.centroid(str))))"
    assert saved.fitted == wrapped
    assert str(expect(reports.describe(saved.fitted))).splitlines()[:5] == [
        "Model: nearest of 2 centroids",
        "Predicts: 2 classes (no, yes)",
        "Threshold: yes from 0.2500",
        "Preparation: missing values filled (size)",
        "Preparation: one-hot (pet)",
    ]
    assert expect(reports.column_kinds(saved.fitted)) == {"size": None, "pet": ("cat", "dog")}


def test_family_is_evaluated_inside_pipeline_and_threshold(wrapped):
    # The last row lies on the boundary between the centroids, so only the threshold makes its prediction "yes".
    data = {"size": [0.0, 5.0, None], "pet": ["cat", "dog", "eel"], "y": ["no", "yes", "no"]}
    evaluation = expect(reports.evaluate(wrapped, data, "y"))
    assert evaluation.outcome.confusion.counts.tolist() == [[1, 1], [0, 1]]
    assert evaluation.notes[0] == "The model never saw 'eel' in column 'pet'."


def test_family_is_plotted(bare, wrapped):
    pytest.importorskip("matplotlib")
    (axes,) = expect(
        reports.describe(bare, summary=reports.TrainingSummary({"size": 2, "age": 1})).bind(plot.report)
    ).axes
    assert [[bar.get_width() for bar in bars] for bars in axes.containers] == [[8, 0]]
    (axes,) = expect(reports.describe(wrapped).bind(plot.report)).axes
    assert [text.get_text() for text in axes.texts[3:12:3]] == ["size", "pet=cat", "pet=dog"]
    figure = expect(reports.evaluate(wrapped, RAW_X | {"y": LABELS}, "y").bind(plot.report))
    assert [axes.get_title(loc="left") for axes in figure.axes] == ["confusion matrix", "ROC"]


def test_new_wrapper_is_saved_and_described(monkeypatch, tmp_path):
    monkeypatch.setitem(MODEL_TYPE_MODULES, "smoothed", smoothing_wrapper.__name__)
    inner = expect(forest.classifier(forest.Settings(n_trees=3))(RAW_X, LABELS))
    fitted = smoothing_wrapper.to_fitted(smoothing_wrapper.Smoothed(inner, 0.5))
    loaded = expect(store.load(expect(store.save(fitted, tmp_path / "model.foldml")), store.fitted(str)))
    expected = expect(reports.describe(inner)).to_dict() | {"model": "forest of 3 trees, smoothed by 0.5"}
    assert expect(reports.describe(loaded)).to_dict() == expected
    predicted = expect(reports.predictions(loaded, RAW_X, probabilities=True))
    assert list(predicted["probability_no"]) == approx(0.25 + 0.5 * expect(inner.probabilities(RAW_X)).values[:, 0])
