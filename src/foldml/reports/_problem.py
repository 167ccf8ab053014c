"""Conversion of a raw table and the name of its target into a supervised learning problem."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from returns.result import Failure, Result, Success

from foldml import _input, holdout, prepare, table
from foldml._base import checks
from foldml._base.messages import Argument, Parameter, build_message
from foldml._base.results import OK
from foldml._base.text import format_count, format_value
from foldml.reports._columns import FeatureColumns, build_sentinel_notes, select_features
from foldml.reports._setup import Kind, Setup, Subject
from foldml.reports._task import Task, infer_target_kind
from foldml.table import Column, Features, Table

_HOLDOUT_TYPES = (holdout.AtRandom, holdout.ByClass, holdout.ByGroup, holdout.ByTime)


@dataclass(frozen=True, slots=True)
class Dataset:
    """The rows that have a target value. `data` still includes the target column."""

    data: Table
    target: str
    kind: Kind
    features: FeatureColumns
    setup: Setup
    notes: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class TrainingRows[L]:
    """The rows that a model is fitted on. `x.row_keys` holds their groups or times, for inner validation."""

    x: Table
    t: Column[L]

    def drop_zero_weight_rows(self) -> TrainingRows[L]:
        indices = _input.find_weighted_rows(self.t.weights)
        return self if indices is None else TrainingRows(self.x.take(indices), self.t.take(indices))


@dataclass(frozen=True, slots=True)
class Problem[L]:
    """Inputs and targets. `x` still includes the non-feature columns, which the first preparation step drops."""

    dataset: Dataset
    task: Task[L]
    x: Table
    t: Column[L]
    by: holdout.By

    def split_holdout(self) -> Result[holdout.TrainTest[L], str]:
        setup = self.dataset.setup
        return holdout.train_test(self.x, self.t, setup.test_size, setup.seed, by=self.by)

    def select_all_rows(self) -> Result[TrainingRows[L], str]:
        """Return all rows, marked with their groups or times like the training rows of a holdout."""
        resolved = holdout.resolve_folds(self.x, self.build_folds(2), holdout.Shuffled())
        return resolved.map(lambda marked: TrainingRows(marked[0], self.t))

    def build_folds(self, fold_count: int) -> holdout.Folds:
        """Return folds with the holdout's strategy."""
        seed = self.dataset.setup.seed
        match self.by:
            case holdout.AtRandom():
                return holdout.Shuffled(k=fold_count, seed=seed)
            case holdout.ByClass():
                return holdout.Stratified(k=fold_count, seed=seed)
            case holdout.ByGroup(groups):
                return holdout.Grouped(groups=groups, k=fold_count, seed=seed)
            case holdout.ByTime(times=times, gap=gap):
                return holdout.TimeOrdered(k=fold_count, times=times, gap=gap)

    def build_subject(self, train_count: int, test_count: int, validation_count: int = 0) -> Subject:
        levels, dataset = self.t.levels, self.dataset
        classes = None if levels is None else tuple(str(levels[code]) for code in np.unique(self.t.array).tolist())
        return Subject(dataset.target, classes, dataset.features.names, train_count, test_count, validation_count)


def drop_unlabeled_rows(data: Features, target: str) -> Result[tuple[Table, tuple[str, ...]], str]:
    """Return the rows that have a target value, and a note if any were dropped."""

    def filter_rows(rows: Table, target_index: int) -> Result[tuple[Table, tuple[str, ...]], str]:
        labeled = np.flatnonzero(~np.isnan(rows.values[:, target_index]))
        if len(labeled) == 0:
            return Failure(f"No row has a value in the target column {format_value(target)}; expected at least one.")
        if len(labeled) == len(rows):
            return Success((rows, ()))
        note = f"Excluded {format_count(len(rows) - len(labeled), 'row')} with a missing target."
        return Success((rows.take(labeled), (note,)))

    return Result.do(
        filtered
        for rows in _input.borrow_table(data)
        for indices in _input.find_column_indices(rows, [target])
        for filtered in filter_rows(rows, indices[0])
    )


def parse_dataset(data: Features, target: str, setup: Setup) -> Result[Dataset, str]:
    """Validate the arguments, drop the unlabeled rows, select the features and infer the type of the target."""

    def build_dataset(rows: Table, features: FeatureColumns, row_notes: tuple[str, ...]) -> Dataset:
        kind = setup.kind or infer_target_kind(rows, target)
        target_notes = _build_target_notes(rows, target, setup, kind)
        sentinel_notes = build_sentinel_notes(rows, (target, *features.numeric))
        notes = (*target_notes, *sentinel_notes, *row_notes, *_build_group_notes(rows, setup), *features.notes)
        return Dataset(rows, target, kind, features, setup, notes)

    return Result.do(
        build_dataset(rows, features, row_notes)
        for _ in checks.validate_type("setup", setup, Setup)
        for _ in _validate_kind(setup.kind)
        for rows, row_notes in drop_unlabeled_rows(data, target)
        for candidates in _select_candidate_columns(rows, target, setup)
        for features in select_features(candidates, setup.date_order, keep_all=setup.features is not None)
    )


