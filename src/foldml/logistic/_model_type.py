"""The `ModelType` of a logistic model."""

from foldml._base.text import format_count
from foldml._model.classifier import Fitted
from foldml._model.description import ClassWeights, CoreDescriber, NumericColumn
from foldml._model.protocol import ModelType
from foldml.logistic import LogisticModel, predict, predict_one, probabilities
from foldml.logistic._serialization import read_logistic_model, write_logistic_model


def _to_fitted(model: LogisticModel[object]) -> Fitted[LogisticModel[object], object]:
    return Fitted(model, model.columns, predict, predict_one, probabilities)


MODEL_TYPE = ModelType[LogisticModel[object]](
    python_types=(LogisticModel,),
    to_fitted=_to_fitted,
    write=write_logistic_model,
    read=read_logistic_model,
    describer=CoreDescriber(
        format_title=lambda model: f"logistic regression on {format_count(len(model.columns), 'term')}",
        get_classes=lambda fitted: fitted.model.classes,
        get_column_types=lambda model: dict.fromkeys(model.columns, NumericColumn()),
        get_parameters=lambda model: ClassWeights(model.columns, model.classes, model.weights, model.bias),
        validate=lambda model: model.well_formed,
    ),
)
