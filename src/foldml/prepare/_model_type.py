"""The `ModelType` of a pipeline: fitted steps around a fitted model."""

from functools import reduce

from foldml import prepare
from foldml._model.description import (
    CategoricalColumn,
    ColumnType,
    ColumnTypes,
    DateColumn,
    EpochDays,
    NumericColumn,
    Scale,
    StepDescription,
    Unit,
    WrapperDescriber,
    WrapperDescription,
)
from foldml._model.protocol import ModelType, ParsedModel
from foldml._model.reader import Field, contains_columns
from foldml._model.serialization import read_fitted, write_fitted
from foldml._model.writer import JsonObject, Writer
from foldml.prepare import FittedStep, Pipeline
from foldml.prepare._serialization import read_preparation, write_preparation

_STEP_TITLES: frozendict[type[FittedStep], str] = frozendict(
    {
        prepare.DatesRead: "dates to numbers",
        prepare.Expanded: "powers and products",
        prepare.GapsFlagged: "missing values flagged",
        prepare.Imputed: "missing values filled",
        prepare.Kept: "columns kept",
        prepare.OneHotEncoded: "one-hot",
        prepare.Standardized: "standardized",
    }
)
_ANY_TYPE = CategoricalColumn((), is_complete=False)
"""The type of a column without training values, which accepts numbers and text."""


def _write_pipeline(model: Pipeline[object, object], writer: Writer) -> JsonObject:
    return {
        "preparation": write_preparation(model.preparation, writer),
        "inner": write_fitted(model.inner, writer),
    }


def _read_pipeline(field: Field) -> ParsedModel[Pipeline[object, object]]:
    preparation, inner = read_preparation(field["preparation"]), read_fitted(field["inner"])
    field["inner"]["columns"].require(
        contains_columns(preparation.outputs, inner.columns), "be among the steps' outputs"
    )
    return ParsedModel(
        ("pipeline", *inner.kind_path),
        lambda: Pipeline(preparation, inner.build()),
        preparation.columns,
        inner.classes,
        inner.has_probabilities,
    )


def describe_step(step: FittedStep) -> StepDescription:
    title = _STEP_TITLES.get(type(step), type(step).__name__)
    return StepDescription(step, title, step.columns, not isinstance(step, prepare.Kept), _derive_units(step))


def _derive_units(step: FittedStep) -> dict[str, Unit] | None:
    match step:
        case prepare.Standardized():
            return dict.fromkeys(step.columns, Scale.STANDARD_DEVIATION)
        case prepare.OneHotEncoded():
            return dict.fromkeys(step._zero_indicators, Scale.INDICATOR)
        case prepare.GapsFlagged():
            return dict.fromkeys(step._indicator_names, Scale.INDICATOR)
        case prepare.DatesRead():
            return {
                output: EpochDays(name, encoding)
                for (name, outputs), encoding in zip(step._outputs.items(), step._encodings, strict=True)
                for output, part in outputs.items()
                if part is prepare.Part.DAYS
            }
        case prepare.Kept() | prepare.Imputed() | prepare.Expanded():
            return {}
        case _:
            return None


def _derive_column_types(model: Pipeline[object, object], inner_types: ColumnTypes) -> ColumnTypes:
    """Fold over the steps in reverse, because the first step that reads a column determines its raw type."""
    return reduce(lambda types, step: {**types, **_derive_step_types(step, types)}, reversed(model.steps), inner_types)


def _derive_step_types(step: FittedStep, later_types: ColumnTypes) -> ColumnTypes:
    match step:
        case prepare.DatesRead():
            return dict.fromkeys(step.columns, DateColumn())
        case prepare.OneHotEncoded():
            return {
                name: NumericColumn()
                if any(isinstance(category, float) for category in categories)
                else CategoricalColumn(tuple(map(str, categories)), is_complete=not is_pooled, exact=step.exact)
                for name, categories, is_pooled in zip(step.columns, step.categories, step.pooled, strict=True)
            }
        case prepare.Imputed():
            fills = zip(step.columns, step.fills, strict=True)
            return {
                name: _ANY_TYPE
                if name in step.coerced_columns and not isinstance(fill, str)
                else _derive_imputed_type(fill, later_types.get(name))
                for name, fill in fills
            }
        case prepare.Standardized() | prepare.Expanded():
            return {**dict.fromkeys(step.columns, NumericColumn()), **dict.fromkeys(step.coerced_columns, _ANY_TYPE)}
        case _:
            return {}


def _derive_imputed_type(fill: float | str, later_type: ColumnType | None) -> ColumnType:
    if not isinstance(fill, str):
        return NumericColumn()
    if isinstance(later_type, DateColumn):
        return DateColumn(later_type.categories or (fill,))
    if isinstance(later_type, CategoricalColumn) and later_type.categories:
        return later_type
    return CategoricalColumn((fill,), is_complete=False)


MODEL_TYPE = ModelType[Pipeline[object, object]](
    python_types=(Pipeline,),
    to_fitted=Pipeline.fitted,
    write=_write_pipeline,
    read=_read_pipeline,
    describer=WrapperDescriber(
        get_inner=lambda model: model.inner,
        describe=lambda model: WrapperDescription(steps=tuple(map(describe_step, model.steps))),
        derive_column_types=_derive_column_types,
    ),
    predicts_argmax=lambda _: True,
)
