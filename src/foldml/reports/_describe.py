"""The report of a fitted model's inputs, preparation and learned parameters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import cast

import numpy as np
from returns.result import Result

from foldml import Fitted, tree
from foldml._base.arrays import Floats
from foldml._base.results import catch_resource_errors
from foldml._base.text import format_score
from foldml._model import inspection
from foldml._model.description import (
    CategoricalColumn,
    ClassWeights,
    ColumnType,
    DateColumn,
    Importances,
    NumericColumn,
    StepDescription,
    WrapperDescription,
    format_label,
)
from foldml.prepare import FittedStep
from foldml.reports._inspection import get_class_names, get_input_types, validate_fitted
from foldml.reports._parameters import DisplayedParameters, DisplayedTree, LinearTerms, interpret_parameters
from foldml.reports._report import (
    Block,
    Grid,
    Lines,
    Listing,
    Report,
    build_importance_grid,
    format_names,
    truncate_grid,
)
from foldml.reports._setup import format_target_type
from foldml.reports._training_summary import TrainingSummary, validate_summary

_MAX_COLUMN_ROWS = 40
_MAX_PARAMETER_LINES = 200
_MAX_WEIGHT_CLASSES = 8


@dataclass(frozen=True, slots=True, repr=False)
class Description(Report):
    """A model's input columns and preparation steps, and its tree, importances or coefficients."""

    core: object
    """The model inside any pipeline and threshold."""
    classes: tuple[str, ...] | None
    columns: Mapping[str, str]
    """The type of each input column, as displayed."""
    steps: tuple[FittedStep, ...]
    threshold: tuple[str, float] | None
    _wrappers: tuple[WrapperDescription, ...] = field(default=(), kw_only=True)
    _summary: TrainingSummary = field(default=TrainingSummary(), kw_only=True)

    def _build_blocks(self) -> Sequence[Block]:
        lines = [f"Model: {format_title(self.core, self._wrappers)}", f"Predicts: {format_target_type(self.classes)}"]
        if self.threshold is not None:
            label, probability = self.threshold
            lines.append(f"Threshold: {label} from {format_score(probability)}")
        return [
            lines + format_preparation(self._wrappers),
            truncate_grid(Grid(["column", "type"], list(self.columns.items())), _MAX_COLUMN_ROWS),
            *_build_parameter_blocks(interpret_description(self)),
        ]

    def _build_dict(self) -> dict[str, object]:
        return {
            "model": format_title(self.core, self._wrappers),
            "classes": self.classes,
            "columns": dict(self.columns),
            "steps": [{"step": step.title, "columns": step.columns} for step in _list_steps(self._wrappers)],
            "threshold": self.threshold and {"label": self.threshold[0], "probability": self.threshold[1]},
            **_serialize_parameters(self),
        }


@catch_resource_errors
def describe[L](fitted: Fitted[object, L], *, summary: TrainingSummary = TrainingSummary()) -> Result[Description, str]:
    """Describe a fitted built-in model, including any pipeline and threshold around it.

    `summary`, which is that of a `Fit`, adds the spread of each term and the row counts of a tree.

    >>> from foldml import tree
    >>> describe(tree.classifier()({"size": [1, 2]}, ["small", "large"]).unwrap()).unwrap()
    Model: tree of depth 1 with 2 leaves
    Predicts: 2 classes (large, small)
    ...
    """
    return Result.do(
        _build_description(fitted, summary) for _ in validate_fitted(fitted) for _ in validate_summary(summary)
    )


def interpret_description(description: Description) -> DisplayedParameters | None:
    return interpret_parameters(description.core, _list_steps(description._wrappers), description._summary)


def _build_description[L](fitted: Fitted[object, L], summary: TrainingSummary) -> Description:
    wrappers = inspection.describe_wrappers(fitted.model)
    thresholds = (wrapper.threshold for wrapper in wrappers if wrapper.threshold is not None)
    return Description(
        core=inspection.get_core_model(fitted.model),
        classes=get_class_names(fitted),
        columns={name: _format_column_type(column_type) for name, column_type in get_input_types(fitted).items()},
        # `StepDescription` lies below `prepare` in the layers, so it cannot declare the type.
        steps=tuple(cast(FittedStep, description.step) for description in _list_steps(wrappers)),
        # The outermost threshold decides the prediction.
        threshold=next(((format_label(label), probability) for label, probability in thresholds), None),
        _wrappers=wrappers,
        _summary=summary,
    )


def format_title(core_model: object, wrappers: Sequence[WrapperDescription]) -> str:
    core_title = inspection.get_core_describer(core_model).format_title(core_model)
    return ", ".join([core_title, *(wrapper.title for wrapper in reversed(wrappers) if wrapper.title)])


def _list_steps(wrappers: Sequence[WrapperDescription]) -> list[StepDescription]:
    return [step for wrapper in wrappers for step in wrapper.steps]


