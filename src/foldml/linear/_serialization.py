"""The representation of a `LinearModel` in a model file."""

from foldml._base.results import expect
from foldml._model.protocol import ParsedModel
from foldml._model.reader import Field
from foldml._model.writer import JsonObject, Writer
from foldml.linear._model import LinearModel
from foldml.linear._model import model as build_model


def write_linear_model(model: LinearModel, writer: Writer) -> JsonObject:
    return {
        "columns": writer.write_columns(model.columns),
        "intercept": model.intercept,
        "coefficients": writer.write_floats(model.vector),
        "rank": model.rank,
    }


def read_linear_model(field: Field) -> ParsedModel[LinearModel]:
    columns, intercept = field["columns"].read_columns(), field["intercept"].read_number()
    coefficients = field["coefficients"].read_floats(len(columns))
    rank = None if field["rank"].is_null else field["rank"].read_integer(0, len(columns))
    return ParsedModel(("linear",), lambda: expect(build_model(intercept, columns, coefficients, rank)), columns, None)
