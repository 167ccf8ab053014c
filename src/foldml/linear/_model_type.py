"""The `ModelType` of a linear model."""

from foldml import linear
from foldml._base.text import format_count
from foldml._model.classifier import Fitted
from foldml._model.description import Coefficients, CoreDescriber, NumericColumn
from foldml._model.protocol import ModelType
from foldml.linear import LinearModel
from foldml.linear._serialization import read_linear_model, write_linear_model


def _to_fitted(model: LinearModel) -> Fitted[LinearModel, object]:
    return Fitted(model, model.columns, linear.predict, linear.predict_one)


def _format_title(model: LinearModel) -> str:
    title = f"linear model of {format_count(len(model.columns), 'term')}"
    zero_count = len(linear.zero_coefficients(model))
    return f"{title}, {zero_count:,} of them zero" if zero_count else title


MODEL_TYPE = ModelType[LinearModel](
    python_types=(LinearModel,),
    to_fitted=_to_fitted,
    write=write_linear_model,
    read=read_linear_model,
    describer=CoreDescriber(
        format_title=_format_title,
        get_classes=lambda _: None,
        get_column_types=lambda model: dict.fromkeys(model.columns, NumericColumn()),
        get_parameters=lambda model: Coefficients(model.intercept, model.by_column),
    ),
)
