"""Fitting a sequence of steps as a fold, and applying the fitted steps to tables and records."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np
from returns.result import Failure, Result, Success

from foldml import _input, table
from foldml._base import checks
from foldml._base.arrays import Floats
from foldml._base.results import catch_resource_errors
from foldml.prepare._step import FittedStep, Record, Step, exclude_columns
from foldml.prepare._validation import freeze_names, require_field
from foldml.table import Cell, Features, Labels, Row, Table

_NO_ROWS = np.empty(0, np.int64)


@dataclass(frozen=True, slots=True)
class Preparation:
    """Fitted steps, with the input `columns` that new rows must have and the names of the `outputs`."""

    columns: tuple[str, ...]
    steps: tuple[FittedStep, ...]
    outputs: tuple[str, ...]

    def __post_init__(self) -> None:
        freeze_names(self, "columns", "outputs")
        are_steps = _input.is_sequence(steps := self.steps) and all(isinstance(step, FittedStep) for step in steps)
        require_field(self, "steps", are_steps, "a tuple of fitted steps")


class _FitState(NamedTuple):
    """The steps that have been fitted so far, and their transform of the training rows."""

    steps: tuple[FittedStep, ...]
    transformed: Table


def fit_steps(
    steps: Sequence[Step], x: Table, weights: Floats | None, *, transform_rows: bool = True
) -> Result[tuple[Preparation, Table], str]:
    """Return the fitted steps and their transform of `x`, which may share memory with `x`.

    The group columns of `x` must be hidden. A step ignores them even if it names them, and the output keeps them.
    Without `transform_rows`, the last step transforms an empty table, which suffices to name the outputs.
    """
    if not _input.is_sequence(items := steps) or not all(isinstance(step, Step) for step in items):
        return checks.report_invalid_value("steps", steps, "a list such as [prepare.impute(), prepare.one_hot()]")
    weighted_rows = _input.find_weighted_rows(weights)
    positive_weights = weights if weights is None or weighted_rows is None else weights[weighted_rows]

    def fit_next_step(state: _FitState, named_step: Step) -> Result[_FitState, str]:
        fitted_steps, features = state
        step = exclude_columns(named_step, [name for name in _input.get_hidden_names(x) if name not in features])
        training = features if weighted_rows is None else features.take(weighted_rows)
        rows = features if transform_rows or len(fitted_steps) + 1 < len(steps) else features.take(_NO_ROWS)
        result = _catch_memory_error(lambda: step.learn_and_apply(training, positive_weights, rows))
        return result.map(lambda pair: _FitState((*fitted_steps, pair[0]), _input.copy_row_metadata(rows, pair[1])))

    initial: Result[_FitState, str] = Success(_FitState((), x))
    final = reduce(lambda result, step: result.bind(lambda state: fit_next_step(state, step)), steps, initial)
    return final.map(lambda state: (_build_preparation(x, state), state.transformed))


def _build_preparation(x: Table, state: _FitState) -> Preparation:
    outputs = state.transformed.columns
    # Unnamed columns are matched by index, so new rows need all of them.
    if x.unnamed or outputs == x.columns:
        return Preparation(x.columns, state.steps, outputs)
    used_names = set(outputs).union(*(step.columns for step in state.steps))
    return Preparation(tuple(filter(used_names.__contains__, x.columns)), state.steps, outputs)


def _catch_memory_error[A](function: Callable[[], Result[A, str]]) -> Result[A, str]:
    try:
        return function()
    except MemoryError:
        return Failure("There is not enough memory for the prepared table; use fewer rows, terms or categories.")


def _parse_training_data(x: Features, weights: Labels[float] | None) -> Result[tuple[Table, Floats | None], str]:
    if weights is None:
        unweighted = _input.borrow_table(x).map(_input.hide_group_columns)
        return unweighted.bind(lambda rows: _input.validate_training_data(rows, rows, None).map(lambda _: (rows, None)))
    # Weights are validated as part of a label column, and steps have no labels.
    return Result.do(
        (features, dummy_labels.weights)
        for features in _input.borrow_table(x).map(_input.hide_group_columns)
        for dummy_labels in table.weighted(np.zeros(len(features), np.bool_), weights)
        for _ in _input.validate_training_data(features, dummy_labels, dummy_labels.weights)
        for _ in _input.require_same_index(features, weights, "x", "weights")
    )


@catch_resource_errors
def fit(steps: Sequence[Step], x: Features, *, weights: Labels[float] | None = None) -> Result[Preparation, str]:
    """Fit `steps` in order, each on the output of the previous one.

    >>> from foldml.prepare import impute, one_hot
    >>> fit([impute(), one_hot()], {"size": [1, None], "pet": ["cat", "dog"]}).unwrap().outputs
    ('size', 'pet=cat', 'pet=dog')
    """
    return Result.do(
        preparation
        for features, valid_weights in _parse_training_data(x, weights)
        for preparation, _ in fit_steps(steps, features, valid_weights, transform_rows=False)
    )


@catch_resource_errors
def fit_apply(
    steps: Sequence[Step], x: Features, *, weights: Labels[float] | None = None
) -> Result[tuple[Preparation, Table], str]:
    """Return the results of `fit` and of `apply` on the same rows, without transforming them twice.

    >>> from foldml.prepare import impute
    >>> fit_apply([impute()], {"size": [1, None, 3]}).unwrap()[1]["size"]
    Column([1.0, 2.0, 3.0])
    """
    return Result.do(
        (preparation, copy_if_shared(transformed, features))
        for features, valid_weights in _parse_training_data(x, weights)
        for preparation, transformed in fit_steps(steps, features, valid_weights)
    )


def transform_table(preparation: Preparation, x: Features) -> Result[Table, str]:
    """Return the result of `apply`, except that it may share memory with `x`."""
    return reduce(
        lambda result, step: result.bind(lambda features: _catch_memory_error(lambda: step.on_table(features))),
        preparation.steps,
        _input.align_columns(x, preparation.columns),
    )


def copy_if_shared(transformed: Table, source: Table) -> Table:
    """Return `transformed`, copied if it may share memory with the borrowed table `source`."""
    is_shared = np.may_share_memory(transformed.values, source.values)
    return _input.replace_table(transformed, values=transformed.values.copy("K")) if is_shared else transformed


@catch_resource_errors
def apply(preparation: Preparation, x: Features) -> Result[Table, str]:
    """Transform the rows of `x` with the fitted steps.

    >>> from foldml.prepare import impute
    >>> fitted = fit([impute()], {"size": [1, 3]}).unwrap()
    >>> apply(fitted, {"size": [None, 7]}).unwrap()["size"]
    Column([2.0, 7.0])
    """
    return Result.do(
        copy_if_shared(_restore_groups(preparation, features, transformed), features)
        for _ in checks.validate_type("preparation", preparation, Preparation)
        for features in _input.require_columns(x, preparation.columns)
        for transformed in transform_table(preparation, features)
    )


def _restore_groups(preparation: Preparation, x: Table, transformed: Table) -> Table:
    """Give `transformed` the row keys and, as hidden columns, the group columns of `x`, as `fit_apply` does."""
    if x.row_keys is None:
        return transformed
    unused = [
        index for index, name in enumerate(x.columns) if name in x.group_columns and name not in preparation.outputs
    ]
    return _input.copy_row_metadata(_input.hide_group_columns(x.pick(unused)), transformed)


def _parse_simple_record(row: Row, columns: tuple[str, ...]) -> Record | None:
    """Parse a row of `str`, finite numbers and missing values. Return `None` if it needs a table's full validation."""
    if type(row) is not dict and not isinstance(row, Mapping):
        cells = _input.get_positional_cells(row, columns)
        if cells is None or columns != _input.get_default_names(len(cells)):
            return None
        row = dict(zip(columns, cells, strict=True))
    record: Record = {}
    for name in columns:
        cell = row.get(name, ...)
        if type(cell) is str or cell is None:
            record[name] = cell
        elif (
            isinstance(cell, float | int)
            and type(cell) in (float, int, bool, np.float64)
            and not abs(cell) >= _input.MAX_EXACT_INTEGER  # negated, so that NaN passes
        ):
            record[name] = float(cell) if cell == cell else None
        else:
            return None
    return record


