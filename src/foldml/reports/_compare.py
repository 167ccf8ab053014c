"""The report that scores a tree, a linear model and two forests on the same holdout."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import NamedTuple

from returns.result import Failure, Result, Success

from foldml import Progress, _input, forest, holdout, logistic, metrics, prepare, selection, tree
from foldml._base import checks
from foldml._base.extras import require_extra
from foldml._base.messages import build_message
from foldml._base.results import OK, catch_resource_errors, collect_results
from foldml._base.text import format_score
from foldml._model.description import IMPURITY_DECREASE
from foldml.reports._candidates import (
    FOREST_NAME,
    TREE_NAME,
    Candidate,
    build_classifier_candidates,
    build_forest_candidate,
    build_regressor_candidates,
)
from foldml.reports._problem import Dataset, Problem, build_problem, parse_dataset, prepare_split
from foldml.reports._progress import build_stage_progress
from foldml.reports._report import Block, Grid, Report, build_importance_grid
from foldml.reports._setup import Kind, Setup, Subject, format_subject, serialize_subject
from foldml.reports._task import CLASSIFICATION, REGRESSION, Task
from foldml.table import Features


@dataclass(frozen=True, slots=True)
class Standing:
    """One model's scores on the holdout and, if it was cross-validated, on the folds."""

    model: str
    library: str
    score: selection.Score
    folds: selection.FoldScores | None


@dataclass(frozen=True, slots=True, repr=False)
class Comparison(Report):
    """The scores of each model. A model that could not be fitted has a note instead."""

    subject: Subject
    metric_name: str
    standings: tuple[Standing, ...]
    importances: Mapping[str, Mapping[str, float]]
    """The importances of the depth-2 tree and of the full forest, by model name."""
    losses: tuple[float, ...]
    """The loss of logistic regression before each iteration."""
    forest_sizes: tuple[tuple[int, selection.Score], ...]

    def _build_blocks(self) -> Sequence[Block]:
        score_header = [f"train {self.metric_name}", f"test {self.metric_name}"]
        blocks: list[Block] = [format_subject(self.subject), _build_standings_grid(self.standings, score_header)]
        if FOREST_NAME in self.importances:
            blocks.append(
                build_importance_grid(self.importances[FOREST_NAME], "The forest's importances", IMPURITY_DECREASE)
            )
        if self.forest_sizes:
            rows = [[size, format_score(score.train), format_score(score.test)] for size, score in self.forest_sizes]
            blocks.append(Grid(["trees", *score_header], rows, "Forests by size:"))
        return blocks

    def _build_dict(self) -> dict[str, object]:
        return {
            **serialize_subject(self.subject),
            "metric": self.metric_name,
            "models": list(map(_serialize_standing, self.standings)),
            "importances": {name: dict(importances) for name, importances in self.importances.items()},
            "importance_method": IMPURITY_DECREASE,
            "forest_sizes": [{"n_trees": size, **asdict(score)} for size, score in self.forest_sizes],
        }


def _build_standings_grid(standings: Sequence[Standing], score_header: Sequence[str]) -> Grid:
    has_several_libraries = len({standing.library for standing in standings}) > 1

    def format_row(standing: Standing) -> list[str]:
        names = [standing.model, standing.library] if has_several_libraries else [standing.model]
        fold_scores = [standing.folds.mean, standing.folds.spread] if standing.folds else []
        return [*names, *map(format_score, [standing.score.train, standing.score.test, *fold_scores])]

    name_header = ["model", "library"] if has_several_libraries else ["model"]
    fold_header = [f"mean of {len(folds.folds)} folds", "spread"] if (folds := standings[0].folds) else []
    return Grid([*name_header, *score_header, *fold_header], list(map(format_row, standings)))


def _serialize_standing(standing: Standing) -> dict[str, object]:
    folds = standing.folds
    return {
        "model": standing.model,
        "library": standing.library,
        **asdict(standing.score),
        "folds": folds and {"scores": folds.folds, "mean": folds.mean, "spread": folds.spread},
    }


@catch_resource_errors
def compare(
    data: Features,
    target: str,
    setup: Setup = Setup(),
    *,
    series: bool = False,
    sklearn: bool = False,
    folds: int | None = None,
    forest_sizes: Sequence[int] = (),
    progress: Progress | None = None,
) -> Result[Comparison, str]:
    """Compute the train and test scores of a depth-2 tree, logistic or ridge regression, a forest and a depth-2 forest.

    `series` selects the settings of the series: mean imputation, gradient descent and two columns per tree. `sklearn`
    adds scikit-learn's counterparts, `folds` adds cross-validation, and `forest_sizes` adds a forest of each size.

    >>> report = compare({"size": range(30), "sold": ["no"] * 15 + ["yes"] * 15}, "sold").unwrap()
    >>> [standing.model for standing in report.standings]
    ['tree, depth 2', 'logistic regression', 'forest', 'forest, depth 2']
    """

    def compare_candidates[L](
        task: Task[L], dataset: Dataset, candidates: Sequence[Candidate[L]]
    ) -> Result[Comparison, str]:
        forests = [(size, build_forest_candidate(task, dataset, series, tree_count=size)) for size in forest_sizes]
        return Result.do(
            report
            for problem in build_problem(task, dataset)
            for split in problem.split_holdout()
            for report in _run_comparison(problem, split, candidates, forests, folds, progress)
        )

    def compare_on_dataset(dataset: Dataset) -> Result[Comparison, str]:
        if dataset.kind is Kind.CLASSES:
            classifiers = build_classifier_candidates(dataset, series=series, sklearn=sklearn)
            return compare_candidates(CLASSIFICATION, dataset, classifiers)
        regressors = build_regressor_candidates(dataset, series=series, sklearn=sklearn)
        return compare_candidates(REGRESSION, dataset, regressors)

    return Result.do(
        report
        for _ in checks.validate_boolean("series", series)
        for _ in checks.validate_boolean("sklearn", sklearn)
        for _ in (OK if folds is None else checks.validate_integer("folds", folds, 2))
        for _ in _validate_forest_sizes(forest_sizes)
        for _ in (require_extra("sklearn", "sklearn") if sklearn else OK)
        for _ in checks.validate_progress(progress)
        for dataset in parse_dataset(data, target, setup)
        for report in compare_on_dataset(dataset)
    )