def _validate_kind(kind: object) -> Result[None, str]:
    if isinstance(kind, Kind | None):
        return OK
    return checks.report_invalid_value("kind", kind, "reports.Kind.CLASSES, reports.Kind.NUMBERS or None")


def _build_target_notes(rows: Table, target: str, setup: Setup, kind: Kind) -> Sequence[str]:
    """Warn of a constant target, and of an integer target, which may hold either class codes or quantities."""
    index = rows.positions[target]
    values = rows.values[:, index]
    if (values == values[0]).all():
        return [
            "The target has only one value, so there is nothing to learn; "
            "if an empty cell denotes a second class, fill in that class."
        ]
    if setup.kind is not None or rows.categories[index] is not None or (values % 1).any():
        return ()
    if kind is Kind.CLASSES and len(np.unique(values)) <= 2:
        return ()
    other_kind, meaning = (Kind.CLASSES, "class codes") if kind is Kind.NUMBERS else (Kind.NUMBERS, "quantities")
    return [
        build_message(
            t"The target's integers are treated as {kind.value}; "
            t"pass {Argument('kind', other_kind)} if they are {meaning}."
        )
    ]


def _get_group_columns(rows: Table, setup: Setup) -> tuple[str, ...]:
    groups = setup.by.groups if isinstance(setup.by, holdout.ByGroup) else None
    return tuple(dict.fromkeys([*rows.group_columns, *([groups] if isinstance(groups, str) else [])]))


def _build_group_notes(rows: Table, setup: Setup) -> list[str]:
    features = () if setup.features is None else _input.parse_column_names(setup.features).value_or(())
    return [
        f"Excluded {format_value(name)} from the features, because it identifies the groups."
        for name in _get_group_columns(rows, setup)
        if name in features
    ]


def _select_candidate_columns(rows: Table, target: str, setup: Setup) -> Result[Table, str]:
    def select_columns(dropped: tuple[str, ...]) -> Result[Table, str]:
        excluded = (*_get_group_columns(rows, setup), *dropped)
        if setup.features is None:
            reserved = [name for name in (target, setup.weights) if isinstance(name, str)]
            return table.drop(rows, list(dict.fromkeys([*reserved, *excluded])))
        return Result.do(
            candidates
            for names in _input.parse_column_names(setup.features)
            for _ in (_report_target_leakage(target) if target in names else OK)
            for candidates in table.select(rows, [name for name in names if name not in excluded])
        )

    return Result.do(
        candidates
        for dropped in _input.parse_column_names(setup.drop)
        for _ in _input.find_column_indices(rows, dropped)
        for candidates in select_columns(dropped)
    )


def _report_target_leakage(target: str) -> Result[None, str]:
    return Failure(
        build_message(
            t"{Parameter('features')} includes the target {format_value(target)}, which leaks it to the model; "
            t"remove it from the list."
        )
    )


def attach_weights[L](rows: Table, t: Column[L], weight_column: str | None) -> Result[Column[L], str]:
    if weight_column is None:
        return Success(t)
    return Result.do(
        weighted for _, weights in table.targets(rows, weight_column) for weighted in table.weighted(t, weights)
    )


def build_problem[L](task: Task[L], dataset: Dataset) -> Result[Problem[L], str]:
    return Result.do(
        Problem(dataset, task, x, weighted_t, by)
        for _ in checks.validate_type("by", dataset.setup.by, *_HOLDOUT_TYPES)
        for x, t in task.split_target(dataset.data, dataset.target)
        for weighted_t in attach_weights(x, t, dataset.setup.weights)
        for by in _parse_split_times(dataset.setup.by, x, dataset.setup.date_order)
    )


def _parse_split_times(by: holdout.By, x: Table, date_order: prepare.Order | None) -> Result[holdout.By, str]:
    """If `by` names a text column of times, convert it to numbers with `prepare.dates`."""
    if not isinstance(by, holdout.ByTime) or not isinstance(name := by.times, str):
        return Success(by)
    if name not in x or x.categories[x.positions[name]] is None:
        return Success(by)
    step = prepare.dates([name], parts=[prepare.Part.DAYS], order=date_order)
    return Result.do(
        replace(by, times=days.values[:, 0])
        for times in table.select(x, [name])
        for _, days in prepare.fit_apply([step], times)
    )


def prepare_split[L](
    steps: Sequence[prepare.Step], split: holdout.TrainTest[L]
) -> Result[tuple[prepare.Preparation, holdout.TrainTest[L]], str]:
    """Fit `steps` on the training set, and apply them to both sets."""
    return Result.do(
        (preparation, replace(split, x_train=x_train, x_test=x_test))
        for preparation, x_train in prepare.fit_apply(steps, split.x_train, weights=split.t_train.weights)
        for x_test in prepare.apply(preparation, split.x_test)
    )
