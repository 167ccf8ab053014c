"""Metrics against their scikit-learn equivalents."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from sklearn import metrics as sklearn_metrics

from benchmarks.cells import Cell, Comparison
from benchmarks.data import Arrays, DataSource
from foldml import Probabilities, metrics

_METRICS = frozendict(
    {
        "accuracy": (metrics.accuracy, sklearn_metrics.accuracy_score),
        "confusion matrix": (metrics.confusion_matrix, sklearn_metrics.confusion_matrix),
        "macro F1": (metrics.macro_f1, partial(sklearn_metrics.f1_score, average="macro")),
        "R²": (metrics.r2, sklearn_metrics.r2_score),
        "RMSE": (metrics.rmse, sklearn_metrics.root_mean_squared_error),
        "MAE": (metrics.mae, sklearn_metrics.mean_absolute_error),
        "ROC AUC": (metrics.roc_auc(1), sklearn_metrics.roc_auc_score),
        "ROC curve": (partial(metrics.roc_curve, label=1), partial(sklearn_metrics.roc_curve, drop_intermediate=False)),
        "average precision": (metrics.average_precision(1), sklearn_metrics.average_precision_score),
    }
)
_LABEL_METRICS = ("accuracy", "confusion matrix", "macro F1")
_REGRESSION_METRICS = ("R²", "RMSE", "MAE")
_RANKING_METRICS = ("ROC AUC", "ROC curve", "average precision")
_SHORT_LABELS = np.array(["cat", "dog", "eel"])
_LONG_LABELS = np.array(["setosa", "versicolor", "virginica"])


def list_cells(source: DataSource) -> Iterator[Cell]:
    def build_cells(
        features: Iterable[str],
        data: str,
        generate: Callable[[int], Arrays],
        row_count: int,
        convert: Callable[[np.ndarray], object] = np.asarray,
        interface: str = "NumPy",
    ) -> Iterator[Cell]:
        for feature in features:
            compare = partial(_compare_metric, feature, generate, source.limit_row_count(row_count), convert)
            yield Cell(feature, data, compare, interface)

    for data, row_count in ("100 rows", 100), ("1M rows", 1_000_000):
        yield from build_cells(_LABEL_METRICS, data, partial(_generate_labels, class_count=2), row_count)
        yield from build_cells(_REGRESSION_METRICS, data, _generate_numbers, row_count)
        yield from build_cells(_RANKING_METRICS, data, _generate_scores, row_count)
    yield from build_cells(_LABEL_METRICS, "100 classes", partial(_generate_labels, class_count=100), 100_000)
    yield from build_cells(_RANKING_METRICS, "rare class, few scores", _generate_tied_scores, 200_000)
    yield from build_cells(_REGRESSION_METRICS, "1M rows", _generate_numbers, 1_000_000, np.float32, "float32")
    for data, row_count, class_count in ("100 x 2", 100, 2), ("1M x 2", 1_000_000, 2), ("20k x 100", 20_000, 100):
        yield Cell("log loss", data, partial(_compare_log_loss, source.limit_row_count(row_count), class_count))
    for interface, container in {"list": list, "pandas": pd.Series, "Polars": pl.Series}.items():
        convert = partial(_convert_through_list, container)
        yield from build_cells(["accuracy"], "50k strings", _generate_string_labels, 50_000, convert, interface)
        yield from build_cells(["R²"], "50k rows", _generate_numbers, 50_000, convert, interface)
    for data, interface, convert in (
        ("50k strings", "NumPy", _LONG_LABELS.take),
        ("50k strings", "pandas category", lambda codes: pd.Series(_LONG_LABELS[codes], dtype="category")),
        ("50k integers", "pandas category", partial(pd.Series, dtype="category")),
        ("50k integral floats", "NumPy", np.float64),
        ("50k integers", "list", np.ndarray.tolist),
    ):
        yield from build_cells(["accuracy"], data, _generate_labels, 50_000, convert, interface)


def _generate_labels(row_count: int, class_count: int = 3) -> Arrays:
    random = np.random.default_rng(0)
    actual, noise = random.integers(0, class_count, (2, row_count))
    return actual, np.where(random.random(row_count) < 0.8, actual, noise)


def _generate_string_labels(row_count: int) -> Arrays:
    actual, predicted = _generate_labels(row_count)
    return _SHORT_LABELS[actual], _SHORT_LABELS[predicted]


def _generate_numbers(row_count: int) -> Arrays:
    actual, predicted = np.random.default_rng(0).normal(size=(2, row_count))
    return actual, predicted


def _generate_scores(row_count: int) -> Arrays:
    return _generate_labels(row_count, 2)[0], np.random.default_rng(1).random(row_count)


def _generate_tied_scores(row_count: int) -> Arrays:
    random = np.random.default_rng(0)
    return (random.random(row_count) < 0.005).astype(int), random.integers(0, 100, row_count) / 100


def _convert_through_list(container: Callable[[list[object]], object], values: np.ndarray) -> object:
    return container(values.tolist())


def _compare_metric(
    feature: str, generate: Callable[[int], Arrays], row_count: int, convert: Callable[[np.ndarray], object]
) -> Comparison:
    (metric, peer_metric), (actual, predicted) = _METRICS[feature], map(convert, generate(row_count))
    peers = {"scikit-learn": partial(peer_metric, actual, predicted)}
    if isinstance(getattr(actual, "dtype", None), pd.CategoricalDtype):
        # foldml compares the category codes, whereas scikit-learn would decode and sort every label.
        peers = {"scikit-learn on codes": lambda: peer_metric(actual.array.codes, predicted.array.codes)} | peers
    return Comparison(partial(metric, actual, predicted), peers)


def _compare_log_loss(row_count: int, class_count: int) -> Comparison:
    actual, _ = _generate_labels(row_count, class_count)
    probabilities = np.random.default_rng(1).dirichlet(np.ones(class_count), row_count)
    compute_loss = partial(metrics.log_loss, actual, Probabilities(tuple(range(class_count)), probabilities))
    return Comparison(compute_loss, {"scikit-learn": partial(sklearn_metrics.log_loss, actual, probabilities)})
