"""The report that tunes ridge and lasso regression on polynomial features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from returns.result import Failure, Result

from foldml import holdout, linear, metrics, prepare, selection
from foldml._base import checks
from foldml._base.messages import Alternative, Argument, build_message
from foldml._base.results import OK, catch_resource_errors, collect_results
from foldml._base.text import format_count, format_number, format_score, format_value
from foldml.reports._outliers import drop_outliers
from foldml.reports._problem import Dataset, Problem, build_problem, parse_dataset
from foldml.reports._report import Block, Grid, Report, format_names
from foldml.reports._setup import Kind, Setup, Subject, format_subject, serialize_subject
from foldml.reports._task import REGRESSION
from foldml.reports._training_summary import compute_spreads
from foldml.table import Column, Features, Table

type _Split = holdout.TrainValidationTest[float]

_MAX_EXPANDED_COLUMNS = 30
"""The default degree is 2 for up to this many numeric columns, which adds 465 terms."""
_LASSO_PATH_STRIDE = 3
"""The lasso's default grid of alphas is finer than a single validation set can resolve."""
_USE_COMPARE = Alternative("use reports.compare for classes", "run foldml compare for classes")


@dataclass(frozen=True, slots=True)
class Trial:
    """The model for one alpha, and its R² on the training and validation sets."""

    alpha: float
    model: linear.LinearModel
    train: float
    validation: float


@dataclass(frozen=True, slots=True, repr=False)
class Regularization(Report):
    """Ridge and lasso at each alpha, and the test R² of least squares and of the alphas with the best validation R²."""

    subject: Subject
    outliers: int
    ridge: tuple[Trial, ...]
    best_ridge: Trial
    lasso: tuple[Trial, ...]
    best_lasso: Trial
    least_squares_test: float
    ridge_test: float
    lasso_test: float
    lasso_path: linear.Path
    spreads: Mapping[str, float] = field(default=frozendict(), kw_only=True)
    """The spread of each term in the training set, as in `TrainingSummary`."""

    def _build_blocks(self) -> Sequence[Block]:
        lasso_trials = sorted(dict.fromkeys([*self.lasso, self.best_lasso]), key=lambda trial: trial.alpha)
        test_rows = [
            ["least squares", format_score(self.least_squares_test)],
            [f"ridge, alpha {_format_alpha(self.best_ridge)}", format_score(self.ridge_test)],
            [f"lasso, alpha {_format_alpha(self.best_lasso)}", format_score(self.lasso_test)],
        ]
        return [
            [
                *format_subject(self.subject),
                f"Outliers excluded: {format_count(self.outliers, 'row')}",
                f"Terms: {format_names(self.best_ridge.model.columns)}",
                "Coefficients: of standardized columns, their products, and indicators of 0 and 1",
            ],
            _build_trial_grid(self.ridge, self.best_ridge, "Ridge:"),
            _build_trial_grid(lasso_trials, self.best_lasso, "Lasso:"),
            [
                f"Zero at lasso alpha {_format_alpha(trial)}: {format_names(linear.zero_coefficients(trial.model))}"
                for trial in lasso_trials
            ],
            Grid(["model", "test r2"], test_rows),
        ]

    def _build_dict(self) -> dict[str, object]:
        return {
            **serialize_subject(self.subject),
            "outliers": self.outliers,
            "terms": self.best_ridge.model.columns,
            "spreads": dict(self.spreads),
            "ridge": list(map(_serialize_trial, self.ridge)),
            "best_ridge": _serialize_trial(self.best_ridge),
            "lasso": list(map(_serialize_trial, self.lasso)),
            "best_lasso": _serialize_trial(self.best_lasso),
            "test": {"least_squares": self.least_squares_test, "ridge": self.ridge_test, "lasso": self.lasso_test},
        }


