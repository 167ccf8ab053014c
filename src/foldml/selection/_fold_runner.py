"""Fitting every classifier on every fold, locally or on the caller's executor."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from itertools import chain, groupby
from typing import NamedTuple

from returns.result import Result

from foldml import _input, holdout, table
from foldml._base import checks
from foldml._base.messages import build_message
from foldml._base.progress import Progress
from foldml._base.results import collect_results
from foldml._model.classifier import Classifier, Predictor, run_classifier
from foldml._runtime.cpu import get_cpu_count
from foldml._runtime.executors import map_on_executor
from foldml._runtime.parallel import split_range
from foldml.holdout import Fold, Folds
from foldml.table import Column, Features, Labels, Table


class Dataset[L](NamedTuple):
    x: Table
    t: Column[L]


def borrow_dataset[L](x: Features, t: Labels[L], folds: Folds | None) -> Result[tuple[Dataset[L], Folds], str]:
    """Return the data with its group columns hidden, and the resolved folds.

    `x` is not copied. That is safe, because each fit receives a copy of its fold's rows.
    """
    return Result.do(
        (Dataset(_input.hide_group_columns(marked), labels), resolved_folds)
        for features in _input.borrow_table(x)
        for labels in table.column(t)
        for _ in _input.require_same_length(features, labels)
        for marked, resolved_folds in holdout.resolve_folds(features, folds, holdout.Shuffled())
    )


type Evaluator[L, A] = Callable[[Predictor[L], Dataset[L], Dataset[L]], Result[A, str]]
"""Computes a fit's output from its predictor, training rows and test rows, so that no worker sends back a model."""


@dataclass(frozen=True, slots=True)
class FoldJob[L, A]:
    """A picklable description of all fits. The fit index is `fold_index * len(classifiers) + classifier_index`."""

    classifiers: Sequence[Classifier[L]]
    dataset: Dataset[L]
    fold_settings: Folds
    evaluator: Evaluator[L, A]
    classifier_names: Sequence[str] = ()
    """The names that failures use. Empty if there is no choice of classifiers."""

    def run_fits(self, folds: Sequence[Fold], fit_indices: range) -> Iterator[Result[A, str]]:
        """Yield the output of each of these fits. Consecutive fits on one fold share its copy of the rows."""
        x, t = self.dataset
        for fold_index, fold_fit_indices in groupby(fit_indices, lambda index: index // len(self.classifiers)):
            fold = folds[fold_index]
            train, test = (Dataset(x.take(rows), t.take(rows)) for rows in (fold.train, fold.test))
            for fit_index in fold_fit_indices:
                yield self._run_fit(fit_index, len(folds), train, test)

    def _run_fit(self, fit_index: int, fold_count: int, train: Dataset[L], test: Dataset[L]) -> Result[A, str]:
        fold_index, classifier_index = divmod(fit_index, len(self.classifiers))

        def add_context(stage: str, message: str) -> str:
            name = f" for {self.classifier_names[classifier_index]}" if self.classifier_names else ""
            return build_message(
                t"Fold {fold_index + 1} of {fold_count}{name} failed in {stage} "
                t"(any row index is relative to the fold). {message}"
            )

        fitted = run_classifier(self.classifiers[classifier_index], *train).alt(partial(add_context, "training"))
        return fitted.bind(
            lambda predictor: self.evaluator(predictor, train, test).alt(partial(add_context, "scoring"))
        )

    def run_batch(self, bounds: tuple[int, int]) -> Result[tuple[A, ...], str]:
        """Run the fits in `range(*bounds)` on a worker. Recomputing the folds there is faster than sending them."""
        return holdout.folds(*self.dataset, self.fold_settings).bind(
            lambda folds: collect_results(self.run_fits(folds, range(*bounds)))
        )


class ExecutionOptions(NamedTuple):
    executor: Executor | None
    batch_count: int | None
    progress: Progress | None


def run_job[L, A](
    job: FoldJob[L, A], options: ExecutionOptions
) -> Result[tuple[tuple[Fold, ...], list[tuple[A, ...]]], str]:
    """Return the folds, and for each classifier its output on each fold."""
    classifier_count = len(job.classifiers)
    requested_batch_count = get_cpu_count() if options.batch_count is None else options.batch_count
    return Result.do(
        (folds, [outputs[index::classifier_count] for index in range(classifier_count)])
        for _ in checks.validate_executor(options.executor)
        for _ in checks.validate_progress(options.progress)
        for batch_count in checks.validate_integer("batches", requested_batch_count, 1)
        for folds in holdout.folds(*job.dataset, job.fold_settings)
        for outputs in _collect_batches(
            _run_batches(job, folds, options.executor, batch_count), len(folds) * classifier_count, options.progress
        )
    )


def _run_batches[L, A](
    job: FoldJob[L, A], folds: Sequence[Fold], executor: Executor | None, batch_count: int
) -> Iterator[Result[tuple[A, ...], str]]:
    """Yield the outputs of each batch in order. Without an executor, each fit is its own batch."""
    fit_count = len(folds) * len(job.classifiers)
    if executor is None:
        yield from (result.map(lambda output: (output,)) for result in job.run_fits(folds, range(fit_count)))
        return
    yield from map_on_executor(job.run_batch, split_range(fit_count, batch_count), executor, max_pending=batch_count)


def _collect_batches[A](
    batches: Iterator[Result[tuple[A, ...], str]], fit_count: int, progress: Progress | None
) -> Result[tuple[A, ...], str]:
    def report_progress() -> Iterator[Result[tuple[A, ...], str]]:
        completed_count = 0
        for batch in batches:
            yield batch
            completed_count += len(batch.value_or(()))
            if progress is not None:
                progress(completed_count, fit_count)

    return collect_results(report_progress()).map(lambda outputs: tuple(chain.from_iterable(outputs)))
