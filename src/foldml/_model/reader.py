"""Reading the fields of a model file's header, and the arrays that they refer to. Invalid data raises `FoldmlError`."""

import math
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from foldml import _input, limits
from foldml._base.arrays import AnyArray, Floats
from foldml._base.results import FoldmlError
from foldml._base.text import format_value, format_values

ALIGNMENT = 8
COLUMN_BYTES = 64
"""The estimated memory of one column that a file implies, excluding the characters of its name."""

INTEGER_DTYPES = frozendict(uint8="<u1", uint16="<u2", uint32="<u4")
FLOAT_DTYPES = frozendict(float64="<f8")


@dataclass(slots=True)
class ReadContext:
    """The state that all fields of one file share."""

    version: int
    arrays: memoryview
    labels: tuple[object, ...] = ()
    column_lists: tuple[tuple[str, ...], ...] = ()
    derived_bytes: int = 0
    depth: int = 0
    """The number of models that enclose the one being read."""

    def reserve_memory(self, size: int) -> None:
        """Count `size` bytes that the file implies but does not store, before they are allocated."""
        self.derived_bytes += size
        if self.derived_bytes > limits.MODEL_DERIVED_BYTES:
            raise FoldmlError(
                f"Its steps and categories expand beyond the limit of {limits.MODEL_DERIVED_BYTES:,} bytes; "
                "use fewer steps, terms or categories."
            )


@dataclass(slots=True)
class Field:
    """An unvalidated value of the header, and its path for error messages."""

    value: object
    context: ReadContext
    parent: Field | None = None
    key: str | int = "header"

    @property
    def path(self) -> str:
        if self.parent is None:
            return str(self.key)
        return self.parent.path + (f".{self.key}" if isinstance(self.key, str) else f"[{self.key}]")

    def require(self, condition: object, requirement: str) -> None:
        if not condition:
            raise self.build_error(requirement)

    def build_error(self, requirement: str) -> FoldmlError:
        return FoldmlError(f"The field {self.path} must {requirement}; fit the model again and save that.")

    def _require_type[A](self, expected_type: type[A], description: str) -> A:
        if type(self.value) is not expected_type:
            raise self.build_error(f"be {description}, not {format_value(self.value)}")
        return self.value

    def __getitem__(self, key: str) -> Field:
        if type(self.value) is not dict or key not in self.value:
            raise self.build_error(f"be an object that has {key!r}")
        return Field(self.value[key], self.context, self, key)

    @property
    def is_null(self) -> bool:
        return self.value is None

    def read_values(self, count: int | None = None) -> list[object]:
        items: list[object] = self._require_type(list, "a list")
        if count is not None and len(items) != count:
            raise self.build_error(f"have {count:,} items, not {len(items):,}")
        return items

    def read_items(self, count: int | None = None) -> Iterable[Field]:
        return (Field(item, self.context, self, index) for index, item in enumerate(self.read_values(count)))

    def read_text(self) -> str:
        return self._require_type(str, "text")

    def read_boolean(self) -> bool:
        return self._require_type(bool, "true or false")

    def read_integer(self, minimum: int = 0, maximum: int = 2**63 - 1) -> int:
        if not minimum <= (number := self._require_type(int, "an integer")) <= maximum:
            raise self.build_error(f"be from {minimum:,} to {maximum:,}, not {format_value(number)}")
        return number

    def read_number(self) -> float:
        self.require(
            math.isfinite(number := self._require_type(float, "a number with a point or exponent")), "be finite"
        )
        return number

    def read_choice[A](self, options: Mapping[str, A]) -> A:
        if (name := self.read_text()) not in options:
            raise self.build_error(f"be one of {format_values(list(options), 10)}, not {format_value(name)}")
        return options[name]

    def read_texts(self) -> tuple[str, ...]:
        items = self.read_values()
        texts = tuple([item for item in items if type(item) is str])
        self.require(len(set(texts)) == len(items), "hold distinct texts")
        return texts

    def read_columns(self) -> tuple[str, ...]:
        return self.context.column_lists[self.read_integer(0, len(self.context.column_lists) - 1)]

    def read_label(self) -> object:
        return self.context.labels[self.read_integer(0, len(self.context.labels) - 1)]

    def read_classes(self) -> tuple[object, ...]:
        labels = tuple(map(Field.read_label, self.read_items()))
        self.require(0 < len(labels) == len(set(labels)), "list one or more distinct labels")
        return labels

    def read_floats(self, count: int | None = None, max_magnitude: float = sys.float_info.max) -> Floats:
        """Return a view of an array of the file."""
        array = self._read_array(FLOAT_DTYPES, count)
        # `argmin` and `argmax` also find a NaN, and have far less call overhead than `min` and `max`.
        if len(array) and not (
            -max_magnitude <= array.item(array.argmin()) and array.item(array.argmax()) <= max_magnitude
        ):
            raise self.build_error(f"hold finite numbers of at most {max_magnitude:g}")
        return array

    def read_integers(self, count: int | None, upper_bound: int) -> AnyArray:
        """Return a view of an array of the file, in its stored dtype. `upper_bound` is exclusive."""
        array = self._read_array(INTEGER_DTYPES, count)
        if len(array) and array.item(array.argmax()) >= upper_bound:
            raise self.build_error(f"hold numbers below {upper_bound:,}")
        return array

    def _read_array(self, dtypes: Mapping[str, str], count: int | None) -> AnyArray:
        name, offset, stored_count = map(self._require_type(dict, "an object").get, ("type", "offset", "count"))
        if type(name) is not str or name not in dtypes:
            raise self.build_error(f"have one of the types {format_values(list(dtypes))}, not {format_value(name)}")
        dtype, arrays = np.dtype(dtypes[name]), self.context.arrays
        if type(offset) is not int or offset < 0 or offset % ALIGNMENT:
            raise self.build_error(f"start at a multiple of {ALIGNMENT}")
        if type(stored_count) is not int or not 0 <= stored_count * dtype.itemsize <= len(arrays) - offset:
            raise self.build_error(f"have a count that ends within the {len(arrays):,} bytes of the arrays")
        if count is not None and stored_count != count:
            raise self.build_error(f"hold {count:,} numbers, not {stored_count:,}")
        return np.frombuffer(arrays, dtype, stored_count, offset)


def read_column_list(field: Field) -> tuple[str, ...]:
    if isinstance(field.value, int):
        field.context.reserve_memory(COLUMN_BYTES * (count := field.read_integer(1, limits.COLUMNS)))
        return _input.get_default_names(count)
    field.require(len(field.read_values()) <= limits.COLUMNS, f"name at most {limits.COLUMNS:,} columns")
    return field.read_texts()


def contains_columns(columns: tuple[str, ...], required: tuple[str, ...]) -> bool:
    return columns is required or set(columns).issuperset(required)


def is_ascending(values: AnyArray) -> bool:
    return not np.count_nonzero(values[1:] <= values[:-1])