def transform_record(preparation: Preparation, row: Row) -> Result[Record, str]:
    """Return the result of `apply_one`, in any key order."""
    try:
        transformed = reduce(
            lambda record, step: None if record is None else step.on_record(record),
            preparation.steps,
            _parse_simple_record(row, preparation.columns),
        )
    except KeyError:  # a step of a hand-built preparation lacks its column, which the table path reports
        transformed = None
    if transformed is not None:
        return Success(transformed)
    return transform_table(preparation, [row]).map(lambda x: x.rows()[0])


@catch_resource_errors
def apply_one(preparation: Preparation, row: Row) -> Result[dict[str, Cell], str]:
    """Transform one record with the fitted steps.

    >>> from foldml.prepare import one_hot
    >>> apply_one(fit([one_hot()], {"pet": ["cat", "dog"]}).unwrap(), {"pet": "dog"})
    <Success: {'pet=cat': 0.0, 'pet=dog': 1.0}>
    """
    return (
        checks.validate_type("preparation", preparation, Preparation)
        .bind(lambda _: transform_record(preparation, row))
        .bind(lambda record: _select_outputs(record, preparation.outputs))
    )


def _select_outputs(record: Record, outputs: tuple[str, ...]) -> Result[Record, str]:
    try:
        return Success({name: record[name] for name in outputs})
    except KeyError:
        return checks.report_invalid_value("preparation.outputs", outputs, "the output columns of its steps")
