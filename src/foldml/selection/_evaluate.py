"""Evaluation and comparison of classifiers on one train/test split."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import overload

from returns.result import Result

from foldml import metrics
from foldml._base import checks
from foldml._base.messages import build_message
from foldml._base.results import catch_resource_errors, collect_results
from foldml._base.text import Tabular, format_printable, format_score
from foldml._model.classifier import Classifier, Regressor, run_classifier
from foldml.holdout import TrainTest
from foldml.metrics import Metric
from foldml.selection._group_columns import parse_split


@dataclass(frozen=True, slots=True, repr=False)
class Score(Tabular):
    train: float
    test: float

    def _build_grid(self) -> tuple[list[str], list[list[str]]]:
        return ["train", "test"], [[format_score(self.train), format_score(self.test)]]


@overload
def evaluate[L](classifier: Classifier[L], split: TrainTest[L], metric: Metric[L] = ...) -> Result[Score, str]: ...
@overload
def evaluate(classifier: Regressor, split: TrainTest[int], metric: Metric[float]) -> Result[Score, str]: ...
@catch_resource_errors  # type: ignore[misc]  # mypy does not accept the second overload's integer targets as floats
def evaluate[L](
    classifier: Classifier[L], split: TrainTest[L], metric: Metric[L] = metrics.accuracy
) -> Result[Score, str]:
    """Fit `classifier` on the training set, and score it on the training and test sets.

    >>> from foldml import datasets, holdout, tree
    >>> split = holdout.train_test(*datasets.iris()).unwrap()
    >>> evaluate(tree.classifier(tree.Settings(max_depth=2)), split).unwrap()
    train   test
    0.9524  0.9778
    """
    return Result.do(
        Score(train_score, test_score)
        for _ in checks.validate_type("split", split, TrainTest)
        for _ in metrics.checked([metric])
        for train, test in parse_split(split.x_train, split.t_train, split.x_test, split.t_test)
        for predictor in run_classifier(classifier, *train)
        for train_score in metrics.score(predictor, *train, metric)
        for test_score in metrics.score(predictor, *test, metric)
    )


@dataclass(frozen=True, slots=True, repr=False)
class Comparison(Tabular):
    """Each classifier's name and score, in input order."""

    metric_name: str
    names: tuple[str, ...]
    scores: tuple[Score, ...]

    def _build_grid(self) -> tuple[list[str], list[list[str]]]:
        return ["classifier", f"train {self.metric_name}", f"test {self.metric_name}"], [
            [name, format_score(score.train), format_score(score.test)]
            for name, score in zip(self.names, self.scores, strict=True)
        ]


@catch_resource_errors
def compare[L](
    classifiers: Sequence[Classifier[L]] | Mapping[str, Classifier[L]],
    split: TrainTest[L],
    metric: Metric[L] = metrics.accuracy,
) -> Result[Comparison, str]:
    """Call `evaluate` on each of `classifiers`: a mapping by name, or a list, whose items are numbered from 1.

    >>> from foldml import datasets, holdout, tree
    >>> from returns.result import Success
    >>> split = holdout.train_test(*datasets.iris()).unwrap()
    >>> constant = lambda x, t: Success(lambda new: Success([t[0]] * len(new)))
    >>> compare({"tree": tree.classifier(tree.Settings(max_depth=2)), "constant": constant}, split).unwrap()
    classifier  train accuracy  test accuracy
    tree        0.9524          0.9778
    constant    0.3...
    """
    if not isinstance(classifiers, Mapping | Sequence) or len(classifiers) == 0:
        expected = "a list, or a mapping by name, of at least one classifier"
        return checks.report_invalid_value("classifiers", classifiers, expected)
    by_name = (
        classifiers
        if isinstance(classifiers, Mapping)
        else {str(number): classifier for number, classifier in enumerate(classifiers, 1)}
    )

    def evaluate_by_name(name: str) -> Result[Score, str]:
        return evaluate(by_name[name], split, metric).alt(
            lambda message: build_message(t"Classifier {format_printable(name)} failed. {message}")
        )

    return collect_results(map(evaluate_by_name, by_name)).map(
        lambda scores: Comparison(metric.name, tuple(by_name), scores)
    )
