"""Every name of release 0.1.0 still exists, and still accepts the same arguments.

released_api.txt lists each public name, each public member of a public class, and the parameters of each callable.
"""

import importlib
import inspect
from functools import reduce
from pathlib import Path

LINES = Path(__file__).with_name("released_api.txt").read_text(encoding="utf-8").splitlines()


def list_parameters(function):
    """Return the parameter names, with `*` before a keyword-only one and `=` after one that has a default."""
    return [
        "*" * (item.kind is item.KEYWORD_ONLY) + item.name + "=" * (item.default is not item.empty)
        for item in inspect.signature(function).parameters.values()
    ]


def is_compatible(released, current):
    def select_positional(parameters):
        return [name for name in parameters if not name.startswith("*")]

    added = [name for name in current if name not in released]
    keeps_order = select_positional(current)[: len(select_positional(released))] == select_positional(released)
    return keeps_order and set(released) <= set(current) and all(name.endswith("=") for name in added)


def has_member(owner, name):
    return hasattr(owner, name) or name in getattr(owner, "__dataclass_fields__", ())


def test_released_names_and_parameters_remain():
    broken = []
    for module, path, *parameters in map(str.split, LINES):
        *parents, name = path.split(".")
        owner = reduce(getattr, parents, importlib.import_module(module))
        if not has_member(owner, name) or (
            parameters and not is_compatible(parameters, list_parameters(getattr(owner, name)))
        ):
            broken.append(f"{module}.{path}")
    assert len(LINES) > 500 and broken == []
