"""Search over candidate settings, by cross-validation or on a validation set."""

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial, reduce
from itertools import islice
from statistics import fmean
from typing import cast

import numpy as np
from returns.result import Result, Success

from foldml import limits, metrics
from foldml._base import checks
from foldml._base.messages import build_message
from foldml._base.progress import Progress
from foldml._base.results import catch_resource_errors, collect_results
from foldml._base.text import format_value
from foldml._input import replace_table
from foldml._model.classifier import Classifier, Predictor, call_user_function, run_classifier
from foldml.holdout import Folds, TrainValidationTest
from foldml.metrics import Metric
from foldml.selection._experiment import Experiment, Search, best
from foldml.selection._fold_runner import Dataset, ExecutionOptions, FoldJob, borrow_dataset, run_job
from foldml.selection._group_columns import adapt_predictor, parse_split
from foldml.table import Column, Features, Labels, Table

type _FitFunction[L, P] = Callable[[Table, Column[L]], Result[P, str]]
"""A `Classifier[L]` whose predictor has the specific type `P`."""


def _parse_candidates[S](candidates: Iterable[S]) -> Result[list[S], str]:
    """Return the candidates as a list. A set is rejected, because the order of the candidates breaks ties."""
    items = candidates.tolist() if isinstance(candidates, np.ndarray) else candidates
    is_ordered = isinstance(items, Iterable) and not isinstance(items, str | bytes | Mapping | Set)
    if is_ordered and 0 < len(parsed := list(islice(items, limits.CANDIDATES + 1))) <= limits.CANDIDATES:
        return Success(parsed)
    expected = f"a list, array or generator of at least one and at most {limits.CANDIDATES:,} candidates"
    return checks.report_invalid_value("candidates", candidates, expected)


def _build_classifiers[S, L, P](
    make: Callable[[S], _FitFunction[L, P]], candidates: Sequence[S]
) -> Result[Sequence[_FitFunction[L, P]], str]:
    return collect_results(call_user_function(make, candidate) for candidate in candidates).alt(
        lambda message: build_message(
            t"make is invalid: {message}; expected a function from settings to a classifier, such as tree.classifier."
        )
    )


def _score_train_and_validation[L](
    metric: Metric[L], predictor: Predictor[object], train: Dataset[L], validation: Dataset[L]
) -> Result[tuple[float, ...], str]:
    # The bound of P cannot refer to L, but the predictor comes from a classifier of these labels.
    typed_predictor = cast(Predictor[L], predictor)
    return collect_results(metrics.score(typed_predictor, *dataset, metric) for dataset in (train, validation))


@catch_resource_errors
def search[S, L, P: Predictor[object]](
    make: Callable[[S], Callable[[Table, Column[L]], Result[P, str]]],
    candidates: Iterable[S],
    x: Features,
    t: Labels[L],
    metric: Metric[L] = metrics.accuracy,
    *,
    folds: Folds | None = None,
    executor: Executor | None = None,
    batches: int | None = None,
    progress: Progress | None = None,
) -> Result[Search[S, P], str]:
    """Cross-validate `make(candidate)` for each candidate on the same folds, and refit the best one on all rows.

    The default `folds` follow the groups or times of the holdout or fold that `x` comes from, or else are `Shuffled()`.

    >>> from foldml import datasets, tree
    >>> depths = [tree.Settings(max_depth=depth) for depth in (1, 2)]
    >>> search(tree.classifier, depths, *datasets.iris()).unwrap()
    max_depth  train accuracy  validation accuracy  spread
    1          0.6...
    2          0.9...  best
    """

    def build_experiment(candidate: S, scores_by_fold: Sequence[tuple[float, ...]]) -> Experiment[S]:
        train, validation = zip(*scores_by_fold, strict=True)
        return Experiment(candidate, fmean(train), fmean(validation), metric.higher_is_better, validation)

    def cross_validate_candidates(
        settings: list[S], classifiers: Sequence[_FitFunction[L, P]], dataset: Dataset[L], resolved_folds: Folds
    ) -> Result[tuple[Experiment[S], ...], str]:
        names = [f"candidate {number} ({format_value(candidate)})" for number, candidate in enumerate(settings, 1)]
        typed_classifiers = cast(Sequence[Classifier[L]], classifiers)  # the bound of P cannot refer to L
        job = FoldJob(typed_classifiers, dataset, resolved_folds, partial(_score_train_and_validation, metric), names)
        return Result.do(
            tuple(map(build_experiment, settings, outputs, strict=True))
            for _, outputs in run_job(job, ExecutionOptions(executor, batches, progress))
        )

    def refit_classifier(classifier: _FitFunction[L, P], dataset: Dataset[L]) -> Result[P, str]:
        # The model may keep its table, so a borrowed one is copied.
        features = dataset.x if isinstance(x, Table) else replace_table(dataset.x, values=dataset.x.values.copy("K"))
        return run_classifier(classifier, features, dataset.t).alt(
            lambda message: build_message(t"Refitting the best candidate on all rows failed. {message}")
        )

    # The best experiment is located by identity, because comparing settings such as arrays could raise.
    return Result.do(
        Search(metric.name, results, best_result, adapt_predictor(fitted, dataset.x))
        for _ in metrics.checked([metric])
        for settings in _parse_candidates(candidates)
        for classifiers in _build_classifiers(make, settings)
        for dataset, resolved_folds in borrow_dataset(x, t, folds)
        for results in cross_validate_candidates(settings, classifiers, dataset, resolved_folds)
        for best_result in best(results)
        for fitted in refit_classifier(classifiers[list(map(id, results)).index(id(best_result))], dataset)
    )


