"""The report of a tree's scores by maximum depth."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from returns.result import Result

from foldml import Progress, _input, holdout, selection, tree
from foldml._base import checks
from foldml._base.results import OK, catch_resource_errors, collect_results
from foldml._base.text import format_score
from foldml.prepare._model_type import describe_step
from foldml.reports._parameters import derive_units, restore_dates
from foldml.reports._problem import Dataset, build_problem, parse_dataset, prepare_split
from foldml.reports._progress import build_stage_progress
from foldml.reports._report import Block, Grid, Listing, Report
from foldml.reports._setup import Kind, Setup, Subject, format_subject, serialize_subject
from foldml.reports._task import CLASSIFICATION, REGRESSION, Task
from foldml.reports._training_summary import count_node_rows
from foldml.table import Features
from foldml.tree import Tree


@dataclass(frozen=True, slots=True, repr=False)
class Depths(Report):
    """A score for each of the `depths`, where `None` means no limit, and the `tree` fitted with `tree_depth`."""

    subject: Subject
    metric_name: str
    depths: tuple[int | None, ...]
    scores: tuple[selection.Score, ...]
    tree_depth: int
    tree: Tree[object]
    node_rows: Mapping[str, int] = field(default=frozendict(), kw_only=True)
    """The number of training rows in each node of `tree`, as in `TrainingSummary`."""

    def _build_blocks(self) -> Sequence[Block]:
        rows = [
            ["unlimited" if depth is None else depth, format_score(score.train), format_score(score.test)]
            for depth, score in zip(self.depths, self.scores, strict=True)
        ]
        return [
            format_subject(self.subject),
            Grid(["depth", f"train {self.metric_name}", f"test {self.metric_name}"], rows),
            Listing(tree.render(self.tree), f"The tree of depth {self.tree_depth}:"),
        ]

    def _build_dict(self) -> dict[str, object]:
        return {
            **serialize_subject(self.subject),
            "metric": self.metric_name,
            "depths": [
                {"max_depth": depth, "train": score.train, "test": score.test}
                for depth, score in zip(self.depths, self.scores, strict=True)
            ],
            "tree": {"max_depth": self.tree_depth, "text": tree.render(self.tree)},
        }


@catch_resource_errors
def depths(
    data: Features,
    target: str,
    setup: Setup = Setup(),
    *,
    depths: Sequence[int | None] = (1, 2, 3, 4, 5, None),
    tree_depth: int = 2,
    progress: Progress | None = None,
) -> Result[Depths, str]:
    """Compute the train and test scores of a tree at each of the `depths`, and fit one tree of `tree_depth`.

    Missing numbers are replaced with the training means.

    >>> report = depths({"size": range(10), "sold": list("aaaaabbbbb")}, "sold", depths=[0, 1]).unwrap()
    >>> report.scores[1].train, report.tree.split.feature
    (1.0, 'size')
    """

    def build_report[L](task: Task[L], dataset: Dataset) -> Result[Depths, str]:
        def score_depth(index: int, split: holdout.TrainTest[L]) -> Result[selection.Score, str]:
            learner = task.build_tree_learner(tree.Settings(max_depth=depths[index]))
            score = selection.evaluate(learner, split, task.metric)
            build_stage_progress(progress, index, len(depths))(1, 1)
            return score

        return Result.do(
            Depths(
                subject=problem.build_subject(len(split.t_train), len(split.t_test)),
                metric_name=task.metric.name,
                depths=tuple(depths),
                scores=scores,
                tree_depth=tree_depth,
                tree=restore_dates(fitted.model, derive_units(list(map(describe_step, preparation.steps)))),
                node_rows=node_rows,
                notes=dataset.notes,
            )
            for problem in build_problem(task, dataset)
            for raw_split in problem.split_holdout()
            for preparation, split in prepare_split(dataset.features.build_imputed_tree_steps(), raw_split)
            for scores in collect_results(score_depth(index, split) for index in range(len(depths)))
            for fitted in task.build_tree_learner(tree.Settings(max_depth=tree_depth))(split.x_train, split.t_train)
            for node_rows in count_node_rows(fitted.model, split.x_train)
        )

    return Result.do(
        report
        for _ in _validate_depths(depths)
        for _ in checks.validate_progress(progress)
        for dataset in parse_dataset(data, target, setup)
        for report in (
            build_report(CLASSIFICATION, dataset) if dataset.kind is Kind.CLASSES else build_report(REGRESSION, dataset)
        )
    )


def _validate_depths(depths: object) -> Result[None, str]:
    if _input.is_sequence(depths) and len(depths) > 0:
        return OK
    return checks.report_invalid_value("depths", depths, "a non-empty list, such as [1, 2, None]")