def _build_trial_grid(trials: Sequence[Trial], best: Trial, caption: str) -> Grid:
    def format_row(trial: Trial) -> list[str]:
        l1_norm = linear.coefficient_abs_sum(trial.model)
        return [
            _format_alpha(trial),
            format_score(trial.train),
            format_score(trial.validation),
            f"{l1_norm:.3f}" if l1_norm >= 0.1 else format_score(l1_norm),
            "best" if trial is best else "",
        ]

    header = ["alpha", "train r2", "validation r2", "sum of |coefficients|", ""]
    return Grid(header, list(map(format_row, trials)), caption)


def _format_alpha(trial: Trial) -> str:
    return format_number(float(f"{trial.alpha:.6g}"))


def _serialize_trial(trial: Trial) -> dict[str, object]:
    return {
        "alpha": trial.alpha,
        "train": trial.train,
        "validation": trial.validation,
        "intercept": trial.model.intercept,
        "coefficients": trial.model.by_column,
        "coefficient_abs_sum": linear.coefficient_abs_sum(trial.model),
        "zeros": linear.zero_coefficients(trial.model),
    }


@catch_resource_errors
def regularize(
    data: Features,
    target: str,
    setup: Setup = Setup(),
    *,
    alphas: Sequence[float] = (0.0, 0.1, 1.0, 10.0, 100.0),
    lasso_alphas: Sequence[float] = (23.5,),
    degree: int | None = None,
    z_score: float | None = 3.0,
    validation_size: float = 0.3,
) -> Result[Regularization, str]:
    """Drop outliers, split the rows three ways, standardize, add polynomial terms, and select alphas by validation R².

    `degree` defaults to 2 for up to 30 numeric columns, and otherwise to 1. `z_score=None` keeps every row. The lasso's
    alpha is selected from `lasso_alphas` and from its default regularization path.

    >>> report = regularize({"size": range(40), "price": [n * n for n in range(40)]}, "price").unwrap()
    >>> report.best_ridge.alpha, report.best_ridge.model.columns
    (0.0, ('size', 'size^2'))
    """

    def build_report(problem: Problem[float], split: _Split, outlier_count: int) -> Result[Regularization, str]:
        x, t = split.x_train, split.t_train
        return Result.do(
            Regularization(
                subject=problem.build_subject(len(t), len(split.t_test), len(split.t_validation)),
                outliers=outlier_count,
                ridge=ridge_trials,
                best_ridge=best_ridge,
                lasso=lasso_trials,
                best_lasso=best_lasso,
                least_squares_test=least_squares_test,
                ridge_test=ridge_test,
                lasso_test=lasso_test,
                lasso_path=lasso_path,
                spreads=spreads,
                notes=(*problem.dataset.notes, *_build_degree_notes(problem.dataset, degree)),
            )
            for ridge_trials in linear.ridge_path(x, t, alphas).bind(lambda path: _score_path(path, split))
            for lasso_trials in linear.lasso_path(x, t, lasso_alphas).bind(lambda path: _score_path(path, split))
            for lasso_path in linear.lasso_path(x, t)
            for spreads in compute_spreads(x, t.weights)
            for best_on_path in _select_best_on_path(lasso_path, split)
            for best_ridge in _select_best_trial(ridge_trials)
            for best_lasso in _select_best_trial([*lasso_trials, best_on_path])
            for least_squares_model in linear.fit(x, t)
            for least_squares_test in _compute_r2(least_squares_model, split.x_test, split.t_test)
            for ridge_test in _compute_r2(best_ridge.model, split.x_test, split.t_test)
            for lasso_test in _compute_r2(best_lasso.model, split.x_test, split.t_test)
        )

    return Result.do(
        report
        for _ in checks.validate_type("setup", setup, Setup)
        for _ in _reject_class_kind(setup)
        for _ in (OK if degree is None else checks.validate_integer("degree", degree, 1))
        for dataset in parse_dataset(data, target, replace(setup, kind=setup.kind or Kind.NUMBERS))
        for _ in _reject_text_target(dataset)
        for inliers in drop_outliers(dataset, z_score)
        for problem in build_problem(REGRESSION, inliers)
        for split in _split_and_prepare(problem, degree or _get_default_degree(dataset), validation_size)
        for report in build_report(problem, split, len(dataset.data) - len(inliers.data))
    )


