"""Cross-validation of one classifier."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from statistics import fmean, pstdev
from typing import overload

from returns.result import Result

from foldml._base.progress import Progress
from foldml._base.results import catch_resource_errors
from foldml._base.text import Tabular, format_score
from foldml._model.classifier import Classifier, Predictor, Regressor
from foldml.holdout import Folds
from foldml.metrics import Metric, accuracy, checked, scores
from foldml.selection._fold_runner import Dataset, ExecutionOptions, FoldJob, borrow_dataset, run_job
from foldml.table import Features, Labels

_MAX_DISPLAYED_FOLDS = 10


@dataclass(frozen=True, slots=True)
class FoldScores:
    """One metric's score on each fold's test rows."""

    name: str
    folds: tuple[float, ...]

    @property
    def mean(self) -> float:
        return fmean(self.folds)

    @property
    def spread(self) -> float:
        """The standard deviation (ddof=0) of the folds' scores."""
        return pstdev(self.folds)


@dataclass(frozen=True, slots=True, repr=False)
class CrossValidation[L](Tabular):
    """`result[metric]` is the `FoldScores` of that metric. `mean` and `spread` are those of the first metric."""

    metrics: tuple[Metric[L], ...]
    scores: tuple[FoldScores, ...]

    def __getitem__(self, metric: Metric[L]) -> FoldScores:
        """Return the scores of `metric`. Raise `KeyError` if it was not computed, as a `dict` does."""
        if metric not in self.metrics:
            raise KeyError(metric)
        return self.scores[self.metrics.index(metric)]

    @property
    def mean(self) -> float:
        return self.scores[0].mean

    @property
    def spread(self) -> float:
        return self.scores[0].spread

    def _build_grid(self) -> tuple[list[str], list[list[str]]]:
        fold_count = len(self.scores[0].folds)
        fold_headers = [f"fold {index + 1}" for index in range(min(fold_count, _MAX_DISPLAYED_FOLDS))]
        ellipsis = ["..."] * (fold_count > _MAX_DISPLAYED_FOLDS)
        return ["metric", "mean", "spread", *fold_headers, *ellipsis], [
            [row.name, *map(format_score, (row.mean, row.spread, *row.folds[:_MAX_DISPLAYED_FOLDS])), *ellipsis]
            for row in self.scores
        ]


def _score_test_rows[L](
    metrics: Sequence[Metric[L]], predictor: Predictor[L], _: Dataset[L], test: Dataset[L]
) -> Result[tuple[float, ...], str]:
    return scores(predictor, *test, metrics)


def _build_cross_validation[L](
    metrics: tuple[Metric[L], ...], scores_by_fold: Sequence[tuple[float, ...]]
) -> CrossValidation[L]:
    names = (metric.name for metric in metrics)
    return CrossValidation(metrics, tuple(map(FoldScores, names, zip(*scores_by_fold, strict=True), strict=True)))


@overload
def cross_validate[L](  # type: ignore[overload-overlap]  # where both overloads apply, L is float
    classifier: Classifier[L],
    x: Features,
    t: Labels[L],
    metrics: Metric[L] | Sequence[Metric[L]] = ...,
    *,
    folds: Folds | None = ...,
    executor: Executor | None = ...,
    batches: int | None = ...,
    progress: Progress | None = ...,
) -> Result[CrossValidation[L], str]: ...
@overload  # for integer targets, from which mypy would infer Classifier[int]
def cross_validate(
    classifier: Regressor,
    x: Features,
    t: Labels[float],
    metrics: Metric[float] | Sequence[Metric[float]],
    *,
    folds: Folds | None = ...,
    executor: Executor | None = ...,
    batches: int | None = ...,
    progress: Progress | None = ...,
) -> Result[CrossValidation[float], str]: ...
@catch_resource_errors
def cross_validate[L](
    classifier: Classifier[L],
    x: Features,
    t: Labels[L],
    metrics: Metric[L] | Sequence[Metric[L]] = accuracy,
    *,
    folds: Folds | None = None,
    executor: Executor | None = None,
    batches: int | None = None,
    progress: Progress | None = None,
) -> Result[CrossValidation[L], str]:
    """Fit `classifier` on each fold's training rows, and score it on that fold's test rows.

    The default `folds` follow the groups or times of the holdout or fold that `x` comes from, or else are `Shuffled()`.
    An `executor` receives the fits as `batches` tasks. `batches` defaults to the local CPU count.

    >>> from foldml import datasets, holdout, tree
    >>> cross_validate(tree.classifier(), *datasets.iris(), folds=holdout.Shuffled(k=3)).unwrap()
    metric    mean    spread  fold 1  fold 2  fold 3
    accuracy  0.9...
    """
    options = ExecutionOptions(executor, batches, progress)
    return Result.do(
        _build_cross_validation(valid_metrics, outputs[0])
        for valid_metrics in checked([metrics] if isinstance(metrics, Metric) else metrics)
        for dataset, resolved_folds in borrow_dataset(x, t, folds)
        for _, outputs in run_job(
            FoldJob([classifier], dataset, resolved_folds, partial(_score_test_rows, valid_metrics)), options
        )
    )
