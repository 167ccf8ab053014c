"""A model's learned parameters in the form that reports and plots display: with units, dates and log-odds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import reduce
from typing import cast

import numpy as np

from foldml import tree
from foldml._base.arrays import Floats
from foldml._base.text import format_printable
from foldml._model import inspection
from foldml._model.description import (
    ClassWeights,
    Coefficients,
    EpochDays,
    Importances,
    Scale,
    StepDescription,
    TreeStructure,
    Unit,
    format_label,
)
from foldml._trees.constants import PRESENCE_THRESHOLD
from foldml.reports._training_summary import TrainingSummary

_SECONDS_PER_DAY = timedelta(days=1).total_seconds()
_SECOND_DECIMALS = 5
"""A count of days is accurate to about a microsecond, so further decimals of a second are rounding error."""


@dataclass(frozen=True, slots=True)
class DisplayedTree:
    root: tree.Tree[object]
    node_rows: Mapping[str, int]


@dataclass(frozen=True, slots=True, eq=False)
class LinearTerms:
    """One or more linear predictors: `coefficients[term, output]` and `intercepts[output]`."""

    quantity: str
    """What a predictor computes, such as "the log-odds of yes against no"."""
    outputs: tuple[str, ...]
    """The class of each predictor, or `()` if there is only one predictor."""
    terms: tuple[str, ...]
    units: tuple[str, ...]
    """For each term, the change that its coefficient applies to."""
    intercepts: Floats
    coefficients: Floats
    spreads: Floats | None
    """For each term, its standard deviation, or 1 for an indicator. `None` if any is unknown."""

    def compute_effects(self) -> Floats | None:
        """Return the coefficients times the spreads. Unlike the coefficients, these are comparable across terms."""
        with np.errstate(over="ignore"):
            effects = None if self.spreads is None else self.coefficients * self.spreads[:, None] + 0.0
        return effects if effects is not None and np.isfinite(effects).all() else None


type DisplayedParameters = DisplayedTree | Importances | LinearTerms


def interpret_parameters(
    core_model: object, steps: Sequence[StepDescription], summary: TrainingSummary
) -> DisplayedParameters | None:
    units = derive_units(steps)

    def build_terms(
        quantity: str, outputs: tuple[str, ...], terms: tuple[str, ...], intercepts: Floats, coefficients: Floats
    ) -> LinearTerms:
        known_spreads = {term: 1.0 for term in terms if isinstance(units.get(term), Scale)} | dict(summary.spreads)
        is_known = known_spreads.keys() >= set(terms)
        spreads = np.array([known_spreads[term] for term in terms], np.float64) if is_known else None
        unit_names = tuple(_format_unit(units.get(term)) for term in terms)
        return LinearTerms(quantity, outputs, terms, unit_names, intercepts, coefficients, spreads)

    match parameters := inspection.get_parameters(core_model):
        case TreeStructure(root):
            # `TreeStructure` lies below `tree` in the layers, so it cannot declare the type.
            return DisplayedTree(restore_dates(cast(tree.Tree[object], root), units), summary.node_rows)
        case Coefficients(intercept, by_column):
            coefficients = np.array([*by_column.values()])[:, None]
            return build_terms("the prediction", (), tuple(by_column), np.array([intercept]), coefficients)
        case ClassWeights(columns, (first, second), weights, bias):
            second_name, first_name = (format_printable(format_label(label)) for label in (second, first))
            quantity = f"the log-odds of {second_name} against {first_name}"
            return build_terms(quantity, (), columns, np.diff(bias), np.diff(weights))
        case ClassWeights(columns, classes, weights, bias):
            return build_terms("the score of each class", tuple(map(format_label, classes)), columns, bias, weights)
        case _:
            return parameters


def derive_units(steps: Sequence[StepDescription]) -> Mapping[str, Unit]:
    """Return the unit of each output column that `steps` determine. Any other column has the unit of the input."""
    initial_units: Mapping[str, Unit] = {}
    return reduce(lambda units, step: {} if step.units is None else {**units, **step.units}, steps, initial_units)


def _format_unit(unit: Unit | None) -> str:
    match unit:
        case Scale():
            return unit.value
        case EpochDays():
            return "day"
        case None:
            return "unit"


def restore_dates[L](model: tree.Tree[L], units: Mapping[str, Unit]) -> tree.Tree[L]:
    """Replace each split on a count of days since 1970 with the equivalent split on its date column."""

    def convert_branch(branch: tree.Branch[L], left: tree.Tree[L], right: tree.Tree[L]) -> tree.Tree[L]:
        if isinstance(split := branch.split, tree.Split) and isinstance(unit := units.get(split.feature), EpochDays):
            is_date = abs(split.threshold) < PRESENCE_THRESHOLD
            threshold = round(split.threshold * _SECONDS_PER_DAY, _SECOND_DECIMALS) if is_date else split.threshold
            split = replace(split, feature=unit.column, threshold=threshold, dates=unit.encoding)
        return tree.Branch(split, left, right)

    has_dates = any(isinstance(unit, EpochDays) for unit in units.values())
    return tree.fold(model, tree.Leaf, convert_branch) if has_dates else model
