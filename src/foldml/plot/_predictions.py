"""Charts that compare predictions with actual values: confusion matrices, ROC curves and scatter plots."""

import math
from collections.abc import Sequence

import numpy as np
from returns.result import Failure, Result
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from foldml import Column, Probabilities, _input, metrics
from foldml._base import checks
from foldml._base.results import catch_resource_errors, collect_results, require
from foldml._base.text import format_number
from foldml._model.probability import validate_layout
from foldml.plot._chart import (
    ANNOTATION_COLOR,
    CHARACTER_WIDTH,
    COLORS,
    GRID_COLOR,
    UNLABELED_COLOR,
    Chart,
    add_legend,
    get_color,
    measure_legend_width,
)
from foldml.plot._figure import build_single_figure
from foldml.plot._fonts import fit_label, measure_text_width
from foldml.table import Labels

_MAX_ANNOTATED_CLASSES = 30
"""With more classes, the cells of a confusion matrix are too small for their counts."""
_MAX_CLASS_TICKS = 50
_MAX_VECTOR_POINTS = 1000


def build_confusion_chart[L](matrix: metrics.ConfusionMatrix[L]) -> Chart:
    class_count, counts = len(matrix.classes), matrix.counts
    is_annotated = class_count <= _MAX_ANNOTATED_CLASSES
    ticks = range(0, class_count, math.ceil(class_count / _MAX_CLASS_TICKS))
    tick_labels = [fit_label(matrix.classes[tick], 22) for tick in ticks]
    label_width = CHARACTER_WIDTH * max(map(measure_text_width, tick_labels))
    cell_size = max(0.3, 0.1 + CHARACTER_WIDTH * len(f"{counts.max():.0f}")) if is_annotated else 0.17
    matrix_size = max(2.8, cell_size * len(ticks))
    is_rotated = label_width > matrix_size / len(ticks)

    def draw_matrix(axes: Axes) -> None:
        # Each row is normalized. Otherwise the counts of a frequent class would dominate the color scale.
        row_totals = counts.sum(axis=1, keepdims=True)
        fractions = counts / np.where(row_totals > 0, row_totals, 1)
        image = axes.imshow(fractions, cmap="Blues", vmin=0, vmax=1, interpolation="nearest", aspect="auto")
        for row, column in np.argwhere(counts > 0).tolist() if is_annotated else ():
            color = "white" if fractions[row, column] > 0.55 else "black"
            text = format_number(round(float(counts[row, column]), 1))
            axes.text(column, row, text, ha="center", va="center", color=color, fontsize=10 if class_count <= 8 else 8)
        rotation = {"rotation": 45 if is_annotated else 90, "rotation_mode": "anchor", "ha": "right", "va": "center"}
        axes.set_xticks(ticks, tick_labels, minor=False, fontsize=9, **(rotation if is_rotated else {}))
        axes.set_yticks(ticks, tick_labels, fontsize=9)
        axes.set(xlabel="predicted", ylabel="actual")
        axes.spines[:].set(visible=True, color=GRID_COLOR)
        axes.tick_params(length=0, pad=6)
        colorbar_axes = axes.inset_axes((1 + 0.1 / matrix_size, 0, 0.12 / matrix_size, 1))
        axes.figure.colorbar(image, cax=colorbar_axes, label="fraction of the row")

    height = matrix_size + 1.0 + (0.85 * label_width if is_rotated else 0)
    return Chart("confusion matrix", matrix_size + label_width + 1.6, height, draw_matrix)


@catch_resource_errors
def confusion[L](matrix: metrics.ConfusionMatrix[L]) -> Result[Figure, str]:
    """Plot the counts of `metrics.confusion_matrix`, each shaded by its fraction of the actual class.

    >>> confusion(metrics.confusion_matrix(["a", "a", "b"], ["a", "b", "b"]).unwrap())
    <Success: Figure(...)>
    """
    return build_single_figure(
        lambda: Result.do(
            build_confusion_chart(matrix) for _ in checks.validate_type("matrix", matrix, metrics.ConfusionMatrix)
        )
    )


def build_roc_chart[L](
    actual: Column[L], probabilities: Probabilities[L], labels: Sequence[L] | None = None
) -> Result[Chart, str]:
    if labels is None:
        actual_classes = set(actual)
        present_classes = [label for label in probabilities.classes if label in actual_classes]
        # With two classes, each curve is a reflection of the other.
        labels = present_classes[1:] if len(probabilities.classes) == 2 else present_classes
        if not labels:
            return Failure(
                "actual has fewer than two of probabilities.classes; a ROC curve needs rows of at least two."
            )
    elif not _input.is_sequence(labels) or len(labels) == 0:
        return checks.report_invalid_value("labels", labels, "a non-empty list of classes, or None")
    results = collect_results(metrics.roc_curve(actual, probabilities, label) for label in labels)
    return results.map(lambda curves: _build_roc_curves_chart(labels, curves))


