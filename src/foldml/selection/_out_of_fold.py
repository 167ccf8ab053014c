"""Prediction of each row by a model that was not trained on it."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np
from returns.result import Result, Success

from foldml import _input, metrics
from foldml._base.arrays import Codes, Ints
from foldml._base.progress import Progress
from foldml._base.results import catch_resource_errors
from foldml._model.classifier import Classifier, Predictor, run_predictor
from foldml._model.probability import Probabilities
from foldml.holdout import Fold, Folds
from foldml.selection._fold_runner import Dataset, Evaluator, ExecutionOptions, FoldJob, borrow_dataset, run_job
from foldml.table import Column, Features, Labels


@dataclass(frozen=True, slots=True)
class OutOfFold[L, P]:
    """The indices, labels and predictions of the folds' test rows, in the order of the data.

    `rows` covers every row, except with `TimeOrdered` or `Given` folds.
    """

    rows: Column[int]
    actual: Column[L]
    predicted: P


def _predict_test_labels[L](predictor: Predictor[L], _: Dataset[L], test: Dataset[L]) -> Result[Column[L], str]:
    return run_predictor(predictor, test.x)


def _predict_test_probabilities[L](
    predictor: Predictor[L], _: Dataset[L], test: Dataset[L]
) -> Result[Probabilities[L], str]:
    return metrics.probabilities_of(predictor, test.x)


def _merge_labels[L](fold_outputs: Sequence[Column[L]], row_order: Ints) -> Result[Column[L], str]:
    """Concatenate the folds' predictions, and reorder the rows by `row_order`."""
    if all(output.levels is None for output in fold_outputs):
        return Success(_input.wrap_column(np.concatenate([output.array for output in fold_outputs])[row_order]))
    # Each fold's model has its own levels, so the codes are mapped to their union.
    levels = tuple(dict.fromkeys(label for output in fold_outputs for label in output.levels or output))
    code_by_label = {label: code for code, label in enumerate(levels)}

    def recode_labels(output: Column[L]) -> Codes:
        codes = np.array([code_by_label[label] for label in output.levels or output], np.int32)
        return codes if output.levels is None else codes[output.array]

    return Success(_input.wrap_column(np.concatenate(list(map(recode_labels, fold_outputs)))[row_order], levels))


def _merge_probabilities[L](fold_outputs: Sequence[Probabilities[L]], row_order: Ints) -> Result[Probabilities[L], str]:
    """Concatenate the folds' probabilities over the union of their classes, and reorder the rows by `row_order`."""

    def build_probabilities(classes: tuple[L, ...]) -> Probabilities[L]:
        index_by_class = {label: index for index, label in enumerate(classes)}
        values = np.zeros((len(row_order), len(classes)))
        rows_by_fold = np.split(np.argsort(row_order), np.cumsum(list(map(len, fold_outputs)))[:-1])
        for output, rows in zip(fold_outputs, rows_by_fold, strict=True):
            values[rows[:, None], [index_by_class[label] for label in output.classes]] = output.values
        return Probabilities(classes, values)

    fold_classes = [label for output in fold_outputs for label in output.classes]
    return _input.encode_labels(fold_classes).map(lambda encoded: build_probabilities(encoded.classes))


def _predict_out_of_fold[L, P](
    classifier: Classifier[L],
    x: Features,
    t: Labels[L],
    fold_settings: Folds | None,
    options: ExecutionOptions,
    evaluator: Evaluator[L, P],
    merge_outputs: Callable[[Sequence[P], Ints], Result[P, str]],
) -> Result[OutOfFold[L, P], str]:
    def merge_folds(
        labels: Column[L], folds: Sequence[Fold], fold_outputs: Sequence[P]
    ) -> Result[OutOfFold[L, P], str]:
        test_rows = np.concatenate([fold.test for fold in folds])
        row_order = np.argsort(test_rows, kind="stable")
        sorted_rows = test_rows[row_order]
        return merge_outputs(fold_outputs, row_order).map(
            lambda predicted: OutOfFold(_input.wrap_column(sorted_rows), labels.take(sorted_rows), predicted)
        )

    return Result.do(
        merged
        for dataset, resolved_folds in borrow_dataset(x, t, fold_settings)
        for folds, outputs in run_job(FoldJob([classifier], dataset, resolved_folds, evaluator), options)
        for merged in merge_folds(dataset.t, folds, outputs[0])
    )


@catch_resource_errors
def out_of_fold[L](
    classifier: Classifier[L],
    x: Features,
    t: Labels[L],
    *,
    folds: Folds | None = None,
    executor: Executor | None = None,
    batches: int | None = None,
    progress: Progress | None = None,
) -> Result[OutOfFold[L, Column[L]], str]:
    """Predict each row with the model of the fold whose test set contains it.

    The default `folds` follow the groups or times of the holdout or fold that `x` comes from, or else are `Shuffled()`.

    >>> from foldml import tree
    >>> from foldml.holdout import Shuffled
    >>> out_of_fold(tree.classifier(), {"size": [1, 2, 8, 9]}, list("aabb"), folds=Shuffled(k=4)).unwrap().predicted
    Column(['a', 'a', 'b', 'b'])
    """
    options = ExecutionOptions(executor, batches, progress)
    return _predict_out_of_fold(classifier, x, t, folds, options, _predict_test_labels, _merge_labels)


@catch_resource_errors
def out_of_fold_probabilities[L](
    classifier: Classifier[L],
    x: Features,
    t: Labels[L],
    *,
    folds: Folds | None = None,
    executor: Executor | None = None,
    batches: int | None = None,
    progress: Progress | None = None,
) -> Result[OutOfFold[L, Probabilities[L]], str]:
    """Predict probabilities as `out_of_fold` predicts labels. A class absent from a fold's training rows gets 0 there.

    >>> from foldml import tree
    >>> from foldml.holdout import Shuffled
    >>> result = out_of_fold_probabilities(tree.classifier(), [[1], [2], [9]], list("aab"), folds=Shuffled(k=3))
    >>> result.unwrap().predicted.of("b")
    <Success: Column([0.0, 0.0, 0.0])>
    """
    options = ExecutionOptions(executor, batches, progress)
    return _predict_out_of_fold(classifier, x, t, folds, options, _predict_test_probabilities, _merge_probabilities)
