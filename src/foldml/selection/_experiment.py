"""The results of a search, and the rule that selects the best candidate."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, is_dataclass
from functools import reduce
from statistics import pstdev

from returns.result import Failure, Result

from foldml import _input
from foldml._base import checks
from foldml._base.results import catch_resource_errors, collect_results
from foldml._base.text import Tabular, format_score, format_value


@dataclass(frozen=True, slots=True)
class Experiment[S]:
    """One candidate's scores. In cross-validation they are means, and `folds` holds each fold's validation score."""

    settings: S
    train: float
    validation: float
    higher_is_better: bool = True
    folds: tuple[float, ...] = ()
    measures: tuple[tuple[str, float], ...] = ()
    """Named statistics of the fitted model, such as the sum of its absolute coefficients."""

    @property
    def spread(self) -> float:
        """The standard deviation (ddof=0) of the folds' scores, or 0 for a holdout."""
        return pstdev(self.folds or [0.0])


@catch_resource_errors
def best[S](experiments: Sequence[Experiment[S]]) -> Result[Experiment[S], str]:
    """Return the experiment with the best validation score. The earlier one wins a tie.

    >>> best([Experiment(0.0, 0.9, 0.5), Experiment(1.0, 0.8, 0.7), Experiment(10.0, 0.7, 0.7)]).unwrap().settings
    1.0
    """

    def select_better(current: Experiment[S], candidate: Experiment[S]) -> Experiment[S]:
        sign = 1 if current.higher_is_better else -1
        return candidate if sign * candidate.validation > sign * current.validation else current

    if not _input.is_sequence(items := experiments) or set(map(type, items)) != {Experiment}:
        return checks.report_invalid_value("experiments", experiments, "a list of at least one selection.Experiment")
    if len({bool(experiment.higher_is_better) for experiment in experiments}) > 1:
        return Failure("experiments has both values of higher_is_better; expected the scores of one metric.")
    scores = collect_results(
        checks.validate_number(f"experiments[{index}].validation", experiment.validation)
        for index, experiment in enumerate(experiments)
    )
    return scores.map(lambda _: reduce(select_better, experiments))


@dataclass(frozen=True, slots=True, repr=False)
class Search[S, P](Tabular):
    """Every experiment in the order of the candidates, the `best` one, and the `fitted` predictor of that candidate."""

    metric_name: str
    experiments: tuple[Experiment[S], ...]
    best: Experiment[S]
    fitted: P

    def _build_grid(self) -> tuple[list[str], list[list[str]]]:
        setting_names, setting_rows = _tabulate_settings([experiment.settings for experiment in self.experiments])
        best_index, has_folds = self.experiments.index(self.best), bool(self.best.folds)

        def format_scores(experiment: Experiment[S]) -> list[str]:
            scores = [experiment.train, experiment.validation, *[experiment.spread] * has_folds]
            return list(map(format_score, [*scores, *(value for _, value in experiment.measures)]))

        score_names = [f"train {self.metric_name}", f"validation {self.metric_name}", *["spread"] * has_folds]
        return [*setting_names, *score_names, *(name for name, _ in self.best.measures), ""], [
            [*setting_cells, *format_scores(experiment), "best" * (index == best_index)]
            for index, (setting_cells, experiment) in enumerate(zip(setting_rows, self.experiments, strict=True))
        ]


def _tabulate_settings(candidates: Sequence[object]) -> tuple[list[str], list[list[str]]]:
    """Return a header and a row for each candidate. Dataclasses of one type show only the fields that vary."""
    if len(set(map(type, candidates))) == 1 and is_dataclass(first := candidates[0]):
        columns = {
            field.name: [format_value(getattr(candidate, field.name)) for candidate in candidates]
            for field in fields(first)
        }
        if varying := {name: cells for name, cells in columns.items() if len(set(cells)) > 1}:
            return list(varying), list(map(list, zip(*varying.values(), strict=True)))
    return ["settings"], [[format_value(candidate)] for candidate in candidates]
