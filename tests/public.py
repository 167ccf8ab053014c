"""foldml's public modules and functions, for the tests that cover them all."""

import importlib
import inspect

_DATA = ["table", "files", "datasets"]
_MODELS = ["tree", "forest", "logistic", "linear"]
_UTILITIES = ["prepare", "holdout", "metrics", "selection", "explain", "store", "reports", "plot", "interop", "rng"]
MODULES = ["foldml", *(f"foldml.{name}" for name in (*_DATA, *_MODELS, *_UTILITIES))]


def get_members(module):
    loaded = importlib.import_module(module)
    return {name: getattr(loaded, name) for name in loaded.__all__}


def get_functions():
    return {
        f"{module.removeprefix('foldml.')}.{name}": value
        for module in MODULES
        for name, value in get_members(module).items()
        if inspect.isfunction(value)
    }
