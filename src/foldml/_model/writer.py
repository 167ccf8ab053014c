"""Writing the fields of a model file's header, and the arrays that they refer to."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from foldml import _input
from foldml._base.arrays import AnyArray, Floats
from foldml._model.reader import ALIGNMENT, FLOAT_DTYPES, INTEGER_DTYPES

type JsonObject = dict[str, object]


@dataclass(slots=True)
class Writer:
    """Collects the arrays, labels and column lists of one file. Each method returns the header's reference to them."""

    arrays: list[bytes | memoryview] = field(default_factory=list)
    offset: int = 0
    depth: int = 0
    """The number of models that enclose the one being written."""
    labels: dict[tuple[type, object], int] = field(default_factory=dict)
    """The key includes the label's type, because `True == 1 == 1.0`."""
    column_lists: dict[tuple[str, ...], int] = field(default_factory=dict)

    def write_floats(self, values: Floats | Sequence[float]) -> JsonObject:
        return self._append_array(np.ascontiguousarray(values, FLOAT_DTYPES["float64"]), "float64")

    def write_integers(self, values: AnyArray | Sequence[int]) -> JsonObject:
        """Write `values` in the narrowest unsigned type that holds them."""
        array = np.asarray(values)
        minimum, maximum = (array.min(), array.max()) if array.size else (0, 0)
        if not (minimum >= 0 and maximum < 2**32):
            raise ValueError("an index or count is out of range")
        type_name = "uint8" if maximum < 2**8 else "uint16" if maximum < 2**16 else "uint32"
        return self._append_array(np.ascontiguousarray(array, INTEGER_DTYPES[type_name]), type_name)

    def write_classes(self, labels: Iterable[object]) -> list[int]:
        """Return the indices of `labels` in the file's single list of labels."""
        return [self.labels.setdefault((type(label), label), len(self.labels)) for label in labels]

    def write_columns(self, names: tuple[str, ...]) -> int:
        """Return the index of `names` among the file's column lists, which models and steps often share."""
        return self.column_lists.setdefault(names, len(self.column_lists))

    def _append_array(self, array: AnyArray, type_name: str) -> JsonObject:
        reference: JsonObject = {"type": type_name, "offset": self.offset, "count": array.size}
        padding = -array.nbytes % ALIGNMENT
        self.arrays += array.ravel().data.cast("B"), bytes(padding)
        self.offset += array.nbytes + padding
        return reference


def encode_column_list(names: tuple[str, ...]) -> tuple[str, ...] | int:
    """Return `names`, or only their count if they are an array's default names, which can be very many."""
    return len(names) if names[:1] == ("x0",) and names == _input.get_default_names(len(names)) else names
