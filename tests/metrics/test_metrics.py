import pickle
from enum import Enum

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from returns.result import Failure, Success
from sklearn import metrics as sk

from foldml import Probabilities, expect, metrics, table
from tests.support import assert_fails

# scikit-learn warns about the degenerate samples, such as a single class, that these tests generate on purpose.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:sklearn")


def generate_weighted_columns(*cell_strategies):
    """Return a strategy for columns of equal length, followed by their weights or None."""
    rows = st.lists(st.tuples(*cell_strategies, st.sampled_from([0.5, 1, 3])), min_size=1, max_size=25)
    return st.tuples(rows.map(lambda records: list(map(list, zip(*records, strict=True)))), st.booleans()).map(
        lambda drawn: (*drawn[0][:-1], drawn[0][-1] if drawn[1] else None)
    )


def assert_score_matches(result, expected):
    """Compare with the mean of `expected`, in which NaN means that the score is undefined."""
    if np.isnan(expected).any():
        assert_fails(result, "undefined")
    else:
        assert expect(result) == pytest.approx(np.mean(expected), rel=1e-11, abs=1e-12)


letters = st.sampled_from("abc")
probability_values = st.integers(0, 8).map(lambda n: n / 8)


@given(generate_weighted_columns(letters, letters))
def test_classification_metrics_match_scikit_learn(rows):
    targets, predictions, weights = rows
    actual, classes = expect(table.weighted(targets, weights)), sorted({*targets, *predictions})
    assert_score_matches(
        metrics.accuracy(actual, predictions), sk.accuracy_score(targets, predictions, sample_weight=weights)
    )
    assert_score_matches(
        metrics.balanced_accuracy(actual, predictions),
        sk.balanced_accuracy_score(targets, predictions, sample_weight=weights),
    )
    matrix = expect(metrics.confusion_matrix(actual, predictions))
    assert (list(matrix.classes), matrix.counts.tolist()) == (
        classes,
        sk.confusion_matrix(targets, predictions, sample_weight=weights).tolist(),
    )
    expected = sk.precision_recall_fscore_support(
        targets, predictions, average=None, sample_weight=weights, zero_division=np.nan
    )
    for name, rates in zip(["precision", "recall", "f1"], expected[:3], strict=True):
        assert_score_matches(getattr(metrics, f"macro_{name}")(actual, predictions), rates)
        for label, rate in zip(classes, rates, strict=True):
            assert_score_matches(getattr(metrics, name)(label)(actual, predictions), rate)


@given(generate_weighted_columns(st.integers(0, 1), probability_values))
def test_ranking_metrics_match_scikit_learn(rows):
    targets, scores, weights = rows
    actual = expect(table.weighted(targets, weights))
    probabilities = Probabilities((0, 1), np.array([1 - np.array(scores), scores]).T)
    assert_score_matches(
        metrics.log_loss(actual, probabilities),
        sk.log_loss(targets, probabilities.values, sample_weight=weights, labels=[0, 1]),
    )
    if len(set(targets)) == 1:
        assert_fails(metrics.roc_auc(1)(actual, probabilities), "undefined")
        return
    for predicted in scores, probabilities:
        assert_score_matches(
            metrics.roc_auc(1)(actual, predicted), sk.roc_auc_score(targets, scores, sample_weight=weights)
        )
        assert_score_matches(
            metrics.average_precision(1)(actual, predicted),
            sk.average_precision_score(targets, scores, sample_weight=weights),
        )
    roc = expect(metrics.roc_curve(actual, probabilities, 1))
    np.testing.assert_allclose(
        [roc.false_positive_rates, roc.true_positive_rates, roc.thresholds],
        sk.roc_curve(targets, scores, sample_weight=weights, drop_intermediate=False),
    )
    curve = expect(metrics.precision_recall_curve(actual, probabilities, 1))
    np.testing.assert_allclose(
        curve.precisions, sk.precision_recall_curve(targets, scores, sample_weight=weights)[0][-2::-1]
    )


def test_multiclass_metrics_match_scikit_learn_in_any_class_order():
    random = np.random.default_rng(0)
    targets, values = random.integers(0, 4, 200), random.dirichlet(np.ones(4), 200)
    probabilities = Probabilities((3, 2, 1, 0), values[:, ::-1])
    assert_score_matches(
        metrics.macro_roc_auc(targets, probabilities), sk.roc_auc_score(targets, values, multi_class="ovr")
    )
    assert_score_matches(metrics.log_loss(pd.Series(targets), probabilities), sk.log_loss(targets, values))


