"""Conversion of any model or `Fitted` to and from its object in a file's header, through its `ModelType`."""

from returns.result import Result

from foldml import limits
from foldml._base.results import FoldmlError
from foldml._base.text import format_type, format_value
from foldml._model.classifier import Fitted
from foldml._model.protocol import ParsedModel, ParsedProbabilities
from foldml._model.reader import Field, contains_columns
from foldml._model.registry import MODEL_TYPE_MODULES, find_model_kind, load_model_type
from foldml._model.writer import JsonObject, Writer

type AnyFitted = Fitted[object, object]


def build_nesting_error() -> FoldmlError:
    return FoldmlError(
        f"It nests more than the limit of {limits.MODEL_NESTING} pipelines and thresholds; "
        "put the steps in one pipeline."
    )


def _require_model_kind(model: object) -> str:
    if isinstance(model, Result):
        raise FoldmlError("It is a Result; save the value inside it, as in result.bind(lambda m: store.save(m, path)).")
    if (kind := find_model_kind(model)) is None:
        raise FoldmlError(
            f"Its type {format_type(type(model))} is not a built-in model. A file holds only data, so a lambda, a "
            "custom model or a scikit-learn estimator cannot be saved; pass what a built-in fit or classifier returns."
        )
    return kind


def to_default_fitted(model: object) -> AnyFitted:
    """Return `model` with the prediction functions of its own family."""
    return load_model_type(_require_model_kind(model)).to_fitted(model)


def write_model(model: object, writer: Writer) -> JsonObject:
    if writer.depth > limits.MODEL_NESTING:
        raise build_nesting_error()
    kind = _require_model_kind(model)
    writer.depth += 1
    fields = load_model_type(kind).write(model, writer)
    writer.depth -= 1
    return {"kind": kind, **fields}


def read_model(field: Field) -> ParsedModel[object]:
    if field.context.depth > limits.MODEL_NESTING:
        raise build_nesting_error()
    field["kind"].read_choice(MODEL_TYPE_MODULES)
    field.context.depth += 1
    parsed = load_model_type(field["kind"].read_text()).read(field)
    field.context.depth -= 1
    return parsed


def write_fitted(fitted: AnyFitted, writer: Writer) -> JsonObject:
    model = write_model(fitted.model, writer)
    model_type = load_model_type(str(model["kind"]))
    default, codec = model_type.to_fitted(fitted.model), model_type.probability_codec
    probability_data = None if codec is None else codec.write(fitted.predict_probabilities, writer)
    for function, allowed_functions in (
        (fitted.predict, [default.predict]),
        (fitted.predict_one, [default.predict_one, None]),
        (None if probability_data else fitted.predict_probabilities, [default.predict_probabilities, None]),
    ):
        if function not in allowed_functions:
            raise FoldmlError(
                f"It predicts with {format_value(function)}, which is not its model's built-in function. A file holds "
                "only data, so a lambda or a custom function cannot be saved; save its .model instead."
            )
    return {
        "kind": "fitted",
        "columns": writer.write_columns(fitted.columns),
        "record_path": fitted.predict_one is not None,
        "probabilities": probability_data or fitted.predict_probabilities is not None,
        "model": model,
    }


def read_fitted(field: Field) -> ParsedModel[AnyFitted]:
    field["kind"].read_choice({"fitted": None})
    parsed, columns = read_model(field["model"]), field["columns"].read_columns()
    field["columns"].require(contains_columns(columns, parsed.columns), "name every column that the model reads")
    model_type = load_model_type(field["model"]["kind"].read_text())
    has_predict_one, probability_field = field["record_path"].read_boolean(), field["probabilities"]
    stored: ParsedProbabilities[object] | None = None
    if model_type.probability_codec is not None and probability_field.value is not False:
        stored = model_type.probability_codec.read(probability_field, field["model"], parsed)
    elif probability_field.read_boolean():
        probability_field.require(parsed.has_probabilities, "be false for this model")
    has_probabilities = probability_field.value is not False

    def build_fitted() -> AnyFitted:
        default = model_type.to_fitted(parsed.build())
        predict_one = default.predict_one if has_predict_one else None
        probabilities = default.predict_probabilities if stored is None else stored.predict
        return Fitted(
            default.model, columns, default.predict, predict_one, probabilities if has_probabilities else None
        )

    classes = parsed.classes if stored is None else stored.classes
    return ParsedModel(parsed.kind_path, build_fitted, columns, classes, has_probabilities)