def _build_roc_curves_chart(labels: Sequence[object], curves: Sequence[metrics.RocCurve]) -> Chart:
    points = [(curve.false_positive_rates.array, curve.true_positive_rates.array) for curve in curves]
    areas = [float(np.trapezoid(y, x)) for x, y in points]
    # If there are too few colors, they go to the classes with the smallest area.
    order = sorted(range(len(areas)), key=areas.__getitem__) if len(areas) > len(COLORS) else range(len(areas))
    labeled_indices, unlabeled_indices = order[: len(COLORS)], order[len(COLORS) :]
    names = [f"{fit_label(labels[index], 20)} (AUC {areas[index]:.3f})" for index in labeled_indices]
    if unlabeled_indices:
        names.append(f"{len(unlabeled_indices):,} with a higher AUC")

    def draw_curves(axes: Axes) -> None:
        axes.plot([0, 1], [0, 1], color=ANNOTATION_COLOR, linestyle=":", linewidth=1)
        unlabeled_lines = [
            axes.plot(*points[index], color=UNLABELED_COLOR, linewidth=0.8)[0] for index in unlabeled_indices
        ]
        lines = [axes.plot(*points[index], color=get_color(rank))[0] for rank, index in enumerate(labeled_indices)]
        axes.set(xlabel="false positive rate", ylabel="true positive rate", xlim=(-0.02, 1), ylim=(0, 1.02))
        axes.grid(color=GRID_COLOR)
        add_legend(axes, lines + unlabeled_lines[:1], names)

    return Chart("ROC", 3.9 + measure_legend_width(names), 3.9, draw_curves)


@catch_resource_errors
def roc[L](
    actual: Labels[L], probabilities: Probabilities[L], labels: Sequence[L] | None = None
) -> Result[Figure, str]:
    """Plot the one-vs-rest ROC curve and its area for each of the `labels`: by default all, or the second of two.

    >>> roc(["a", "b"], Probabilities(("a", "b"), np.array([[0.8, 0.2], [0.3, 0.7]])))
    <Success: Figure(...)>
    """
    return build_single_figure(
        lambda: Result.do(
            chart
            for _ in checks.validate_type("probabilities", probabilities, Probabilities)
            for _ in validate_layout(probabilities)
            for actual_column in _input.parse_labels(actual, name="actual")
            for chart in build_roc_chart(actual_column, probabilities, labels)
        )
    )


def build_scatter_chart(actual: Column[float], predicted: Column[float]) -> Chart:
    def draw_points(axes: Axes) -> None:
        is_dense = len(actual) > _MAX_VECTOR_POINTS
        axes.plot(
            actual.array,
            predicted.array,
            ".",
            markersize=4 if is_dense else 8,
            markeredgewidth=0,
            alpha=max(0.03, min(0.7, 25 / len(actual) ** 0.5)),
            color=get_color(0),
            rasterized=is_dense,
        )
        axes.axline((actual[0], actual[0]), slope=1, color=ANNOTATION_COLOR, linestyle=":", linewidth=1)
        axes.set(xlabel="actual", ylabel="predicted")
        axes.locator_params(nbins=6)
        axes.grid(color=GRID_COLOR)

    return Chart("predicted against actual", 4.8, 4.3, draw_points)


@catch_resource_errors
def predicted(actual: Labels[float], predicted: Labels[float]) -> Result[Figure, str]:
    """Plot a regressor's predictions against the actual values. Exact predictions lie on the dotted line.

    >>> predicted([1, 2, 3], [1.1, 2.2, 2.7])
    <Success: Figure(...)>
    """
    return build_single_figure(
        lambda: Result.do(
            build_scatter_chart(actual_column, predicted_column)
            for actual_column in _input.parse_targets(actual, name="actual")
            for predicted_column in _input.parse_targets(predicted, name="predicted")
            for _ in require(
                len(actual_column) == len(predicted_column) > 0,
                f"actual has length {len(actual_column):,} and predicted has length {len(predicted_column):,}; "
                "expected equal lengths of at least 1.",
            )
            for _ in _input.require_same_index(actual_column, predicted_column, "actual", "predicted")
        )
    )