@catch_resource_errors
def experiments[S, L, P: Predictor[object]](
    make: Callable[[S], Callable[[Table, Column[L]], Result[P, str]]],
    candidates: Iterable[S],
    split: TrainValidationTest[L],
    metric: Metric[L] = metrics.accuracy,
    *,
    measures: Mapping[str, Callable[[P], float]] | None = None,
) -> Result[Search[S, P], str]:
    """Fit `make(candidate)` for each candidate on the training set, and select the best on the validation set.

    The best candidate is not refitted, and the test set is not read. Each of `measures` computes a statistic of a
    fitted candidate, which becomes a column of the result's table.

    >>> from foldml import datasets, holdout, tree
    >>> split = holdout.train_validation_test(*datasets.iris()).unwrap()
    >>> experiments(lambda depth: tree.classifier(tree.Settings(max_depth=depth)), [1, 2], split).unwrap().best.settings
    2
    """
    measure_functions = {} if measures is None else measures

    def build_search(candidate: S, fitted: P, scores: Sequence[float], values: Sequence[float]) -> Search[S, P]:
        named_values = tuple(zip(measure_functions, values, strict=True))
        experiment = Experiment(candidate, scores[0], scores[1], metric.higher_is_better, measures=named_values)
        return Search(metric.name, (experiment,), experiment, fitted)

    def evaluate_candidate(candidate: S, classifier: _FitFunction[L, P]) -> Result[Search[S, P], str]:
        return Result.do(
            build_search(candidate, adapt_predictor(fitted, train.x), scores, values)
            for train, validation in parse_split(split.x_train, split.t_train, split.x_validation, split.t_validation)
            for fitted in run_classifier(classifier, *train)
            for scores in _score_train_and_validation(metric, fitted, train, validation)
            for values in collect_results(
                checks.validate_number(f"measures[{format_value(name)}](fitted)", measure(fitted))
                for name, measure in measure_functions.items()
            )
        ).alt(lambda message: build_message(t"The candidate {format_value(candidate)} failed. {message}"))

    def add_candidate(
        state: Result[Search[S, P], str], pair: tuple[S, _FitFunction[L, P]]
    ) -> Result[Search[S, P], str]:
        return state.bind(lambda earlier: evaluate_candidate(*pair).bind(lambda later: _merge_searches(earlier, later)))

    def evaluate_candidates(settings: list[S], classifiers: Sequence[_FitFunction[L, P]]) -> Result[Search[S, P], str]:
        first, *rest = zip(settings, classifiers, strict=True)
        return reduce(add_candidate, rest, evaluate_candidate(*first))

    if not isinstance(measure_functions, Mapping) or not all(map(callable, measure_functions.values())):
        return checks.report_invalid_value("measures", measures, "a mapping from names to functions of a fitted model")
    return (
        checks.validate_type("split", split, TrainValidationTest)
        .bind(lambda _: metrics.checked([metric]))
        .bind(lambda _: _parse_candidates(candidates))
        .bind(lambda settings: _build_classifiers(make, settings).bind(partial(evaluate_candidates, settings)))
    )


def _merge_searches[S, P](earlier: Search[S, P], later: Search[S, P]) -> Result[Search[S, P], str]:
    """Concatenate the experiments and keep only the better model, so that at most two models are in memory."""
    all_experiments = earlier.experiments + later.experiments
    return best([earlier.best, later.best]).map(
        lambda better: replace(earlier if better is earlier.best else later, experiments=all_experiments)
    )