def _reject_class_kind(setup: Setup) -> Result[None, str]:
    if setup.kind is not Kind.CLASSES:
        return OK
    argument = Argument("kind", Kind.CLASSES)
    return Failure(build_message(t"Ridge and lasso predict numbers, which conflicts with {argument}; {_USE_COMPARE}."))


def _reject_text_target(dataset: Dataset) -> Result[None, str]:
    if not (categories := dataset.data.categories[dataset.data.positions[dataset.target]]):
        return OK
    return Failure(
        build_message(
            t"The target {format_value(dataset.target)} holds text, such as {format_value(categories[0])}, but ridge "
            t"and lasso predict numbers; choose a numeric target, or {_USE_COMPARE}."
        )
    )


def _get_default_degree(dataset: Dataset) -> int:
    return 2 if len(dataset.features.numeric) <= _MAX_EXPANDED_COLUMNS else 1


def _build_degree_notes(dataset: Dataset, degree: int | None) -> list[str]:
    if degree is not None or _get_default_degree(dataset) == 2:
        return []
    return [
        build_message(
            t"No products of the {len(dataset.features.numeric):,} numeric columns are added; "
            t"pass {Argument('degree', 2)} to add them."
        )
    ]


def _split_and_prepare(problem: Problem[float], degree: int, validation_size: float) -> Result[_Split, str]:
    features, setup = problem.dataset.features, problem.dataset.setup
    polynomial_steps = [prepare.polynomial(features.numeric, degree=degree)] if degree > 1 and features.numeric else []
    steps = features.build_linear_steps(prepare.standardize(), *polynomial_steps)
    return Result.do(
        replace(split, x_train=x_train, x_validation=x_validation, x_test=x_test)
        for split in holdout.train_validation_test(
            problem.x, problem.t, setup.test_size, validation_size, setup.seed, by=problem.by
        )
        for preparation, x_train in prepare.fit_apply(steps, split.x_train, weights=split.t_train.weights)
        for x_validation in prepare.apply(preparation, split.x_validation)
        for x_test in prepare.apply(preparation, split.x_test)
    )


def _compute_r2(model: linear.LinearModel, x: Table, t: Column[float]) -> Result[float, str]:
    return linear.predict(model, x).bind(lambda predicted: metrics.r2(t, predicted))


def _score_model(alpha: float, model: linear.LinearModel, split: _Split) -> Result[Trial, str]:
    return Result.do(
        Trial(alpha, model, train_score, validation_score)
        for train_score in _compute_r2(model, split.x_train, split.t_train)
        for validation_score in _compute_r2(model, split.x_validation, split.t_validation)
    )


def _score_path(path: linear.Path, split: _Split) -> Result[tuple[Trial, ...], str]:
    return collect_results(
        _score_model(alpha, model, split) for alpha, model in zip(path.alphas, path.models, strict=True)
    )


def _select_best_on_path(path: linear.Path, split: _Split) -> Result[Trial, str]:
    """Return the first model with the best validation R². Only it is reported, so only it needs a training score."""
    alphas, models = path.alphas[::_LASSO_PATH_STRIDE], path.models[::_LASSO_PATH_STRIDE]
    results = collect_results(_compute_r2(model, split.x_validation, split.t_validation) for model in models)
    best_index = results.map(lambda scores: scores.index(max(scores)))
    return best_index.bind(lambda index: _score_model(alphas[index], models[index], split))


def _select_best_trial(trials: Sequence[Trial]) -> Result[Trial, str]:
    experiments = [selection.Experiment(trial, trial.train, trial.validation) for trial in trials]
    return selection.best(experiments).map(lambda experiment: experiment.settings)
