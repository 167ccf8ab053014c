"""The report that fits a pipeline to a raw table and scores it on a holdout."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from returns.result import Failure, Result, Success

from foldml import Fitted, Progress, _input, forest, holdout, linear, logistic, prepare, tree
from foldml._base import checks
from foldml._base.messages import Alternative, Argument, build_message
from foldml._base.results import catch_resource_errors
from foldml._base.text import format_count, format_value
from foldml._model import inspection
from foldml.reports._describe import format_preparation, format_title
from foldml.reports._evaluate import Evaluation, build_score_blocks, evaluate_classifier, evaluate_regressor
from foldml.reports._problem import Dataset, Problem, TrainingRows, build_problem, parse_dataset
from foldml.reports._progress import build_stage_progress
from foldml.reports._report import Block, Report
from foldml.reports._setup import Kind, Setup, Subject, format_subject, serialize_subject
from foldml.reports._task import CLASSIFICATION, REGRESSION, Learner, Task
from foldml.reports._training_summary import TrainingSummary, summarize_training_rows
from foldml.table import Column, Features, Table


@dataclass(frozen=True, slots=True, kw_only=True)
class TunedRidge:
    """Ridge regression, with alpha selected by cross-validation."""

    threads: int | None = field(default=None, compare=False, repr=False)
    """The number of threads for the fits, or `None` for every available CPU. It changes no result."""


@dataclass(frozen=True, slots=True, kw_only=True)
class TunedLasso:
    """Lasso regression, with alpha selected by cross-validation."""

    threads: int | None = field(default=None, compare=False, repr=False)
    """The number of threads for the fits, or `None` for every available CPU. It changes no result."""


# These are plain unions, because `isinstance` rejects an alias made with the `type` statement.
_PenalizedSettings = linear.Ridge | linear.Lasso | TunedRidge | TunedLasso
_LinearSettings = linear.LeastSquares | _PenalizedSettings
Model = forest.Settings | tree.Settings | logistic.Settings | logistic.GradientDescent | _LinearSettings


class _TrainedModel[L](NamedTuple):
    fitted: Fitted[object, L]
    alpha: float | None = None


type _Trainer[L] = Callable[[TrainingRows[L], Progress], Result[_TrainedModel[L], str]]
type _Evaluator[L] = Callable[[Fitted[object, L], Table, Column[L], TrainingRows[L]], Result[Evaluation, str]]


@dataclass(frozen=True, slots=True, repr=False)
class Fit(Report):
    """A pipeline `fitted` on all rows, and the `held_out` scores of a second pipeline fitted on the training rows."""

    subject: Subject
    fitted: Fitted[object, str] | Fitted[object, float]
    alpha: float | None
    """The penalty of a ridge or lasso model, which applies to standardized columns."""
    held_out: Evaluation | None
    summary: TrainingSummary = field(default=TrainingSummary(), kw_only=True)
    """Statistics of the rows that `fitted` was fitted on, to pass to `describe`."""

    @property
    def core(self) -> object:
        """The model at the end of the pipeline."""
        return inspection.get_core_model(self.fitted.model)

    def _build_blocks(self) -> Sequence[Block]:
        wrappers = inspection.describe_wrappers(self.fitted.model)
        row_count_text = format_count(self.subject.train_rows + self.subject.test_rows, "row")
        alpha_text = "" if self.alpha is None else f", alpha {self.alpha:.6g}"
        model_line = f"Model: {format_title(self.core, wrappers)}{alpha_text}, fitted on all {row_count_text}"
        summary = [*format_subject(self.subject), *format_preparation(wrappers), model_line]
        if self.held_out is None:
            return [summary]
        return [summary, *build_score_blocks(self.held_out, "Held-out scores, from a fit on the training rows:")]

    def _build_dict(self) -> dict[str, object]:
        return {
            **serialize_subject(self.subject),
            "model": format_title(self.core, inspection.describe_wrappers(self.fitted.model)),
            "alpha": self.alpha,
            "held_out": self.held_out and self.held_out._build_dict(),
        }


@catch_resource_errors
def fit(
    data: Features,
    target: str,
    setup: Setup = Setup(),
    *,
    model: Model = forest.Settings(),
    progress: Progress | None = None,
) -> Result[Fit, str]:
    """Add the preparation steps that `model` needs, score the pipeline on a holdout, then fit it on all rows.

    A random holdout of classes is stratified. With `test_size=0`, nothing is held out or scored.

    >>> report = fit({"size": range(30), "sold": ["no"] * 15 + ["yes"] * 15}, "sold").unwrap()
    >>> report.subject.kind, report.fitted.one({"size": 28})
    (<Kind.CLASSES: 'classes'>, <Success: yes>)
    """

    def fit_dataset(dataset: Dataset) -> Result[Fit, str]:
        if dataset.kind is Kind.CLASSES:
            return Result.do(
                report
                for problem in build_problem(CLASSIFICATION, dataset).map(_stratify_holdout)
                for report in _build_report(
                    problem, _build_classifier_trainer(dataset, model), evaluate_classifier, progress
                )
            )
        return Result.do(
            report
            for trainer in _build_regressor_trainer(dataset, model)
            for problem in build_problem(REGRESSION, dataset)
            for report in _build_report(problem, trainer, evaluate_regressor, progress)
        )

    return Result.do(
        report
        for _ in checks.validate_type("model", model, *Model.__args__)
        for _ in checks.validate_type("setup", setup, Setup)
        for _ in checks.validate_progress(progress)
        for resolved_setup in _resolve_target_kind(setup, model)
        for dataset in parse_dataset(data, target, resolved_setup)
        for report in fit_dataset(dataset)
    )


def _resolve_target_kind(setup: Setup, model: Model) -> Result[Setup, str]:
    """Treat the target of a linear model as numeric, even if its values resemble class codes."""
    if not isinstance(model, _LinearSettings):
        return Success(setup)
    if setup.kind is Kind.CLASSES:
        return Failure(
            build_message(
                t"A linear model predicts numbers, which conflicts with {Argument('kind', Kind.CLASSES)}; "
                t"use logistic regression, a tree or a forest."
            )
        )
    return Success(replace(setup, kind=setup.kind or Kind.NUMBERS))


def _stratify_holdout(problem: Problem[str]) -> Problem[str]:
    return replace(problem, by=holdout.ByClass()) if problem.by == holdout.AtRandom() else problem


def _build_report[L: (str, float)](
    problem: Problem[L], train: _Trainer[L], evaluate: _Evaluator[L], progress: Progress | None
) -> Result[Fit, str]:
    return Result.do(
        Fit(
            subject,
            trained.fitted,
            trained.alpha,
            held_out,
            summary=summary,
            notes=_collect_notes(problem.dataset, held_out),
        )
        for subject, trained, held_out in _evaluate_and_refit(problem, train, evaluate, progress)
        for summary in summarize_training_rows(trained.fitted.model, problem.x, problem.t.weights)
    )


def _evaluate_and_refit[L](
    problem: Problem[L], train: _Trainer[L], evaluate: _Evaluator[L], progress: Progress | None
) -> Result[tuple[Subject, _TrainedModel[L], Evaluation | None], str]:
    if problem.dataset.setup.test_size == 0:
        result = problem.select_all_rows().bind(lambda rows: train(rows, build_stage_progress(progress, 0, 1)))
        return result.map(lambda final_model: (problem.build_subject(len(problem.t), 0), final_model, None))
    return Result.do(
        (problem.build_subject(len(split.t_train), len(split.t_test)), final_model, held_out)
        for split in problem.split_holdout()
        for training_rows in Success(TrainingRows(split.x_train, split.t_train))
        for holdout_model in train(training_rows, build_stage_progress(progress, 0, 2))
        for held_out in evaluate(holdout_model.fitted, split.x_test, split.t_test, training_rows)
        for all_rows in problem.select_all_rows()
        for final_model in train(all_rows, build_stage_progress(progress, 1, 2))
    )


def _collect_notes(dataset: Dataset, held_out: Evaluation | None) -> tuple[str, ...]:
    if held_out is None:
        return dataset.notes
    return (*dataset.notes, *_build_time_leakage_notes(dataset), *held_out.notes)


def _build_time_leakage_notes(dataset: Dataset) -> list[str]:
    if not dataset.features.date_steps or not isinstance(dataset.setup.by, holdout.AtRandom | holdout.ByClass):
        return []
    (name,) = _input.parse_column_names(dataset.features.date_steps[0].columns).unwrap()
    remedy = Alternative(f"by=holdout.ByTime(times={format_value(name)})", build_message(t"{Argument('time', name)}"))
    return [
        build_message(
            t"Rows were held out at random, which overestimates the scores on later dates; "
            t"pass {remedy} to hold out the latest rows."
        )
    ]


def _build_pipeline_trainer[L](steps: Sequence[prepare.Step], learner: Learner[L, object]) -> _Trainer[L]:
    return lambda rows, _: prepare.pipeline(steps, learner)(rows.x, rows.t).map(_TrainedModel)


def _build_tree_trainer[L](task: Task[L], dataset: Dataset, settings: forest.Settings | tree.Settings) -> _Trainer[L]:
    steps = dataset.features.build_tree_steps()
    if isinstance(settings, tree.Settings):
        return _build_pipeline_trainer(steps, task.build_tree_learner(settings))

    def train_forest(rows: TrainingRows[L], progress: Progress) -> Result[_TrainedModel[L], str]:
        return _build_pipeline_trainer(steps, task.build_forest_learner(settings, progress))(rows, progress)

    return train_forest


def _build_classifier_trainer(dataset: Dataset, model: Model) -> _Trainer[str]:
    assert not isinstance(model, _LinearSettings)  # excluded by `_resolve_target_kind`
    if isinstance(model, forest.Settings | tree.Settings):
        return _build_tree_trainer(CLASSIFICATION, dataset, model)
    return _build_pipeline_trainer(dataset.features.build_linear_steps(), logistic.classifier(model))


def _build_regressor_trainer(dataset: Dataset, model: Model) -> Result[_Trainer[float], str]:
    match model:
        case forest.Settings() | tree.Settings():
            return Success(_build_tree_trainer(REGRESSION, dataset, model))
        case logistic.Settings() | logistic.GradientDescent():
            return Failure(
                build_message(
                    t"Logistic regression predicts classes, but the target {format_value(dataset.target)} is numeric; "
                    t"use a linear model, or pass {Argument('kind', Kind.CLASSES)} if its values are class codes."
                )
            )
        case linear.LeastSquares():
            return Success(_build_pipeline_trainer(dataset.features.build_linear_steps(), linear.regressor(model)))
        case linear.Ridge() | linear.Lasso() | TunedRidge() | TunedLasso():
            return Success(_build_penalized_trainer(dataset, model))


def _build_penalized_trainer(dataset: Dataset, model: _PenalizedSettings) -> _Trainer[float]:
    steps = dataset.features.build_linear_steps(prepare.standardize())

    def resolve_alpha(rows: TrainingRows[float], progress: Progress) -> Result[linear.Ridge | linear.Lasso, str]:
        if isinstance(model, linear.Ridge | linear.Lasso):
            return Success(model)
        select_alpha, settings_type = (
            (linear.ridge_cv, linear.Ridge) if isinstance(model, TunedRidge) else (linear.lasso_cv, linear.Lasso)
        )
        folds = _build_tuning_folds(rows.x, dataset.setup.seed)
        return Result.do(
            settings_type(alpha=choice.alpha, threads=model.threads)
            for _, x in prepare.fit_apply(steps, rows.x, weights=rows.t.weights)
            for choice in select_alpha(x, rows.t, folds=folds, progress=progress, threads=model.threads)
        )

    return lambda rows, progress: Result.do(
        _TrainedModel(fitted, settings.alpha)
        # With the rows of weight 0, a fold could have a total weight of 0.
        for settings in resolve_alpha(rows.drop_zero_weight_rows(), progress)
        for fitted in prepare.pipeline(steps, linear.regressor(settings))(rows.x, rows.t)
    )


def _build_tuning_folds(x: Table, seed: int) -> holdout.Folds:
    """Return folds that follow the groups or times of `x`. If those allow fewer than two folds, shuffle the rows."""
    shuffled = holdout.Shuffled(seed=seed)
    return holdout.resolve_folds(x, None, shuffled).map(lambda resolved: resolved[1]).value_or(shuffled)