def test_unseen_class_has_probability_zero():
    assert_score_matches(metrics.log_loss(["c"], Probabilities(("a", "b"), np.array([[0.0, 1.0]]))), 52 * np.log(2))


numbers = st.integers(-50, 50).map(lambda n: n / 10)


@given(generate_weighted_columns(numbers, numbers))
def test_regression_metrics_match_scikit_learn(rows):
    targets, predictions, weights = rows
    actual = expect(table.weighted(targets, weights))
    assert_score_matches(
        metrics.rmse(actual, predictions), sk.root_mean_squared_error(targets, predictions, sample_weight=weights)
    )
    assert_score_matches(
        metrics.mae(actual, predictions), sk.mean_absolute_error(targets, predictions, sample_weight=weights)
    )
    assert_score_matches(
        metrics.r2(actual, predictions),
        sk.r2_score(targets, predictions, sample_weight=weights) if len(set(targets)) > 1 else np.nan,
    )


@pytest.mark.parametrize("unit", [1e-200, 1.0, 1e200])
def test_regression_metrics_are_accurate_at_any_scale_and_length(unit):
    targets, predictions = np.random.default_rng(0).normal(size=(2, 20_001))
    assert_score_matches(metrics.r2(targets * unit, predictions * unit), sk.r2_score(targets, predictions))
    assert_score_matches(
        metrics.rmse(targets * unit, predictions * unit).map(lambda score: score / unit),
        sk.root_mean_squared_error(targets, predictions),
    )


def test_zero_weight_rows_are_excluded():
    actual = expect(table.weighted(["a", "b", "z"], [1, 1, 0]))
    assert metrics.macro_f1(actual, ["a", "b", "y"]) == Success(1.0)
    assert expect(metrics.confusion_matrix(actual, ["a", "b", "y"])).classes == ("a", "b")
    assert metrics.roc_curve(actual, [3, 1, 2], "a") == metrics.roc_curve(["a", "b"], [3, 1], "a")
    assert_fails(metrics.r2(expect(table.weighted([5, 1, 1], [0, 1, 1])), [1, 2, 3]), "constant")


@given(generate_weighted_columns(st.sampled_from("ab"), probability_values).filter(lambda rows: len(set(rows[0])) == 2))
def test_threshold_curve_equals_scoring_each_threshold(rows):
    targets, scores, weights = rows
    actual = expect(table.weighted(targets, weights))
    for metric in metrics.precision("b"), metrics.macro_f1, metrics.cost("b", false_positive=1, false_negative=4):
        curve = expect(metrics.threshold_curve(actual, scores, "b", metric))
        expected = [
            expect(metric(actual, ["ab"[score >= threshold] for score in scores])) for threshold in curve.thresholds
        ]
        assert list(curve.scores) == pytest.approx(expected)
        assert len(expected) >= len(set(scores))
        custom = metrics.of_predictions("custom", metric, higher_is_better=True)
        assert expect(metrics.threshold_curve(actual, scores, "b", custom)).thresholds == curve.thresholds


class Colour(Enum):
    RED = 1
    BLUE = 2


@pytest.mark.parametrize(("actual", "predicted"), [(["1", "0"], [1, 0]), ([Colour.RED], ["RED"]), ([True], ["True"])])
def test_labels_of_different_types_fail(actual, predicted):
    for metric in metrics.accuracy, metrics.macro_f1, metrics.confusion_matrix:
        assert_fails(metric(actual, predicted), "convert both to the same type")
    for metric in metrics.log_loss, metrics.macro_roc_auc, metrics.roc_auc(predicted[0]):
        assert_fails(
            metric(actual, Probabilities(tuple(predicted), np.eye(len(predicted)))), "convert both to the same type"
        )


def test_equal_labels_of_related_types_match():
    assert metrics.accuracy([True, False], np.array([1.0, 1.0])) == Success(0.5)
    assert metrics.recall(Colour.RED)([Colour.RED, Colour.BLUE], [Colour.BLUE, Colour.BLUE]) == Success(0.0)


