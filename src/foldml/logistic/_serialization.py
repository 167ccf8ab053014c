"""Serialization of a logistic model."""

from foldml._base.results import expect
from foldml._model.protocol import ParsedModel
from foldml._model.reader import Field
from foldml._model.writer import JsonObject, Writer
from foldml.logistic._model import LogisticModel


def write_logistic_model(model: LogisticModel[object], writer: Writer) -> JsonObject:
    expect(model.well_formed)
    return {
        "columns": writer.write_columns(model.columns),
        "classes": writer.write_classes(model.classes),
        "weights": writer.write_floats(model.weights),
        "bias": writer.write_floats(model.bias),
        "losses": writer.write_floats(model.losses),
    }


def read_logistic_model(field: Field) -> ParsedModel[LogisticModel[object]]:
    columns, classes = field["columns"].read_columns(), field["classes"].read_classes()
    weights = field["weights"].read_floats(len(columns) * len(classes)).reshape(len(columns), len(classes))
    bias, losses = field["bias"].read_floats(len(classes)), field["losses"].read_floats()

    def build_model() -> LogisticModel[object]:
        return LogisticModel(columns, classes, weights, bias, tuple(losses.tolist()))

    return ParsedModel(("logistic",), build_model, columns, classes, True)