def format_preparation(wrappers: Sequence[WrapperDescription]) -> Lines:
    """Return a line for each run of steps with the same title, skipping the steps that change no value."""
    steps = [step for step in _list_steps(wrappers) if step.columns and step.changes_values]
    return [
        f"Preparation: {title} ({format_names([name for step in group for name in step.columns], 5)})"
        for title, group in groupby(steps, lambda step: step.title)
    ]


def _format_column_type(column_type: ColumnType | None) -> str:
    match column_type:
        case NumericColumn():
            return "numbers"
        case DateColumn():
            return "dates"
        case CategoricalColumn(categories):
            return f"text ({format_names(categories, 4)})" if categories else "unused"
        case None:
            return "unused"


def _build_parameter_blocks(parameters: DisplayedParameters | None) -> list[Block]:
    match parameters:
        case DisplayedTree(root):
            lines = tree.render(root).splitlines()
            if (hidden_count := len(lines) - _MAX_PARAMETER_LINES) > 0:
                lines[_MAX_PARAMETER_LINES:] = [f"({hidden_count:,} more lines)"]
            return [Listing("\n".join(lines), "The tree:")]
        case Importances(by_column, method):
            return [build_importance_grid(by_column, "Importances", method)]
        case LinearTerms():
            return _build_term_blocks(parameters)
        case None:
            return []


def _build_term_blocks(linear: LinearTerms) -> list[Block]:
    """List the coefficients in column order. Only the effects are ranked, because only they share a unit."""
    outputs = linear.outputs[:_MAX_WEIGHT_CLASSES]
    suffix = f", for the first {len(outputs)} classes" if len(outputs) < len(linear.outputs) else ""

    def format_values(values: Floats) -> list[str]:
        return [f"{value:.{4 if outputs else 6}g}" for value in values[:_MAX_WEIGHT_CLASSES].tolist()]

    def build_grid(header: list[str], rows: list[list[str]], caption: str) -> Grid:
        return truncate_grid(Grid(header, rows, f"{caption} {linear.quantity}{suffix}:"), _MAX_PARAMETER_LINES)

    rows = [["(intercept)", *format_values(linear.intercepts), ""]] + [
        [term, *format_values(values), unit]
        for term, values, unit in zip(linear.terms, linear.coefficients, linear.units, strict=True)
    ]
    coefficient_grid = build_grid(["term", *(outputs or ["coefficient"]), "per"], rows, "Coefficients of")
    legend = ["The difference between the scores of two classes is their log-odds."] if outputs else []
    if linear.spreads is None or (effects := linear.compute_effects()) is None:
        return [
            coefficient_grid,
            [*legend, "Each coefficient is per unit of its term, so their sizes are not comparable."],
        ]
    effect_rows = [
        [linear.terms[index], *format_values(effects[index]), f"{linear.spreads[index]:.4g}"]
        for index in np.argsort(-np.abs(effects).max(axis=1), kind="stable").tolist()
    ]
    return [
        coefficient_grid,
        build_grid(["term", *(outputs or ["effect"]), "spread"], effect_rows, "Effects on"),
        [
            *legend,
            "An effect is the coefficient times the term's spread: its standard deviation, or 1 for an indicator.",
        ],
    ]


def _serialize_parameters(description: Description) -> dict[str, object]:
    match parameters := interpret_description(description):
        case DisplayedTree(root):
            return {"tree": tree.render(root)}
        case Importances(by_column, method):
            return {"importances": dict(by_column), "importance_method": method}
        case LinearTerms():
            return _serialize_coefficients(description.core, parameters) | _serialize_effects(parameters)
        case None:
            return {}


def _serialize_coefficients(core_model: object, linear: LinearTerms) -> dict[str, object]:
    fields = {"intercept": linear.intercepts.item(0), "coefficients": _serialize_matrix(linear, linear.coefficients)}
    if not isinstance(parameters := inspection.get_parameters(core_model), ClassWeights):
        return fields
    classes = list(map(format_label, parameters.classes))
    rows = [dict(zip(classes, row, strict=True)) for row in np.vstack([parameters.bias, parameters.weights]).tolist()]
    log_odds = {"class": classes[1], "against": classes[0], **fields} if len(classes) == 2 else None
    return {"bias": rows[0], "weights": dict(zip(linear.terms, rows[1:], strict=True)), "log_odds": log_odds}


def _serialize_effects(linear: LinearTerms) -> dict[str, object]:
    effects = linear.compute_effects()
    return {
        "units": dict(zip(linear.terms, linear.units, strict=True)),
        "spreads": None if linear.spreads is None else dict(zip(linear.terms, linear.spreads.tolist(), strict=True)),
        "effects": None if effects is None else _serialize_matrix(linear, effects),
    }


def _serialize_matrix(linear: LinearTerms, values: Floats) -> dict[str, object]:
    """Return the value of each term, or its values by class if there are several predictors."""
    return {
        term: dict(zip(linear.outputs, row, strict=True)) if linear.outputs else row[0]
        for term, row in zip(linear.terms, values.tolist(), strict=True)
    }
