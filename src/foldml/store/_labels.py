"""The list of labels in a file. An Enum is stored as its members' names, and `load`'s kind supplies the class."""

import math
from collections.abc import Iterable
from enum import Enum
from typing import NamedTuple

import numpy as np

from foldml._base.results import FoldmlError
from foldml._base.text import format_printable, format_type, format_value, format_values
from foldml._model.reader import Field
from foldml._model.writer import JsonObject

_JSON_TYPES = (str, int, bool, float)


class StoredLabels(NamedTuple):
    """The labels as the file stores them."""

    enum_name: str | None
    values: tuple[object, ...]

    def convert_to(self, label_type: type) -> tuple[object, ...]:
        """Return members of `label_type` if it is an Enum, or else the stored values, which `has_type` checks."""
        if self.enum_name is None or not issubclass(label_type, Enum):
            return self.values
        if unknown_names := [name for name in self.values if name not in label_type.__members__]:
            raise FoldmlError(
                f"Its labels are members of an Enum called {format_value(self.enum_name)}, and "
                f"{format_type(label_type)} has no {format_values(unknown_names)}; "
                "pass the Enum that the model was fitted with."
            )
        return tuple(label_type[str(name)] for name in self.values)

    def get_type_name(self, is_regression: bool) -> str:
        if self.enum_name is not None:
            return "object" if is_regression else format_printable(self.enum_name)
        types = {*map(type, self.values), *[float] * is_regression}
        return types.pop().__name__ if len(types) == 1 else "float" if types == {int, float} else "object"

    def has_type(self, label_type: type, is_regression: bool) -> bool:
        if label_type is object:
            return True
        if self.enum_name is not None:
            return issubclass(label_type, Enum) and not is_regression
        return label_type in _JSON_TYPES and label_type.__name__ == self.get_type_name(is_regression)


def write_labels(labels: Iterable[object]) -> JsonObject:
    values = list(labels)
    if not (members := [label for label in values if isinstance(label, Enum)]):
        return {"enum": None, "values": list(map(_to_json_label, values))}
    enum = type(members[0])
    for label in values:
        if not (isinstance(label, enum) and enum.__members__.get(label.name) is label):
            raise FoldmlError(
                f"The label {format_value(label)} is not a named member of {format_type(enum)}; "
                "take all the labels from one Enum."
            )
    return {"enum": enum.__name__, "values": [member.name for member in members]}


def read_labels(field: Field) -> StoredLabels:
    enum, values = field["enum"], field["values"]
    if not enum.is_null:
        return StoredLabels(enum.read_text(), values.read_texts())
    values.require(all(map(_is_json_label, values.read_values())), "hold only text, finite numbers, true and false")
    return StoredLabels(None, tuple(values.read_values()))


def _to_json_label(label: object) -> object:
    value = label.item() if isinstance(label, np.number | np.bool_ | np.str_) else label
    if not _is_json_label(value):
        raise FoldmlError(
            f"A file cannot hold the label {format_value(label)} of type {format_type(type(label))}; "
            "expected a str, int, bool, finite float or Enum."
        )
    return value


def _is_json_label(label: object) -> bool:
    return type(label) in _JSON_TYPES and not (isinstance(label, float) and not math.isfinite(label))
