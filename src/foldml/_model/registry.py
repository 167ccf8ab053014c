"""The table of model types. A family is imported only when one of its models is needed."""

import sys
from collections.abc import Iterator
from functools import cache
from importlib import import_module

from foldml._model.protocol import ModelType

MODEL_TYPE_MODULES = {
    "tree": "foldml.tree._model_type",
    "forest": "foldml.forest._model_type",
    "logistic": "foldml.logistic._model_type",
    "linear": "foldml.linear._model_type",
    "pipeline": "foldml.prepare._model_type",
    "thresholded": "foldml.selection._model_type",
}
"""For each `kind` in a model file, the module that defines its `MODEL_TYPE`."""


@cache
def load_model_type(kind: str) -> ModelType[object]:
    model_type: ModelType[object] = import_module(MODEL_TYPE_MODULES[kind]).MODEL_TYPE
    return model_type


def _iterate_kinds() -> Iterator[str]:
    """Yield the kinds whose family is already imported first, so that a search seldom imports another family."""
    for is_imported in True, False:
        for kind, module in MODEL_TYPE_MODULES.items():
            if (module.rpartition(".")[0] in sys.modules) == is_imported:
                yield kind


def find_model_kind(model: object) -> str | None:
    """Return the kind under which `model` is saved, or `None` if it is not a built-in model.

    The class must match exactly, because a file cannot hold the behavior of a subclass.
    """
    return next((kind for kind in _iterate_kinds() if type(model) in load_model_type(kind).python_types), None)


def find_model_type(model: object) -> ModelType[object] | None:
    """Return the model type of which `model` is an instance, or `None` if there is none."""
    model_types = map(load_model_type, _iterate_kinds())
    return next((model_type for model_type in model_types if isinstance(model, model_type.python_types)), None)