def _validate_forest_sizes(forest_sizes: object) -> Result[None, str]:
    if _input.is_sequence(forest_sizes):
        return OK
    return checks.report_invalid_value("forest_sizes", forest_sizes, "a list of tree counts, such as [10, 100]")


class _ScoredModel[L](NamedTuple):
    standing: Standing
    model: object
    prepared_split: holdout.TrainTest[L]


def _run_comparison[L](
    problem: Problem[L],
    split: holdout.TrainTest[L],
    candidates: Sequence[Candidate[L]],
    sized_forests: Sequence[tuple[int, Candidate[L]]],
    fold_count: int | None,
    progress: Progress | None,
) -> Result[Comparison, str]:
    def run_stage(index: int, candidate: Candidate[L], stage_fold_count: int | None) -> Result[_ScoredModel[L], str]:
        stage_progress = build_stage_progress(progress, index, len(candidates) + len(sized_forests))
        result = _score_candidate(candidate, problem, split, stage_fold_count, stage_progress)
        stage_progress(1, 1)
        return result

    results = [run_stage(index, candidate, fold_count) for index, candidate in enumerate(candidates)]
    if not (scored_models := [result.unwrap() for result in results if not isinstance(result, Failure)]):
        return Failure(results[0].failure())
    failure_notes = [
        build_message(t"The {candidate.name} of {candidate.library} failed. {result.failure()}")
        for candidate, result in zip(candidates, results, strict=True)
        if isinstance(result, Failure)
    ]
    logistic_models = (scored.model for scored in scored_models if isinstance(scored.model, logistic.LogisticModel))
    return Result.do(
        Comparison(
            subject=problem.build_subject(len(split.t_train), len(split.t_test)),
            metric_name=problem.task.metric.name,
            standings=tuple(scored.standing for scored in scored_models),
            importances=importances,
            losses=next((model.losses for model in logistic_models), ()),
            forest_sizes=tuple(zip((size for size, _ in sized_forests), forest_scores, strict=True)),
            notes=(*problem.dataset.notes, *failure_notes),
        )
        for importances in _collect_importances(scored_models)
        for forest_scores in collect_results(
            run_stage(index, candidate, None).map(lambda scored: scored.standing.score)
            for index, (_, candidate) in enumerate(sized_forests, len(candidates))
        )
    )


def _score_candidate[L](
    candidate: Candidate[L],
    problem: Problem[L],
    split: holdout.TrainTest[L],
    fold_count: int | None,
    progress: Progress,
) -> Result[_ScoredModel[L], str]:
    metric = problem.task.metric

    def cross_validate_candidate() -> Result[selection.FoldScores | None, str]:
        if fold_count is None:
            return Success(None)
        pipeline, folds = prepare.pipeline(candidate.steps, candidate.learner), problem.build_folds(fold_count)
        result = selection.cross_validate(pipeline, problem.x, problem.t, metric, folds=folds, progress=progress)
        return result.map(lambda validation: validation.scores[0])

    return Result.do(
        _ScoredModel(
            Standing(candidate.name, candidate.library, selection.Score(train_score, test_score), fold_scores),
            fitted.model,
            prepared,
        )
        for _, prepared in prepare_split(candidate.steps, split)
        for fitted in candidate.learner(prepared.x_train, prepared.t_train)
        for train_score in metrics.score(fitted, prepared.x_train, prepared.t_train, metric)
        for test_score in metrics.score(fitted, prepared.x_test, prepared.t_test, metric)
        for fold_scores in cross_validate_candidate()
    )


def _collect_importances[L](scored_models: Sequence[_ScoredModel[L]]) -> Result[dict[str, Mapping[str, float]], str]:
    selected = {
        scored.standing.model: scored
        for scored in scored_models
        if scored.standing.library == "foldml" and scored.standing.model in (TREE_NAME, FOREST_NAME)
    }
    results = collect_results(map(_compute_importances, selected.values()))
    return results.map(lambda importances: dict(zip(selected, importances, strict=True)))


def _compute_importances[L](scored: _ScoredModel[L]) -> Result[Mapping[str, float], str]:
    if isinstance(scored.model, tree.Leaf | tree.Branch):
        return tree.importances(scored.model, scored.prepared_split.x_train, scored.prepared_split.t_train)
    assert isinstance(scored.model, forest.Forest)
    return Success(scored.model.importances)
