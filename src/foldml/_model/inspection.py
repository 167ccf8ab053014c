"""Inspection of any fitted model, through the describers of its wrappers and its core model."""

from typing import cast

from returns.result import Result

from foldml._model.classifier import Fitted
from foldml._model.description import (
    ColumnTypes,
    CoreDescriber,
    LearnedParameters,
    WrapperDescriber,
    WrapperDescription,
)
from foldml._model.registry import find_model_type

_EXTERNAL_DESCRIBER = CoreDescriber[object](
    format_title=lambda model: type(model).__name__,
    get_classes=lambda fitted: getattr(fitted.model, "classes", None),
    get_column_types=lambda _: {},
    get_parameters=lambda _: None,
)
"""Describes a model that is not in the table, such as a scikit-learn estimator."""


def _find_wrapper_describer(model: object) -> WrapperDescriber[object] | None:
    model_type = find_model_type(model)
    return model_type.describer if model_type and isinstance(model_type.describer, WrapperDescriber) else None


def get_core_describer(core_model: object) -> CoreDescriber[object]:
    model_type = find_model_type(core_model)
    if model_type and isinstance(model_type.describer, CoreDescriber):
        return model_type.describer
    return _EXTERNAL_DESCRIBER


def is_describable(core_model: object) -> bool:
    """Return whether `core_model` declares if it predicts classes or numbers."""
    return hasattr(core_model, "classes") or find_model_type(core_model) is not None


def get_core_model(model: object) -> object:
    """Return the model inside all the wrappers of `model`."""
    describer = _find_wrapper_describer(model)
    return model if describer is None else get_core_model(describer.get_inner(model).model)


def validate_core_model(core_model: object) -> Result[None, str]:
    return get_core_describer(core_model).validate(core_model).map(lambda _: None)


def get_parameters(core_model: object) -> LearnedParameters | None:
    return get_core_describer(core_model).get_parameters(core_model)


def get_classes[L](fitted: Fitted[object, L]) -> tuple[object, ...] | None:
    """Return the classes of `fitted`, or `None` for a regression model."""
    if (describer := _find_wrapper_describer(fitted.model)) is not None:
        return get_classes(describer.get_inner(fitted.model))
    # `Fitted` is invariant in its label type, but a describer only reads labels.
    return get_core_describer(fitted.model).get_classes(cast(Fitted[object, object], fitted))


def describe_wrappers(model: object) -> tuple[WrapperDescription, ...]:
    """Describe the wrappers of `model`, outermost first."""
    if (describer := _find_wrapper_describer(model)) is None:
        return ()
    return describer.describe(model), *describe_wrappers(describer.get_inner(model).model)


def derive_column_types(model: object) -> ColumnTypes:
    """Return the types that `model` expects of its raw input columns."""
    if (describer := _find_wrapper_describer(model)) is None:
        return get_core_describer(model).get_column_types(model)
    inner_types = derive_column_types(describer.get_inner(model).model)
    return inner_types if describer.derive_column_types is None else describer.derive_column_types(model, inner_types)


def is_argmax_predictor[L](fitted: Fitted[object, L]) -> bool:
    """Return whether `fitted` predicts the most probable class wherever that class is unique."""
    model_type = find_model_type(fitted.model)
    if model_type is None or model_type.predicts_argmax is None or not model_type.predicts_argmax(fitted.model):
        return False
    default = model_type.to_fitted(fitted.model)
    if (fitted.predict, fitted.predict_probabilities) != (default.predict, default.predict_probabilities):
        return False
    describer = model_type.describer
    return isinstance(describer, CoreDescriber) or is_argmax_predictor(describer.get_inner(fitted.model))
