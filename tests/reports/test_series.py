"""`depths`, `compare` and `regularize` against the Haskell edition's outputs and the book's published results."""

import json

import pytest
from pytest import approx

from foldml import expect, files, linear, reports, tree
from tests.support import GOLDEN, book, golden, shared

DATASETS = ["iris", "iris_ja_gaps", "wine"]


def read_golden(name):
    expected = golden(f"{name}.seed0.json")
    return expected, expect(files.read_csv(GOLDEN / expected["file"]))


def approximate_scores(entry):
    return approx((entry["train_accuracy"], entry["test_accuracy"]))


@pytest.mark.parametrize("name", DATASETS)
def test_depths_matches_the_golden_scores_and_tree(name):
    expected, data = read_golden(name)
    report = expect(reports.depths(data, expected["target"]))
    assert list(report.depths) == [entry["max_depth"] for entry in expected["trees"]]
    assert [(score.train, score.test) for score in report.scores] == list(map(approximate_scores, expected["trees"]))
    assert expected["format_tree_depth2"].rstrip() in str(report)


@pytest.mark.parametrize("name", ["iris", "iris_ja_gaps"])
def test_compare_matches_the_golden_scores_and_importances(name):
    expected, data = read_golden(name)
    report = expect(reports.compare(data, expected["target"], series=True))
    scores = {standing.model: (standing.score.train, standing.score.test) for standing in report.standings}
    assert scores["tree, depth 2"] == approximate_scores(expected["trees"][1])
    assert scores["forest"] == approximate_scores(expected["forests"][0])
    assert scores["forest, depth 2"] == approximate_scores(expected["forests"][1])
    assert report.importances["forest"] == approx(expected["forests"][0]["importances"], abs=2e-4)
    if name == "iris_ja_gaps":
        assert scores["logistic regression"] == approximate_scores(expected["logistic"])
        assert report.losses[-1] == approx(expected["logistic"]["losses"]["5000"])


def test_failed_model_becomes_a_note_and_the_others_are_scored():
    expected, data = read_golden("wine")
    report = expect(reports.compare(data, expected["target"], series=True))
    assert [standing.model for standing in report.standings] == ["tree, depth 2", "forest", "forest, depth 2"]
    assert any("logistic regression" in note and "standardize" in note for note in report.notes)


def test_regularize_matches_the_golden_results():
    expected = json.loads(shared("golden/diabetes.seed0.json").read_text())
    data, setup = expect(files.read_csv(shared("golden/diabetes.csv"))), reports.Setup(features=expected["columns"])
    lasso_alphas = [entry["alpha"] for entry in expected["lasso"]]
    report = expect(reports.regularize(data, expected["target"], setup, lasso_alphas=lasso_alphas))
    subject = report.subject
    assert (subject.train_rows, subject.validation_rows, subject.test_rows) == tuple(expected["sizes"].values())
    assert report.outliers == len(expected["removed_rows"])
    for trial, entry in zip(report.ridge, expected["ridge"], strict=True):
        assert list(trial.model.columns) == expected["feature_names"]
        assert trial.model.coefficients == approx(entry["coefficients"])
        assert (trial.train, trial.validation) == approx((entry["train_r2"], entry["validation_r2"]))
    assert report.best_ridge.alpha == expected["chosen_alpha"]
    assert (report.least_squares_test, report.ridge_test) == approx(
        (expected["test_r2_alpha0"], expected["test_r2_chosen"])
    )
    zeros = [list(linear.zero_coefficients(trial.model)) for trial in report.lasso]
    assert zeros == [entry["zero_names"] for entry in expected["lasso"]]


def round_scores(*numbers):
    return tuple(round(number, 4) for number in numbers)


def test_depths_matches_chapter_3():
    report = expect(reports.depths(expect(files.read_csv(book("iris.csv"))), "種類"))
    assert [round_scores(score.train, score.test) for score in report.scores] == [
        (0.6762, 0.6444),
        (0.9333, 0.9556),
        (0.9524, 0.9556),
        (0.9619, 0.9556),
        (0.9810, 0.9333),
        (1.0, 0.9333),
    ]
    assert "花弁幅 <= 0.2950" in tree.render(report.tree)
    assert "花弁幅 <= 0.6500" in tree.render(report.tree)


def test_compare_matches_chapter_10():
    report = expect(reports.compare(expect(files.read_csv(book("iris.csv"))), "種類", series=True))
    assert [round_scores(standing.score.train, standing.score.test) for standing in report.standings] == [
        (0.9333, 0.9556),
        (0.9143, 0.9111),
        (1.0, 0.9333),
        (0.9429, 0.9556),
    ]
    assert list(report.importances["forest"].values()) == approx([0.188, 0.127, 0.271, 0.414], abs=1e-3)


def test_regularize_matches_chapter_12():
    setup = reports.Setup(features=["RM", "PTRATIO", "LSTAT"])
    report = expect(reports.regularize(expect(files.read_csv(book("Boston.csv"))), "PRICE", setup))
    assert (report.outliers, report.subject.train_rows, report.subject.test_rows) == (2, 47, 30)
    assert [round_scores(trial.train, trial.validation) for trial in report.ridge] == [
        (0.8827, 0.7272),
        (0.8827, 0.7274),
        (0.8823, 0.7288),
        (0.8681, 0.7349),
        (0.6583, 0.5985),
    ]
    l1_norms = [linear.coefficient_abs_sum(trial.model) for trial in report.ridge]
    assert l1_norms == approx([14.187, 14.104, 13.594, 11.573, 5.684], abs=5e-4)
    assert (report.best_ridge.alpha, *round_scores(report.least_squares_test, report.ridge_test)) == (
        10,
        0.5224,
        0.6243,
    )
    assert linear.zero_coefficients(report.lasso[0].model) == ("PTRATIO^2", "PTRATIO LSTAT", "LSTAT^2")