@pytest.mark.parametrize(
    ("metric", "actual", "predicted", "fragments"),
    [
        (metrics.r2, [0.1] * 3, [0.1, 0.2, 0.3], ["undefined", "constant"]),
        (metrics.accuracy, [], [], ["empty"]),
        (metrics.mae, [1], [1, 2], ["predicted has length 2 and actual has length 1"]),
        (metrics.rmse, [1, 2], [1, None], ["predicted, row 1", "missing value"]),
        (metrics.r2, [np.inf, np.inf], [1, 2], ["actual, row 0", "infinite"]),
        (metrics.mae, ["a"], [1], ["text"]),
        (metrics.accuracy, [1, 2], [1.5, 2], ["predicted", "1.5", "regression"]),
        (metrics.f1("1"), [1, 0], [1, 0], ["'1' does not occur"]),
        (metrics.precision("a"), ["a", "b"], ["b", "b"], ["no row is predicted as 'a'"]),
        (metrics.f1(pd.Series([1, 0])), [1, 0], [1, 0], ["does not occur"]),
        (metrics.of_predictions("custom", len, higher_is_better=True), [1], [1], ["(actual, predicted)"]),
        (metrics.log_loss, [1], [1], ["type list", "expected Probabilities"]),
        (metrics.log_loss, [1], Probabilities((1,), np.array([[np.nan]])), ["values[0, 0] is nan", "from 0 to 1"]),
        (metrics.log_loss, [1], Probabilities((1,), np.ones((1, 2))), ["shape (1, 2)", "(rows, 1)"]),
        (metrics.log_loss, [1], Probabilities((), np.ones((1, 0))), ["classes is empty"]),
        (metrics.recall("b"), ["a", "a"], ["a", "b"], ["no row has the actual label 'b'"]),
        (metrics.accuracy, ["0", "1"], ["0.0", "1.0"], ["'0' where predicted has '0.0'"]),
        (metrics.accuracy, [1], Probabilities((1,), np.ones((1, 1))), ["expected labels"]),
        (metrics.cost(1, false_positive=-1, false_negative=1), [1], [1], ["false_positive"]),
        (metrics.of_predictions("custom", lambda actual, predicted: 1.0, higher_is_better=True), [1], [1], ["Success"]),
        (
            metrics.of_predictions("custom", lambda actual, predicted: Success(np.nan), higher_is_better=True),
            [1],
            [1],
            ["finite"],
        ),
        (
            metrics.of_predictions("custom", lambda actual, predicted: Failure("custom error"), higher_is_better=True),
            [1],
            [1],
            ["custom error"],
        ),
    ],
)
def test_invalid_arguments_fail(metric, actual, predicted, fragments):
    assert_fails(metric(actual, predicted), *fragments)


def test_metrics_pickle_compare_and_expose_metadata():
    built_in = [metrics.accuracy, metrics.rmse, metrics.f1("a"), metrics.log_loss, metrics.roc_auc("a")]
    assert pickle.loads(pickle.dumps(built_in)) == built_in
    assert metrics.f1("a") == metrics.f1("a") != metrics.f1("b")
    assert [(metric.name, metric.higher_is_better, metric.needs_probabilities) for metric in built_in] == [
        ("accuracy", True, False),
        ("rmse", False, False),
        ("f1(a)", True, False),
        ("log_loss", False, True),
        ("roc_auc(a)", True, True),
    ]


def test_confusion_matrix_escapes_labels_in_html():
    matrix = expect(metrics.confusion_matrix(["<b>", "x"], ["x", "x"]))
    assert "<b>" not in matrix._repr_html_()
    assert "&lt;b&gt;" in matrix._repr_html_()
    assert (matrix.count("<b>", "x"), matrix.count("x", "<b>")) == (1, 0)


@pytest.mark.parametrize("metric", [metrics.r2, metrics.rmse, metrics.mae])
@pytest.mark.parametrize("row_count", [2, 512, 513, 5_000])
def test_float32_is_scored_in_float64(metric, row_count):
    actual, predicted = (np.random.default_rng(0).normal(size=(row_count, 2)) * 1e30 + 1e33).astype(np.float32).T
    expected = expect(metric(actual.astype(float), predicted.astype(float)))
    assert expect(metric(actual, predicted)) == pytest.approx(expected, rel=1e-13)
    assert expect(metric(actual, predicted.tolist())) == pytest.approx(expected, rel=1e-13)
    predicted[-1] = np.nan
    assert_fails(metric(actual, predicted), f"predicted, row {row_count - 1}", "missing value")


def test_threshold_curve_requires_two_classes_and_a_label_metric():
    three_classes = metrics.threshold_curve(["a", "b", "c"], [0.1, 0.2, 0.3], "a", metrics.accuracy)
    assert_fails(three_classes, "'a', 'b', 'c'", "expected two classes")
    assert_fails(metrics.threshold_curve([0, 1], [0.1, 0.2], 1, metrics.log_loss), "metrics.PredictionMetric")
