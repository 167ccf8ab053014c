"""The confusion matrix."""

from dataclasses import dataclass

import numpy as np
from returns.result import Result

from foldml._base.arrays import ArrayValue, Floats
from foldml._base.results import catch_resource_errors
from foldml._base.text import Tabular, format_number
from foldml.metrics import _inputs
from foldml.table import Labels

_MAX_DISPLAYED_CLASSES = 30


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class ConfusionMatrix[L](ArrayValue, Tabular):
    """Weighted row counts as `counts[actual, predicted]`. Both indices refer to `classes`."""

    classes: tuple[L, ...]
    counts: Floats

    def count(self, actual: L, predicted: L) -> float:
        """Return the weighted count of the rows with the label `actual` that were predicted as `predicted`."""
        if actual in self.classes and predicted in self.classes:
            return float(self.counts[self.classes.index(actual), self.classes.index(predicted)])
        return 0.0

    def _build_grid(self) -> tuple[list[object], list[list[object]]]:
        displayed = slice(_MAX_DISPLAYED_CLASSES)
        classes, counts = self.classes[displayed], self.counts[displayed, displayed].tolist()
        ellipsis = ["..."] * (len(classes) < len(self.classes))
        return ["actual \\ predicted", *classes, *ellipsis], [
            [label, *(format_number(count) if count.is_integer() else f"{count:.6g}" for count in row), *ellipsis]
            for label, row in zip(classes, counts, strict=True)
        ]


@catch_resource_errors
def confusion_matrix[L](actual: Labels[L], predicted: Labels[L]) -> Result[ConfusionMatrix[L], str]:
    r"""Count the rows for each pair of actual and predicted class.

    >>> confusion_matrix(["a", "a", "b"], ["a", "b", "b"]).unwrap()
    actual \ predicted  a  b
    a                   1  1
    b                   0  1
    """
    return (
        _inputs.require_same_rows(actual, predicted)
        .bind(lambda _: _inputs.align_labels(actual, predicted))
        .map(_count_label_pairs)
    )


def _count_label_pairs[L](labels: _inputs.AlignedLabels[L]) -> ConfusionMatrix[L]:
    class_count = len(labels.classes)
    pair_codes = labels.actual * class_count + labels.predicted
    counts = np.bincount(pair_codes, labels.weights, class_count**2).reshape(class_count, class_count)
    present = np.flatnonzero(counts.any(axis=0) | counts.any(axis=1))
    classes = tuple(labels.classes[code] for code in present.tolist())
    return ConfusionMatrix(classes, counts[np.ix_(present, present)].astype(np.float64))
